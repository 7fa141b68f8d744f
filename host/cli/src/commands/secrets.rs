//! `barbless secrets`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context as _, Error, Result, ensure};
use barbless_pipeline::Secrets;

use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set a secret, read from standard input or typed unseen
    Set {
        /// The name by which hooks refer to it
        name: String,
    },
    /// List their names
    List,
    /// Remove a secret
    Rm {
        /// Its name
        name: String,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let secrets = Secrets::new(context.home.path(), barbless_daemon::keeper(&context.home));
        match self {
            Self::Set { name } => {
                owner::require("secrets set")?;
                Secrets::check_name(&name).map_err(Error::msg)?;
                let value = read_value(&name).context("cannot read the value")?;
                context.created_home()?;
                secrets.set(&name, value.trim_start_matches('\u{feff}').trim()).map_err(Error::msg)?;
                say!("The secret {name} is set.");
            }
            Self::List if context.json => output::json(&secrets.names().map_err(Error::msg)?)?,
            Self::List => secrets.names().map_err(Error::msg)?.iter().try_for_each(|name| output::line(name))?,
            Self::Rm { name } => {
                owner::require("secrets rm")?;
                context.created_home()?;
                ensure!(secrets.remove(&name).map_err(Error::msg)?, "there is no secret {name}");
                say!("The secret {name} is removed.");
            }
        }
        Ok(())
    }
}

fn read_value(name: &str) -> io::Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password(format!("Value of {name}: "));
    }
    io::read_to_string(io::stdin().take(1 << 20))
}
