//! `barbless commands`.

use anyhow::{Error, Result, ensure};
use barbless_pipeline::Secrets;
use barbless_store::Store;
use serde_json::json;

use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Seal a program and its arguments under a name
    Register {
        /// What a hook's `registered` calls it
        name: String,
        /// The program's absolute path, and its arguments. No shell is involved
        #[arg(last = true, required = true)]
        argv: Vec<String>,
    },
    /// List them
    List,
    /// Remove one
    Rm {
        /// Its name
        name: String,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Register { name, argv } => {
                owner::require("commands register")?;
                Secrets::check_name(&name).map_err(Error::msg)?;
                Store::check_command(&argv)?;
                ensure!(std::path::Path::new(&argv[0]).is_file(), "there is no program {}", argv[0]);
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
