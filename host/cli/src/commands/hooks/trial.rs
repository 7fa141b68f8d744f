//! `hooks test`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use barbless_pipeline::{Candidate, Step};

use super::list::describe_run;
use crate::commands::given::GivenEvent;
use crate::context::{Context, Usage};
use crate::output::{self, one_line};

#[derive(clap::Args)]
pub struct Trial {
    /// Only this hook
    id: Option<String>,
    #[command(flatten)]
    given: GivenEvent,
    /// The working folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
}

impl Trial {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { id, given, cwd } = self;
        let (recorded, sample) = (given.recorded()?, given.sample());
        let recorded_cwd = recorded.as_ref().map(|event| PathBuf::from(&event.cwd)).filter(|cwd| cwd.is_dir());

        let candidate = id.clone().map_or(Candidate::All, Candidate::Saved);
        let tried = context.at_desk(cwd.or(recorded_cwd), async |desk| desk.try_out(candidate, sample, recorded).await);
        let tried = tried.map_err(|error| match id.filter(|id| Path::new(id).is_file()) {
            Some(file) => Usage(format!("to test on a recorded event, pass --file {file}")).into(),
            None => error,
        })?;
        tried.remarks.iter().for_each(|remark| output::remark(remark));
        if context.json {
            return output::json(&tried);
        }
        for step in &tried.hooks {
            match step {
                Step::Ran(run) => say!("{}", describe_run(run)),
                Step::Skipped { hook, because, .. } if because.contains(' ') => {
                    say!("{hook} did not run: {}", one_line(because));
                }
                Step::Skipped { hook, because, .. } => say!("{hook} did not run: {because} does not hold"),
            }
        }
        if tried.hooks.is_empty() {
            say!("No hook is for this event.");
        }
        say!("\n{} is told: {}", tried.agent, format!("{} {}", tried.decision, tried.reason).trim_end());
        Ok(tried.command.iter().try_for_each(|command| output::line(&format!("It runs instead: {command}")))?)
    }
}
