//! `barbless forget`.

use anyhow::{Context as _, Result, ensure};
use barbless_daemon::control::Control;
use barbless_store::{Amounts, Scope};
use jiff::Timestamp;

use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Forget {
    #[command(flatten)]
    what: What,
    /// Show the plan, and destroy nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct What {
    /// The turn of this receipt: its id, the start of it, or `last`
    #[arg(long, value_name = "RECEIPT")]
    turn: Option<String>,
    /// A session: the agent's id for it, or its reference in `receipts list`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// All from before this local date or time, such as 2026-03-01
    #[arg(long, value_name = "DATE", value_parser = moment)]
    before: Option<Timestamp>,
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let local = || jiff::tz::TimeZone::system().to_timestamp(text.parse()?);
    text.parse().or_else(|_| local()).map_err(|_: jiff::Error| "expected 2026-03-01, or 2026-03-01T09:30".to_owned())
}

impl Forget {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("forget")?;
        let What { turn, session, before } = self.what;
        let scope = turn.map(Scope::Turn).or(session.map(Scope::Session)).or(before.map(Scope::Before));
        Control::Flush.send::<()>(&context.home)?;
        let store = context.settled_store()?.context("this home has recorded nothing")?;
        ensure!(store.inbox_count()? == 0, "what waits for the custody key cannot be forgotten until that can be had");
        let plan = store.plan_forgetting(&scope.context("nothing was named")?)?;
        let amounts = store.measure(&plan)?;
        let Amounts { receipts, waiting_prompts, texts, pages, transcripts, payloads } = amounts;
        let lines = [
            (receipts, "receipts' salts"),
            (waiting_prompts, "waiting prompts' salts"),
            (texts, "prompts and answers"),
            (pages, "frozen pages"),
            (transcripts, "archived transcripts, each of a whole session"),
            (payloads, "events' payloads"),
        ];
        let is_empty = amounts == Amounts::default();
        if context.json {
            output::json(&amounts)?;
        } else if is_empty {
            say!("There is nothing to forget.");
        } else {
            say!("This destroys:");
            for (count, what) in lines.into_iter().filter(|(count, _)| *count > 0) {
                say!("{count:>8}  {what}");
            }
            say!("The receipts stay in the log, but can never be proved again. Their sessions are not archived again.");
        }
        if self.dry_run {
            return Ok(());
        }
        if !is_empty {
            owner::confirm(context, "Destroy it?")?;
        }
        // Even with nothing to delete, this clears what an interrupted run left in the files.
        store.forget(&plan)?;
        if !is_empty && !context.json {
            say!("It is forgotten.");
        }
        Ok(())
    }
}
