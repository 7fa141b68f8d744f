//! The custody key against GNOME Keyring: unlocked, locked, stalled and absent.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::bus::Bus;
use crate::support::{Done, World, eventually, run, signal};

/// A world whose programs are on a session bus of their own.
struct Desktop {
    keyring: Option<Child>,
    bus: Bus,
    world: World,
}

impl Desktop {
    fn new() -> Self {
        let world = World::new();
        Self { keyring: None, bus: Bus::start(&world), world }
    }

    /// Starts the keyring anew, as at a login. Without its password it stays locked.
    fn log_in(&mut self, unlocked: bool) {
        self.log_out();
        let mut daemon = self.world.command("gnome-keyring-daemon");
        daemon.args(["--foreground", "--components=secrets"]).args(unlocked.then_some("--unlock"));
        daemon.env("DBUS_SESSION_BUS_ADDRESS", &self.bus.address).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut daemon = daemon.stderr(Stdio::null()).spawn().expect("gnome-keyring is installed");
        let _ = daemon.stdin.take().unwrap().write_all(b"a throw-away password");
        self.keyring = Some(daemon);
        let locked = format!("boolean {}", !unlocked);
        eventually("the keyring serves", || self.ask_keyring("Locked").contains(&locked));
    }

    fn log_out(&mut self) {
        if let Some(mut keyring) = self.keyring.take() {
            let _ = keyring.kill();
            let _ = keyring.wait();
        }
    }

    fn ask_keyring(&self, property: &str) -> String {
        let mut send = self.world.command("dbus-send");
        send.env("DBUS_SESSION_BUS_ADDRESS", &self.bus.address)
            .args(["--print-reply", "--dest=org.freedesktop.secrets"]);
        send.args(["/org/freedesktop/secrets/aliases/default", "org.freedesktop.DBus.Properties.Get"]);
        run(send.arg("string:org.freedesktop.Secret.Collection").arg(format!("string:{property}")), "").stdout
    }

    fn stored_keys(&self) -> usize {
        self.ask_keyring("Items").matches("object path").count()
    }

    fn barbless(&self, arguments: &[&str]) -> Done {
        run(self.world.barbless_command(arguments).env("DBUS_SESSION_BUS_ADDRESS", &self.bus.address), "")
    }

    fn restart_daemon(&self) {
        self.world.kill_daemon();
        self.barbless(&["daemon", "start"]).ok();
    }

    fn key(&self) -> serde_json::Value {
        self.barbless(&["receipts", "key", "--json"]).ok().json()
    }

    fn has_key_file(&self) -> bool {
        self.world.home.join("custody.key").exists()
    }

    /// A desktop whose key is in its unlocked keyring, with `content` on.
    fn with_stored_key() -> Self {
        let mut desktop = Self::new();
        desktop.log_in(true);
        // On a loaded machine the keyring may be too slow for a first turn, and the daemon then moves the key.
        desktop.barbless(&["daemon", "start"]).ok();
        eventually("the key is in the keyring", || desktop.key()["custody"] == "key-store" && !desktop.has_key_file());
        desktop.barbless(&["capture", "content", "on", "--yes"]).ok().says("the system's key store");
        desktop
    }

    fn turn(&self, id: &str) -> Done {
        let prompted = self.world.prompt(id, &format!("canary {id}")).ok();
        self.world.shell("claude", "ls").goes_on();
        self.world.answer(id, "answer").ok();
        prompted
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        self.log_out();
    }
}

#[test]
fn an_unlocked_keyring_holds_the_key_until_the_owner_moves_it() {
    let desktop = Desktop::with_stored_key();
    desktop.turn("1");
    desktop.barbless(&["receipts", "prove", "last"]).ok().says("canary 1");
    assert_eq!(desktop.stored_keys(), 1);
    desktop.world.barbless(&["receipts", "verify"]).ok().says("1 receipt").says("out of reach");
    desktop.world.barbless(&["receipts", "prove", "last"]).fails_with("out of reach");

    desktop.barbless(&["receipts", "key", "--move-to", "file", "--yes"]).ok();
    desktop.world.barbless(&["receipts", "prove", "last"]).ok();
    assert_eq!(desktop.stored_keys(), 0);
}

#[test]
fn a_locked_stalled_or_absent_keyring_causes_no_new_key_and_loses_no_turn() {
    let mut desktop = Desktop::with_stored_key();
    let key = desktop.key();
    desktop.log_in(false);
    desktop.restart_daemon();
    desktop.turn("locked").says("get their receipts later");
    desktop.barbless(&["receipts", "list"]).ok().says("is locked");
    desktop.barbless(&["capture", "events", "on", "--yes"]).fails_with("is locked");

    desktop.log_in(true);
    signal(desktop.keyring.as_ref().unwrap().id(), libc::SIGSTOP);
    desktop.restart_daemon();
    desktop.turn("stalled").says("does not answer");

    desktop.log_out();
    desktop.restart_daemon();
    desktop.turn("absent").says("get their receipts later");
    assert!(desktop.world.files_holding("canary").is_empty() && !desktop.has_key_file());
    assert_eq!(desktop.world.count("receipts"), 0);

    desktop.log_in(true);
    eventually("the daemon enters the turns by itself", || desktop.world.count("receipts") == 3);
    let receipts = desktop.barbless(&["receipts", "list", "--json"]).ok().json();
    for (at, name) in ["locked", "stalled", "absent"].into_iter().enumerate() {
        desktop
            .barbless(&["receipts", "prove", receipts[at]["id"].as_str().unwrap()])
            .ok()
            .says(&format!("canary {name}"));
    }
    desktop.barbless(&["receipts", "verify"]).ok().says("3 receipts");
    assert_eq!((desktop.key(), desktop.stored_keys()), (key, 1));
}

#[test]
fn a_new_home_keeps_its_key_in_a_file_until_a_locked_keyring_opens() {
    let mut desktop = Desktop::new();
    desktop.log_in(true);
    desktop.log_in(false);
    desktop.restart_daemon();
    desktop.turn("1");
    let before = desktop.key();
    assert_eq!(before["custody"], "file-for-now");

    desktop.log_in(true);
    desktop.restart_daemon();
    eventually("the key has moved", || !desktop.has_key_file());
    assert_eq!(desktop.key(), json!({ "key": before["key"], "custody": "key-store" }));
    desktop.barbless(&["receipts", "verify"]).ok().says("1 receipt");
}

#[test]
fn with_no_keyring_the_key_is_an_owner_only_file() {
    use std::os::unix::fs::PermissionsExt;

    let desktop = Desktop::new();
    desktop.barbless(&["capture", "content", "on", "--yes"]).ok().says("owner-only file custody.key");
    assert_eq!(desktop.world.home.join("custody.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
