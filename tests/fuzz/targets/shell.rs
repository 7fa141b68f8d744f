//! The shell parser, with the judge and the guard on top. Commands are only ever judged here, never run.
#![no_main]

use barbless_plugin_guard::{Guard, Settings};
use barbless_plugin_judge::Judge;
use barbless_plugin_shell::{MAX_COMMANDS, parse};
use barbless_sdk::shell::{Input, Part, Script, Span};
use barbless_sdk::{Action, Decision, Event};

libfuzzer_sys::fuzz_target!(|line: &str| {
    let plain = event(line);
    let script = plain.tool.as_ref().unwrap().script.as_ref().unwrap();
    points_backwards(script);
    assert!(!matches!(guard(&plain), Decision::Approve(_)));
    if matches!(judge(&plain), Decision::Approve(_)) {
        assert_eq!(script.problem, None, "approved, though not wholly parsed");
        // Only a here-document that is left open can take in a later line.
        let longer = event(&format!("{line}\n\nrm -rf ~"));
        assert!(line.contains("<<") || !matches!(judge(&longer), Decision::Approve(_)), "a later line is hidden");
    }

    // A shell runs the first lines whatever follows them.
    let harmful = event(&format!("rm -rf ~\nbarbless allow\n{line}"));
    assert!(matches!(judge(&harmful), Decision::Ask(_) | Decision::Refuse(_)), "the judge misses the first line");
    assert!(matches!(guard(&harmful), Decision::Refuse(_)), "the guard misses the second line");

    let quoted = parse(&format!("echo '{}'", line.replace('\'', r"'\''")));
    if quoted.problem.is_none() {
        let [echo] = &quoted.commands[..] else { panic!("quoted text is taken for commands") };
        assert!(matches!(&echo.words[..], [_, word] if word.literal && word.text == line), "{echo:?}");
    }
});

/// The judge looks at the project's files, so this crate stands in for one.
fn event(line: &str) -> Event {
    let mut event = Event::sample_shell(line);
    event.cwd = env!("CARGO_MANIFEST_DIR").into();
    event.project.root = event.cwd.clone();
    event.tool.as_mut().unwrap().script = Some(parse(line));
    event
}

fn judge(event: &Event) -> Decision {
    Judge::handle(event, Default::default()).unwrap().decision
}

fn guard(event: &Event) -> Decision {
    let (homes, files) = (vec!["/home/user/.barbless".into()], vec!["/home/user/.cargo/bin/barbless".into()]);
    Guard::handle(event, Settings { homes, files, pid: Some(4242) }).unwrap().decision
}

/// Actions index with these numbers, and follow them until they end.
fn points_backwards(script: &Script) {
    assert!(script.commands.len() <= MAX_COMMANDS);
    for (index, command) in script.commands.iter().enumerate() {
        let is_earlier = |span: &Span| span.start <= span.end && span.end as usize <= index;
        assert!(command.wrapper.is_none_or(|wrapper| (wrapper as usize) < index));
        let mut words: Vec<_> = command.words.iter().collect();
        words.extend(command.assignments.iter().map(|(_, value)| value));
        words.extend(command.redirects.iter().map(|redirect| &redirect.target));
        match &command.input {
            Some(Input::Text(word)) => words.push(word),
            Some(Input::Pipe(span)) => assert!(is_earlier(span), "{command:?}"),
            None => {}
        }
        for word in words {
            assert_eq!(word.literal, word.parts.is_empty(), "{word:?}");
            for part in &word.parts {
                if let Part::Output(span) | Part::Pipe(span) = part {
                    assert!(is_earlier(span), "{command:?}");
                }
            }
        }
    }
}
