//! `capture archive` and `import --pending`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{SESSION, World, eventually, write};

const FIRST: &str = "{\"text\": \"a canary asks\"}\n";

fn transcript(world: &World, session: &str) -> PathBuf {
    world.user_home.join(format!(".claude/projects/project/{session}.jsonl"))
}

fn end(world: &World, session: &str) {
    let elsewhere = world.project.join("elsewhere.jsonl");
    write(&elsewhere, "{\"text\":\"not a transcript\"}\n");
    world.send("claude", "SessionEnd", json!({ "session_id": session, "transcript_path": elsewhere })).ok();
}

#[test]
fn a_transcript_is_found_by_its_id_once_a_minute_and_replaces_only_its_own_start() {
    let world = World::new();
    write(&transcript(&world, SESSION), FIRST);
    end(&world, SESSION);
    world.capture("archive").barbless(&["import", "--pending"]).ok().says("No session waits");
    world.turn("a canary asks", "a canary answers");
    end(&world, SESSION);
    eventually("it is imported", || fs::read_dir(world.home.join("imports")).unwrap().count() == 0);
    assert_eq!(world.kept("transcript"), [FIRST]);

    let line = json!({ "text": "a canary answers", "password": "hunter2hunter2", "filler": "x ".repeat(600_000) });
    write(&transcript(&world, SESSION), format!("{FIRST}{line}\n{FIRST}"));
    end(&world, SESSION);
    world.barbless(&["import", "--pending"]).ok().says("archived");
    let [whole] = &world.kept("transcript")[..] else { panic!("the first import is gone") };
    assert!(whole.starts_with(FIRST) && whole.ends_with(FIRST) && !whole.contains("hunter2"));

    write(&transcript(&world, SESSION), "{}\n");
    end(&world, SESSION);
    world.barbless(&["import", "--pending"]).ok();
    assert_eq!(world.kept("transcript").len(), 2);
    world.barbless(&["receipts", "prove", "last"]).ok().says("a canary answers");
    assert!(world.files_holding("canary").is_empty());
}

#[test]
fn with_the_daemon_down_the_id_is_noted_and_imported_only_while_archive_is_on() {
    let world = World::new();
    write(&transcript(&world, SESSION), FIRST);
    world.stop();
    end(&world, SESSION);
    world.barbless(&["import", "--pending"]).fails_with("`archive` is off");
    world.capture("archive").barbless(&["import", "--pending"]).ok();
    assert_eq!(world.kept("transcript"), [FIRST]);
}

#[test]
fn links_and_names_that_lead_elsewhere_are_refused() {
    let world = World::new();
    world.capture("archive").stop();
    let outside = ["one", "two", "folder/in-link"].map(|name| world.project.join(format!("{name}.jsonl")));
    outside.iter().for_each(|path| write(path, FIRST));
    write(&transcript(&world, "nul"), FIRST);
    write(&transcript(&world, "a:stream"), FIRST);
    symlink(&outside[0], transcript(&world, "soft")).unwrap();
    fs::hard_link(&outside[1], transcript(&world, "hard")).unwrap();
    symlink(world.project.join("folder"), world.user_home.join(".claude/projects/linked")).unwrap();
    for session in ["soft", "hard", "in-link", "../../../project/one", "nul", "a:stream"] {
        end(&world, session);
    }
    world.barbless(&["import", "--pending"]).fails_with("3 sessions could not").says("is a link").says("hard link");
    let mut remote = world.barbless_command(&["import", "--pending"]);
    remote.env("CLAUDE_CONFIG_DIR", format!("/{}/.claude", world.user_home.display()));
    crate::support::run(&mut remote, "").fails_with("network or device path");
    assert!(world.kept("transcript").is_empty());
}
