//! `barbless import`.

use anyhow::{Result, ensure};
use barbless_daemon::capture::archive;
use barbless_store::Capture;

use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Import {
    /// The sessions that ended while the daemon could not archive them
    #[arg(long, required = true)]
    pending: bool,
}

impl Import {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("import")?;
        let is_on = Capture::read(context.home.path()).settings.archive;
        ensure!(is_on, "nothing is imported while `archive` is off; `barbless capture archive on` turns it on");
        let (sessions, mut failed) = (context.home.noted_imports(), 0);
        if sessions.is_empty() {
            return Ok(output::line("No session waits to be imported.")?);
        }
        let pipeline = barbless_daemon::pipeline(&context.home)?;
        for session in sessions {
            match archive::import(&context.home, &pipeline, &session) {
                Ok(Some(bytes)) => say!("{session}: archived, {bytes} bytes"),
                Ok(None) => say!("{session}: it has no transcript, or a turn of it was forgotten"),
                Err(error) => {
                    output::remark(&format!("{session}: {error:#}"));
                    failed += 1;
                }
            }
        }
        ensure!(failed == 0, "{} could not be imported", output::counted(failed, "session"));
        Ok(())
    }
}
