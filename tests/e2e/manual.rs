//! The README and `docs/`: generated pages are current, links lead somewhere, and examples work.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{BARBLESS, World, run, write};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|kind| kind == "md")).chain([root().join("README.md")]);
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// A page's fenced blocks in one language.
fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The help of a command and all below it, as Markdown.
fn reference(world: &World, words: &[&str]) -> String {
    let help = world.barbless(&[words, &["--help"]].concat()).ok().stdout;
    let is_global =
        |line: &str| ["--home <DIR>", "--json ", "-y, --yes", "-h, --help"].iter().any(|flag| line.contains(flag));
    let short = world.barbless(&[words, &["-h"]].concat()).stdout;
    let own: Vec<_> = short.lines().filter(|line| words.is_empty() || !is_global(line)).map(str::trim_end).collect();
    let own = own.join("\n").replace("\n\nOptions:\n\n", "\n\n");
    let own = own.trim_end().trim_end_matches("Options:").trim_end();
    let mut page = format!("\n## {}\n\n```text\n{own}\n```\n", [&["barbless"], words].concat().join(" "));
    let listed = help.split_once("\nCommands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    for name in listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        page += &reference(world, &[words, &[name]].concat());
    }
    page
}

#[test]
fn the_command_reference_is_current() {
    const UPDATE: &str = "BARBLESS_RECORD=1 cargo test --workspace --test e2e reference";
    let head = format!(
        "# Commands\n\nGenerated from the help by `{UPDATE}`.\nEvery command takes `--home`, `--json` and `--yes`. Exit status 0 is success, 1 a failure or a failed check, and 2 wrong usage.\n"
    );
    let (path, page) = (root().join("docs/commands.md"), head + &reference(&World::new(), &[]));
    if std::env::var_os("BARBLESS_RECORD").is_some() {
        write(&path, &page);
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run `{UPDATE}`");
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let world = World::new();
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        world.barbless(&["completions", shell]).ok().says("receipts");
    }
    let script = world.barbless(&["completions", "bash"]).ok().stdout;
    let complete =
        "COMP_WORDS=(barbless receipts ver); COMP_CWORD=2; _barbless barbless ver receipts; echo ${COMPREPLY[@]}";
    assert_eq!(run(&mut world.command("bash"), script + complete).ok().stdout, "verify\n");

    world.barbless(&["man"]).ok().says(".TH barbless 1");
    world.barbless(&["man", "--out", "man1"]).ok();
    assert!(fs::read_to_string(world.project.join("man1/barbless-hooks-add.1")).unwrap().contains("template"));
}

#[test]
fn each_link_leads_somewhere_and_the_readme_lists_each_page() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (path, text) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("(docs/{name})")), "the README lacks {name}");
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(target.exists() && (section.is_empty() || has_section()), "{name}: {link}");
        }
    }
}

#[test]
fn each_hook_file_in_the_manual_is_valid() {
    let (world, mut checked) = (World::new(), 0);
    for block in pages().iter().flat_map(|(_, text)| blocks(text, "jsonc")) {
        let file = if block.contains("\"hooks\"") { block.to_owned() } else { format!("{{\"hooks\": [{block}]}}") };
        write(&world.project.join("example.json"), file);
        world.barbless(&["hooks", "check", "example.json"]).ok();
        checked += 1;
    }
    assert!(checked >= 3);
}

/// Runs the shell blocks of a page in order, but for those that hold a word of `skipped`, and gives what they print.
fn follow(world: &World, page: &str, skipped: &[&str]) -> crate::support::Done {
    let text = fs::read_to_string(root().join(page)).unwrap();
    let script: String = blocks(&text, "sh").collect();
    let lines = script.lines().filter(|line| !skipped.iter().any(|word| line.contains(word)));
    // There is no terminal to answer a question on.
    let script = format!("barbless() {{ command barbless --yes \"$@\"; }}\n{}", lines.collect::<Vec<_>>().join("\n"));
    let path = format!("{}:/usr/local/bin:/usr/bin:/bin", Path::new(BARBLESS).parent().unwrap().display());
    run(
        world.command("bash").args(["-e", "-o", "pipefail", "-c", &script]).env("PATH", path).env("KEY", key(world)),
        "",
    )
    .ok()
}

fn key(world: &World) -> String {
    world.barbless(&["receipts", "key"]).stdout.trim().to_owned()
}

#[test]
fn the_examples_of_setting_up_work() {
    let world = World::new();
    follow(
        &world,
        "docs/getting-started.md",
        &["cargo ", "tar ", "barbless setup", "service install", "service remove"],
    );
    assert!(!world.home.exists());
}

#[test]
fn the_examples_of_hooks_and_projects_work() {
    let world = World::new();
    write(&world.project.join("url.txt"), "https://chat.example.com/hook");
    follow(&world, "docs/hooks.md", &[]).says("no-deploy");
    world.set_project_hooks(json!([{ "id": "guard-all", "event": "tool.before", "do": "ask" }]));
    follow(&world, "docs/projects.md", &["DIGEST"]).says("guard-all");
    follow(&world, "docs/troubleshooting.md", &[]);
}

#[test]
fn the_examples_of_receipts_capture_and_sessions_work() {
    let world = World::new();
    world.capture("content").turn("A prompt.", "An answer.");
    follow(&world, "docs/receipts.md", &[]).says("1 receipt");
    let proof: Value = serde_json::from_slice(&fs::read(world.project.join("proof.json")).unwrap()).unwrap();
    assert!(proof.to_string().contains("An answer."));
    follow(&world, "docs/capture.md", &["--session ID"]).says("A prompt.");
    // Nothing is launched or exported: the one needs an agent, and the other a collector.
    follow(&world, "docs/sessions.md", &["launch --", "otlp on"]);
    world.barbless(&["sessions"]).ok().says("build-41");
}

#[test]
#[ignore = "needs curl and jq"]
fn the_examples_of_the_api_work() {
    follow(&World::new(), "docs/api.md", &["lint"]).says("build-41").says("\"exit_code\":0");
}

#[test]
fn the_judges_example_prints_what_the_manual_shows() {
    let (world, text) = (World::new(), fs::read_to_string(root().join("docs/judge.md")).unwrap());
    write(&world.project.join(".env"), "");
    let (command, shown) = blocks(&text, "console").next().unwrap().split_once('\n').unwrap();
    let line = command.strip_prefix("$ barbless judge -- ").unwrap().trim_matches('\'');
    assert_eq!(world.barbless(&["judge", "--", line]).ok().stdout, shown);
}
