//! A private session bus.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::World;

pub struct Bus {
    pub address: String,
    daemon: Child,
}

impl Bus {
    pub fn start(world: &World) -> Self {
        let mut daemon = world.command("dbus-daemon");
        daemon.args(["--session", "--nofork", "--print-address"]);
        daemon.arg(format!("--address=unix:path={}/bus", world.user_home.display()));
        let mut daemon = daemon.stdout(Stdio::piped()).spawn().expect("dbus-daemon is installed");
        let address = BufReader::new(daemon.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { address, daemon }
    }
}

impl Drop for Bus {
    fn drop(&mut self) {
        let _ = self.daemon.kill();
        let _ = self.daemon.wait();
    }
}
