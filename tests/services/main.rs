//! The login services' definitions, read by systemd itself and by Python's parsers.

#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use serde_json::json;
use support::{BARBLESS, World, run, write};

/// What each format would take for syntax.
const ODD: &str = "a b \"c\" 'd' \\e $f %h <g> & é";

/// The definition for a program and a home in `folder`, with their paths.
fn print(world: &World, folder: &str, manager: &str) -> (String, PathBuf, PathBuf) {
    let folder = world.user_home.join(folder);
    let (program, home) = (folder.join("barbless"), folder.join("home"));
    run(world.command("install").args(["-D", BARBLESS]).arg(&program), "").ok();
    let mut command = world.command(&program);
    command.args(["service", "print", "--for", manager, "--home"]).arg(&home).env("CODEX_HOME", &folder);
    (run(&mut command, "").ok().stdout, program, home)
}

#[test]
fn systemd_accepts_the_unit() {
    let world = World::new();
    for folder in ["plain", "with space 100%", ODD] {
        let unit = world.project.join("barbless.service");
        write(&unit, print(&world, folder, "systemd").0);
        let mut verify = world.command("systemd-analyze");
        verify.args(["verify", "--user", "--man=no"]).arg(&unit).env("XDG_RUNTIME_DIR", &world.user_home);
        run(&mut verify, "").ok().never_says("barbless.service");
    }
}

#[test]
fn a_plist_parser_reads_the_agent() {
    let world = World::new();
    let (plist, program, home) = print(&world, ODD, "launchd");
    let read = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
    let agent = run(world.command("python3").args(["-c", read]), plist).ok().json();
    assert_eq!(agent["ProgramArguments"], json!([program, "daemon", "run", "--take-over", "--home", home]));
    assert_eq!(
        (&agent["RunAtLoad"], &agent["EnvironmentVariables"]["CODEX_HOME"]),
        (&json!(true), &json!(home.parent()))
    );
}

#[test]
fn an_xml_parser_reads_the_logon_task() {
    let world = World::new();
    let (task, program, _) = print(&world, "a <b> & c", "windows");
    let read = "import sys, xml.etree.ElementTree as x; print(x.parse(sys.stdin).find('.//{*}Command').text)";
    assert_eq!(
        run(world.command("python3").args(["-c", read]), task).ok().stdout,
        format!("\"{}\"\n", program.display())
    );
}
