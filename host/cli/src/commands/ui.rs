//! `barbless ui`.

use anyhow::{Context as _, Result, ensure};
use barbless_channel::write_private;
use barbless_daemon::control::Control;
use serde_json::json;

use crate::context::{Context, folder};
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only print the link
    #[arg(long)]
    print: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("ui")?;
        let home = context.created_home()?;
        ensure!(!home.is_off(), "you stopped the daemon, which serves the page; run `barbless daemon start` first");
        super::daemon::start(home, None)?;
        let link: String = Control::PageLink(folder(None)?).send(home)?.context("the daemon stopped at once")?;
        if context.json {
            return output::json(&json!({ "link": link }));
        }
        say!("{link}");
        if !self.print {
            // Other users can read a command line, so the browser is given a private file that leads to the link.
            let file = home.join("open-page.html");
            let page = format!("<!doctype html><title>barbless</title><meta http-equiv=refresh content=\"0;{link}\">");
            write_private(&file, page.as_bytes()).with_context(|| format!("cannot write {}", file.display()))?;
            let lead = if open::that_detached(&file).is_ok() { "If no page opens, paste" } else { "Paste" };
            output::remark(&format!("{lead} this link into a browser. It works once, within five minutes."));
        }
        Ok(())
    }
}
