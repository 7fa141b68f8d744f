//! `barbless daemon`.

use std::process;

use anyhow::{Context as _, Result, bail};
use barbless_channel::{Endpoint, Home, Launch};
use barbless_daemon::{Starter, environment};

use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve in the foreground
    Run {
        #[command(flatten)]
        listen: Listen,
        /// Run as the owner last started it
        #[arg(long, hide = true)]
        revive: bool,
        /// The owner's environment is in place
        #[arg(long, hide = true)]
        revived: bool,
        /// First end a daemon that already runs, as the login service does
        #[arg(long, hide = true)]
        take_over: bool,
    },
    /// Start it detached, and return once it serves
    Start(Listen),
    /// Stop it. No hook runs until `daemon start` or the next login
    Stop(Listen),
}

#[derive(clap::Args)]
pub struct Listen {
    /// The loopback port [default: one that the system picks]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (home, in_session) = (&context.home, owner::agent_variable().is_some());
        match self {
            Self::Run { listen, revived: true, .. } => barbless_daemon::run(home, listen.port, Starter::Client),
            Self::Run { listen, revive, .. } if revive || in_session => run_as_owner_did(home, listen.port),
            Self::Run { listen, take_over, .. } => {
                take_over.then(|| stop(home)).transpose()?;
                barbless_daemon::run(home, listen.port, Starter::Owner)
            }
            Self::Start(Listen { port }) => {
                let endpoint = start(home, port)?;
                if let Err(failure) = home.check_place(&[]) {
                    output::remark(&format!("No agent will use it. {failure}. {}", failure.code.remedy()));
                }
                if context.json {
                    let (address, port) = (endpoint.address.ip(), endpoint.address.port());
                    return output::json(&serde_json::json!({ "address": address, "port": port, "pid": endpoint.pid }));
                }
                say!("The daemon runs on {} (process {}).", endpoint.address, endpoint.pid);
                Ok(())
            }
            Self::Stop(_) => {
                owner::require("daemon stop")?;
                owner::confirm(context, "Stop the daemon? No hook will guard your agents until you start it again.")?;
                context.created_home()?.turn_off()?;
                let state = if stop(home)? { "The daemon has stopped" } else { "No daemon was running" };
                say!("{state}. barbless is off until `barbless daemon start`.");
                Ok(())
            }
        }
    }
}

/// Starts the daemon unless it runs, and waits until it serves.
pub fn start(home: &Home, port: Option<u16>) -> Result<Endpoint> {
    home.turn_on()?;
    if home.daemon_pid().is_none() {
        // Its process id and port may be another program's by now.
        Endpoint::remove(home);
    }
    home.connect_to_current(&std::env::current_exe()?, Launch::Fresh(port))?;
    let endpoint = Endpoint::read(home)?.context("the daemon stopped at once")?;
    if port.is_some_and(|port| port != 0 && port != endpoint.address.port()) {
        bail!("a daemon already runs on {}; stop it first", endpoint.address);
    }
    Ok(endpoint)
}

/// Ends the daemon, even one that hangs, and says whether one ran.
pub fn stop(home: &Home) -> Result<bool> {
    let ran = home.stop_daemon().context("cannot stop the daemon")?;
    if home.daemon_pid().is_none() {
        Endpoint::remove(home);
    }
    Ok(ran)
}

/// Runs this program again in the environment that the owner last started the daemon in.
fn run_as_owner_did(home: &Home, port: Option<u16>) -> Result<()> {
    let mut command = process::Command::new(std::env::current_exe()?);
    let port = port.or(environment::restore(home, &mut command));
    command
        .args(["daemon", "run", "--revived", "--home"])
        .arg(home.path())
        .args(port.map(|port| format!("--port={port}")));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command).into());
    #[cfg(not(unix))]
    process::exit(command.status()?.code().unwrap_or(1));
}
