//! `barbless service`.

use anyhow::{Result, ensure};
use barbless_install::Installation;
use barbless_install::service::Manager;

use crate::context::Context;
use crate::owner;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the daemon now and at each login
    Install,
    /// Stop doing so. The first event then starts the daemon
    Remove,
    /// Print the service's definition
    Print {
        /// For this service manager [default: this system's]
        #[arg(long = "for", value_name = "MANAGER")]
        manager: Option<Kind>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    Systemd,
    Launchd,
    Windows,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (installation, native) = (Installation::of(&context.home)?, Manager::NATIVE);
        match self {
            Self::Install => {
                owner::require("service install")?;
                ensure!(
                    native.is_running(),
                    "no service manager answers here; the first event starts the daemon instead"
                );
                say!("The {} will be {}.", native.noun(), native.file(&installation)?.display());
                owner::confirm(context, "Start the daemon now and at each login?")?;
                install(context, &installation)?;
            }
            Self::Remove => {
                owner::require("service remove")?;
                owner::confirm(context, "Stop starting the daemon at login?")?;
                say!(
                    "{} {}.",
                    if native.remove(&installation)? { "Removed the" } else { "There was no" },
                    native.noun()
                );
            }
            Self::Print { manager } => {
                let manager = manager.map_or(native, |kind| match kind {
                    Kind::Systemd => Manager::Systemd,
                    Kind::Launchd => Manager::Launchd,
                    Kind::Windows => Manager::TaskScheduler,
                });
                say!("{}", manager.definition(&installation)?.trim_end());
            }
        }
        Ok(())
    }
}

/// Installs the service, and gives its daemon a moment to take over, so that no other is started beside it.
pub fn install(context: &Context, installation: &Installation) -> Result<()> {
    let (home, manager) = (context.created_home()?, Manager::NATIVE);
    let before = home.daemon_pid();
    manager.install(installation)?;
    if manager != Manager::TaskScheduler {
        barbless_channel::wait_until(std::time::Duration::from_secs(8), || {
            barbless_channel::Endpoint::read(home).is_ok_and(|now| now.is_some_and(|now| Some(now.pid) != before))
        });
    }
    if !context.json {
        say!("Installed the {}.", manager.noun());
    }
    Ok(())
}
