//! `barbless once`.

use anyhow::{Context as _, Result};
use barbless_daemon::control::Control;
use barbless_pipeline::Stopped;

use crate::context::Context;
use crate::output::{self, one_line};
use crate::owner;

#[derive(clap::Args)]
pub struct Once {
    /// The id that the refusal gave
    id: String,
}

impl Once {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("once")?;
        let ask = |allow| -> Result<Stopped> {
            let answer = Control::Once { id: self.id.trim().to_owned(), allow }.send(&context.home)?;
            answer.context("the daemon is not running, so it holds no stopped command; have the agent try again")
        };
        let Stopped { command, cwd, reason, .. } = ask(false)?;
        let shown =
            format!("In {}:\n\n    {}\n\nIt was stopped: {}\n", one_line(&cwd), one_line(&command), one_line(&reason));
        if context.json {
            output::remark(&shown)
        } else {
            output::line(&shown)?
        }
        owner::confirm(context, "Let it through once?")?;
        let stopped = ask(true)?;
        if context.json {
            return output::json(&stopped);
        }
        Ok(output::line(
            "The judge will let exactly this command through once, within the next hour. Have the agent run it again.",
        )?)
    }
}
