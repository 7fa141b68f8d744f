//! Placeholders in a shell line. Each becomes a reference to a variable, so the shell never reads a value as syntax.

use barbless_sdk::{Event, Result, replace_placeholders};

/// Variables for the process, named less their `BARBLESS_VALUE_` prefix.
pub type Values = Vec<(String, String)>;

/// The line to run, and the values that it refers to.
pub fn bind(command: &str, event: &Event) -> Result<(String, Values)> {
    let (mut values, mut evaluated, mut in_document) = (Values::new(), None, false);
    let line = replace_placeholders(command, |name, at| {
        let before = &command[..at];
        let value = event.placeholder(name).filter(|_| !before.ends_with(['$', '\\']))?;
        let position = Position::after(before);
        in_document |= before.rsplit_once('\n').is_some_and(|(earlier, _)| earlier.contains("<<"));
        if position.is_evaluated() {
            evaluated = Some(name.to_owned());
        }
        // Each path is a word of its own, and absolute, so that it holds in any folder and is never taken for a flag.
        let words = match &event.tool {
            _ if name != "paths" => vec![value],
            Some(tool) => tool.files.clone(),
            None => Vec::new(),
        };
        let references = words.into_iter().map(|word| {
            let name = format!("{}_{}", name.to_uppercase(), values.len());
            values.push((name.clone(), word));
            match position.quote {
                Some('"') => format!("${{BARBLESS_VALUE_{name}}}"),
                Some(_) => format!("'\"${{BARBLESS_VALUE_{name}}}\"'"),
                None => format!("\"${{BARBLESS_VALUE_{name}}}\""),
            }
        });
        Some(references.collect::<Vec<_>>().join(" "))
    });
    match evaluated {
        _ if in_document => {
            Err("a placeholder cannot follow a here-document's start; write the text with printf".into())
        }
        Some(name) => Err(format!(
            "{{{name}}} stands where its value would be run as code. Pass it as an argument, as in \
             sh -c 'echo \"$1\"' sh {{{name}}}"
        )
        .into()),
        None => Ok((line, values)),
    }
}

/// Where a placeholder stands.
#[derive(Default)]
struct Position {
    /// The quote that is open.
    quote: Option<char>,
    /// The finished words of the command that it is in.
    words: Vec<String>,
    word: String,
    arithmetic: bool,
}

impl Position {
    fn after(text: &str) -> Self {
        let (mut here, mut outer) = (Self::default(), Vec::new());
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            match (here.quote, letter) {
                (Some(quote), _) if letter == quote => here.quote = None,
                (Some('\''), _) => here.word.push(letter),
                (_, '\\') => here.word.extend(letters.next()),
                (None, '\'' | '"') => here.quote = Some(letter),
                (_, '(') if here.quote.is_none() || here.word.ends_with('$') => {
                    let arithmetic = here.arithmetic || letters.peek() == Some(&'(');
                    outer.push(std::mem::replace(&mut here, Self { arithmetic, ..Self::default() }));
                }
                (None, ')') => here = outer.pop().unwrap_or_default(),
                (None, ';' | '|' | '&' | '\n') => here = Self { arithmetic: here.arithmetic, ..Self::default() },
                (None, ' ' | '\t') if here.word.is_empty() => {}
                (None, ' ' | '\t') => here.words.push(std::mem::take(&mut here.word)),
                _ => here.word.push(letter),
            }
        }
        here
    }

    /// Whether the value would be handed to another shell or interpreter as its code.
    fn is_evaluated(&self) -> bool {
        const INTERPRETERS: &[&str] = &[
            "sh",
            "bash",
            "dash",
            "zsh",
            "ksh",
            "fish",
            "su",
            "python",
            "python3",
            "node",
            "perl",
            "ruby",
            "osascript",
        ];
        let runs = |programs: &[&str]| {
            self.words.iter().any(|word| programs.contains(&word.rsplit('/').next().unwrap_or_default()))
        };
        let follows_code_flag = self
            .words
            .last()
            .is_some_and(|flag| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(['c', 'e']));
        self.arithmetic || runs(&["eval", "ssh"]) || (follows_code_flag && runs(INTERPRETERS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_value_arrives_as_text_in_any_quoting() {
        let value = "a  'b' \"c\" $(echo d) `echo e` * \\ ; f";
        for command in [
            "printf %s {command}",
            "printf %s \"{command}\"",
            "printf %s '{command}'",
            "printf %s \"$(printf %s {command})\"",
            "sh -c 'printf %s \"$1\"' sh {command}",
        ] {
            let (line, values) = bind(command, &Event::sample_shell(value)).unwrap();
            let variables = values.iter().map(|(name, value)| (format!("BARBLESS_VALUE_{name}"), value));
            let output = std::process::Command::new("sh").args(["-c", &line]).envs(variables).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), value, "{command}");
        }
    }

    #[test]
    fn a_placeholder_inside_code_is_refused() {
        for command in [
            "cat <<'E'\n{text}\nE",
            "eval {text}",
            "a; /bin/bash -lc 'echo {text}'",
            "ssh h echo {text}",
            "echo $(( {port} + 1 ))",
        ] {
            assert!(bind(command, &Event::sample("prompt")).is_err(), "{command}");
        }
    }

    #[test]
    fn the_shells_own_braces_stay() {
        let command = "echo ${branch} {a,b} {} | awk '{print}'";
        assert_eq!(bind(command, &Event::sample("prompt")).unwrap(), (command.to_owned(), Vec::new()));
    }
}
