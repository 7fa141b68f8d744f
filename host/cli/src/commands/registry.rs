//! `barbless commands`.

use anyhow::{Error, Result, ensure};
use barbless_pipeline::Secrets;
use barbless_store::{Permit, Registered, Store};
use jiff::SignedDuration;
use serde_json::json;

use crate::context::{Context, folder};
use crate::{output, owner};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Seal a program and its arguments under a name
    Register(NewCommand),
    /// List them
    List,
    /// Remove one
    Rm {
        /// Its name
        name: String,
    },
    /// Let one request over HTTP register or run commands
    Grant {
        /// How long the grant lasts
        #[arg(long, global = true, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(i64).range(1..=86_400))]
        ttl: i64,
        #[command(subcommand)]
        what: Granted,
    },
}

#[derive(clap::Args)]
pub struct NewCommand {
    /// What a hook's `registered` calls it
    name: String,
    /// The program's absolute path, and its arguments. No shell is involved
    #[arg(last = true, required = true)]
    argv: Vec<String>,
}

#[derive(clap::Subcommand)]
pub enum Granted {
    /// Registering exactly this command
    Register(NewCommand),
    /// Running these registered commands as they are now, in the working folder
    Run {
        /// Their names, in the order in which they run
        #[arg(required = true)]
        names: Vec<String>,
    },
}

impl NewCommand {
    fn checked(self) -> Result<Registered> {
        let Self { name, argv } = self;
        Secrets::check_name(&name).map_err(Error::msg)?;
        Store::check_command(&argv)?;
        ensure!(std::path::Path::new(&argv[0]).is_file(), "there is no program {}", argv[0]);
        Ok(Registered { name, argv })
    }
}

/// Prints the grant alone on standard output, so that a script can take it.
fn grant(context: &Context, what: Granted, lasts: SignedDuration) -> Result<()> {
    owner::require("commands grant")?;
    let store = context.store()?;
    let (permit, leave, rows) = match what {
        Granted::Register(command) => {
            let row = command.checked()?;
            (Permit::Register(row.clone()), "register this, for any project that you allow".to_owned(), vec![row])
        }
        Granted::Run { names } => {
            let load = |name: String| store.command(&name).map(|argv| Registered { name, argv });
            let (rows, folder) = (names.into_iter().map(load).collect::<Result<Vec<_>, _>>()?, folder(None)?);
            let leave = format!("run this, as you, in {}", folder.display());
            (Permit::Run { rows: rows.clone(), folder }, leave, rows)
        }
    };
    output::remark(&format!("Once, within {} s, whoever has the grant and the token can {leave}:", lasts.as_secs()));
    rows.iter().for_each(|row| output::remark(&format!("  {}  {}", row.name, json!(row.argv))));
    owner::confirm(context, "Grant it?")?;
    let (grant, expires) = store.grant(&permit, lasts)?;
    if context.json {
        output::json(&json!({ "grant": grant, "expires_at": expires }))
    } else {
        Ok(output::line(&grant)?)
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Grant { ttl, what } => grant(context, what, SignedDuration::from_secs(ttl))?,
            Self::Register(command) => {
                owner::require("commands register")?;
                let Registered { name, argv } = command.checked()?;
                say!("Any project that you allow can then run this, as you, by the name {name}:\n  {}", json!(argv));
                owner::confirm(context, "Register it?")?;
                context.store()?.register_command(&name, &argv)?;
                say!("The command {name} is registered.");
            }
            Self::List => {
                let mut commands = Vec::new();
                if Store::exists(context.home.path()) {
                    let store = context.store()?;
                    let argv = |name: String| (store.command(&name).map_err(|error| error.to_string()), name);
                    commands.extend(store.command_names()?.into_iter().map(argv));
                }
                if context.json {
                    let entries = commands.iter().map(|(argv, name)| match argv {
                        Ok(argv) => json!({ "name": name, "argv": argv }),
                        Err(problem) => json!({ "name": name, "problem": problem }),
                    });
                    return output::json(&entries.collect::<Vec<_>>());
                }
                let row = |(argv, name): (Result<Vec<String>, String>, String)| {
                    vec![name, argv.map_or_else(|problem| problem, |argv| argv.join(" "))]
                };
                output::table(&["NAME", "COMMAND"], commands.into_iter().map(row))?;
            }
            Self::Rm { name } => {
                owner::require("commands rm")?;
                ensure!(context.store()?.remove_command(&name)?, "no command is registered as {name}");
                say!("The command {name} is removed.");
            }
        }
        Ok(())
    }
}
