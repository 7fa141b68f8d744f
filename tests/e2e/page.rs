//! What can be checked of the page without a browser, and what an agent's shell is told when it is shut in.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{BARBLESS, World, eventually, run, write};

#[test]
fn only_the_owner_gets_a_link_and_no_command_line_holds_it() {
    let world = World::new();
    world.barbless_as_agent(&["ui"]).fails_with("is for the owner");

    let (opener, opened) = (world.user_home.join("bin/xdg-open"), world.user_home.join("opened"));
    write(&opener, format!("#!/bin/sh\necho \"$@\" > '{}'\n", opened.display()));
    std::fs::set_permissions(&opener, PermissionsExt::from_mode(0o755)).unwrap();
    let link = run(world.barbless_command(&["ui"]).env("PATH", opener.parent().unwrap()), "").ok().stdout;
    if cfg!(target_os = "linux") {
        eventually("a browser is started", || std::fs::read_to_string(&opened).is_ok_and(|text| text.ends_with('\n')));
        let file = std::fs::read_to_string(&opened).unwrap();
        assert!(std::fs::read_to_string(file.trim()).unwrap().contains(link.trim()));
        assert_eq!(std::fs::metadata(file.trim()).unwrap().permissions().mode() & 0o077, 0);
    }

    world.barbless(&["daemon", "stop", "--yes"]).ok();
    world.barbless(&["ui", "--print"]).fails_with("barbless daemon start");
}

#[test]
fn a_shell_that_cannot_reach_the_home_is_pointed_to_mcp() {
    let world = World::new();
    let mut command = world.command(BARBLESS);
    command.args(["--home", "/etc/passwd/home", "hooks", "add", "--template", "no-sudo"]).env("CODEX_SANDBOX", "1");
    run(&mut command, "").fails_with("MCP tool hooks_add");
}

#[test]
fn a_proposal_shows_what_its_hook_may_do_even_as_its_id_shifts() {
    let world =
        World::with_hooks(json!([{ "event": "prompt", "do": "ask" }, { "id": "b", "event": "prompt", "do": "ask" }]));
    for (id, more) in [("ask-1", &[][..]), ("b", &["--unset", "id"])] {
        let edit = [&["hooks", "edit", id, "--do", "run", "--command", "true", "--json"], more].concat();
        let proposed = world.barbless_as_agent(&edit).ok().json();
        let allow = ["proposals", "allow", proposed["proposal"].as_str().unwrap(), "--yes"];
        world.barbless(&allow).ok().says("may run any program as you");
    }
}
