//! A private session bus.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::{World, write};

/// Unlike the system's, this starts no service by itself.
const CONFIG: &str = r#"<busconfig><type>session</type><listen>unix:path=SOCKET</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"#;

pub struct Bus {
    pub address: String,
    daemon: Child,
}

impl Bus {
    pub fn start(world: &World) -> Self {
        let mut daemon = world.command("dbus-daemon");
        let (socket, path) = (world.user_home.join("bus"), world.user_home.join("bus.conf"));
        write(&path, CONFIG.replace("SOCKET", socket.to_str().unwrap()));
        daemon.args(["--nofork", "--print-address", "--config-file"]).arg(path);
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
