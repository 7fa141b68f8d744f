//! `barbless hooks`.

pub mod change;
mod fields;
mod list;
mod reference;
mod trial;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use barbless_pipeline::Change;
pub use list::{describe, describe_run};
use serde_json::{Map, json};

use self::change::Whose;
use self::fields::Fields;
use crate::context::{Context, Usage, folder};
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the hooks in force here, in the order in which they run
    List,
    /// Show what each agent can do on each event
    Events,
    /// List ready-made hooks, or show one
    Templates {
        /// The one to show
        name: Option<String>,
    },
    /// Print the JSON Schema of a hook file
    Schema,
    /// Check a hook file
    Check {
        /// [default: yours, and those of the projects here]
        file: Option<PathBuf>,
    },
    /// Add a hook
    Add {
        /// Its id [default: its template's or action's name]
        #[arg(value_name = "ID", conflicts_with = "id")]
        name: Option<String>,
        /// Start from this template
        #[arg(long, value_name = "NAME")]
        template: Option<String>,
        #[command(flatten)]
        whose: Whose,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a hook. Only the fields that are given change
    Edit {
        #[command(flatten)]
        hook: Existing,
        /// Remove a key, such as `when.tool` or `limit`
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Remove a hook
    Rm(Existing),
    /// Switch a hook on
    On(Existing),
    /// Switch a hook off
    Off(Existing),
    /// Run hooks on a sample event or a recorded one, and say why each did or did not run
    Test(trial::Trial),
    /// Show the latest 200 runs
    Log {
        /// Only those of this hook
        id: Option<String>,
    },
}

#[derive(clap::Args)]
struct Existing {
    /// The hook's id
    #[arg(value_name = "ID")]
    name: String,
    #[command(flatten)]
    whose: Whose,
}

impl Existing {
    fn switch(self, context: &Context, enabled: bool) -> Result<()> {
        let fields = Map::from_iter([("enabled".to_owned(), json!(enabled))]);
        self.whose.submit(context, Change::Edit { id: self.name, fields, seen: None })
    }
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        match self.command.unwrap_or(Command::List) {
            Command::List => list::hooks(context),
            Command::Events => reference::events(context),
            Command::Templates { name } => reference::templates(context, name),
            Command::Schema => output::json(&barbless_pipeline::schema()),
            Command::Check { file } => check(context, file),
            Command::Add { name, template, whose, fields } => {
                let mut hook = Map::new();
                if let Some(template) = template.as_deref().map(reference::template).transpose()? {
                    hook.insert("id".into(), template.name.into());
                    hook.extend(template.hook);
                }
                hook.extend(name.map(|id| ("id".to_owned(), id.into())));
                fields.set_in(&mut hook)?;
                ensure!(!hook.is_empty(), Usage("give --template, or --event and --do".into()));
                whose.submit(context, Change::Add { hook })
            }
            Command::Edit { hook, unset, fields: given } => {
                let mut fields = Map::new();
                unset.iter().for_each(|path| fields::set(&mut fields, path, json!(null)));
                given.set_in(&mut fields)?;
                ensure!(!fields.is_empty(), Usage("give at least one field to change".into()));
                hook.whose.submit(context, Change::Edit { id: hook.name, fields, seen: None })
            }
            Command::Rm(hook) => hook.whose.submit(context, Change::Remove { id: hook.name, seen: None }),
            Command::On(hook) => hook.switch(context, true),
            Command::Off(hook) => hook.switch(context, false),
            Command::Test(trial) => trial.run(context),
            Command::Log { id } => list::log(context, id),
        }
    }
}

fn check(context: &Context, file: Option<PathBuf>) -> Result<()> {
    context.with_pipeline(async |pipeline| {
        let (files, remarks) = match file {
            Some(file) => (vec![file], Vec::new()),
            None => {
                let (files, remarks) = pipeline.hook_files(&folder(None)?);
                (files, [remarks, pipeline.check_actions().await].concat())
            }
        };
        let (mut reports, mut mistakes) = (Vec::new(), remarks.clone());
        for file in &files {
            let checked = pipeline.check_file(file).await;
            let problems = checked.as_ref().err().cloned().unwrap_or_default();
            mistakes.extend(problems.iter().map(|problem| format!("{}: {problem}", file.display())));
            reports
                .push(json!({ "file": file.to_string_lossy(), "hooks": checked.as_ref().ok().map(|(count, _)| count), "cautions": checked.as_ref().ok().map(|(_, cautions)| cautions), "problems": problems }));
            if let (Ok((count, cautions)), false) = (checked, context.json) {
                say!("{}: {count} hook{}, no mistakes", file.display(), if count == 1 { "" } else { "s" });
 cautions.iter().try_for_each(|caution| output::line(&format!("  Note: {caution}")))?;
            }
        }
        if context.json {
            output::json(&json!({ "ok": mistakes.is_empty(), "files": reports, "remarks": remarks }))?;
        } else if files.is_empty() {
            say!("There is no hook file here. `barbless hooks add` makes one.");
        }
        ensure!(mistakes.is_empty(), "{}", mistakes.join("\n"));
        Ok(())
    })
}
