//! Plugins in each language, from `plugin new` to a refused event. It needs cargo, npm and python3, and a network.

#[path = "../support/mod.rs"]
mod support;

use std::fs;

use serde_json::json;
use support::toolchain::Workshop;
use support::{AGENTS, server::Server, write};

/// Follows docs/plugins.md in an empty folder, and gives what it built there.
fn from_nothing(language: &str) -> Workshop {
    let shop = Workshop::new(language);
    shop.plugin(&["build"]).ok();
    shop.plugin(&["test"]).ok().says("ok     takes the list from its settings");
    shop.plugin(&["inspect"]).ok().says("It runs on tool.before.");
    let world = &shop.world;
    world.drop_in_project("mine", shop.component());
    world.shell("claude", "telnet example.com").goes_on().says("barbless allow");
    world.barbless(&["allow", "--yes"]).ok();
    for agent in AGENTS {
        world.shell(agent, "cd /tmp && telnet example.com").denied("Do not use telnet here.");
        world.shell(agent, "make telnet").goes_on();
    }
    shop
}

/// Builds an example in a folder whose toolchain is installed, and runs its cases.
fn example(shop: &Workshop, name: &str, files: &[&str]) {
    for file in files.iter().chain(&["plugin.json", "tests.json"]) {
        let source = format!("{}/../../sdk/examples/{name}/{file}", env!("CARGO_MANIFEST_DIR"));
        write(&shop.folder.join(file), fs::read(source).unwrap());
    }
    shop.plugin(&["test"]).ok();
}

/// Builds a plugin that calls the URL in its settings, writes, reads and prints a variable; then lets it throw.
fn capabilities(shop: &Workshop, file: &str, source: &str) {
    let server = Server::accepting();
    let needs = json!({ "hosts": [server.url("")], "data": true, "write": ["out"], "env": ["HOME"] });
    let with = json!({ "properties": { "url": { "default": server.url("/") } } });
    let manifest = json!({ "name": "mine", "version": "1", "events": ["tool.before"], "with": with, "needs": needs });
    write(&shop.folder.join("plugin.json"), manifest.to_string());
    write(&shop.folder.join(file), source);
    let home = shop.world.user_home.display();
    shop.plugin(&["test", "--yes", "--command", "make"])
        .ok()
        .says(&format!("refuse: 200 kept {home}"))
        .says("| printed");
    assert_eq!(fs::read_to_string(shop.folder.join("out/a")).unwrap(), "é");
    let unlisted = Server::accepting();
    let with = json!({ "url": unlisted.url("/") }).to_string();
    shop.plugin(&["test", "--yes", "--with", &with])
        .fails_with("the plugin failed")
        .says("denied: calling")
        .never_says("crashed");
    assert_eq!((server.requests().len(), unlisted.requests().len()), (1, 0));
}

#[test]
fn rust() {
    let shop = from_nothing("rust");
    shop.shell("cargo test --quiet").ok().says("1 passed");
    example(&shop, "no-credentials", &["src/lib.rs"]);
}

#[test]
fn javascript() {
    let shop = from_nothing("js");
    shop.shell("npm run check").ok();
    example(&shop, "project-notes", &["plugin.js"]);
    shop.shell("npm run check").ok();
    capabilities(&shop, "plugin.js", include_str!("capabilities.js"));
}

#[test]
fn python() {
    let shop = from_nothing("python");
    let check = "mypy plugin.py .kit/sdk/python/barbless";
    shop.shell(check).ok();
    example(&shop, "tests-first", &["plugin.py"]);
    shop.shell(check).ok();

    let world = &shop.world;
    world.drop_in("tests-first", fs::read(shop.folder.join("tests-first.wasm")).unwrap());
    world.send("claude", "PostToolUse.Write", json!({ "tool_input": { "file_path": "app.py" } })).ok();
    let stop =
        |again: bool| world.send("claude", "Stop", json!({ "stop_hook_active": again })).json()["decision"].clone();
    assert_eq!([false, true, true, true].map(stop), [json!("block"), json!("block"), json!("block"), json!(null)]);
    capabilities(&shop, "plugin.py", include_str!("capabilities.py"));
    shop.plugin(&["test", "--yes", "--grant", r#"{"data": false}"#])
        .says("PermissionError")
        .says("(plugin.py, line 11)");
}
