//! `barbless doctor`.

use anyhow::{Context as _, Result, bail};
use barbless_daemon::doctor::{self, Finding, Level};
use barbless_install::Installation;

use crate::context::{Context, folder};
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Doctor {
    /// Also send one made-up turn through the real client. It runs your hooks and leaves a receipt
    #[arg(long)]
    synthetic: bool,
    /// Move the failure records aside
    #[arg(long)]
    ack: bool,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut extra = Vec::new();
        if self.ack {
            owner::require("doctor --ack")?;
            let count = context.home.failures().len();
            context.home.acknowledge_failures().context("cannot move the failure records aside")?;
            extra.push(Finding::ok("failures", format!("{count} moved aside")));
        }
        if self.synthetic {
            extra.push(doctor::synthetic(&Installation::of(&context.home)?, &folder(None)?));
        }
        conclude(&[examine(context)?, extra].concat(), context.json)
    }
}

pub fn examine(context: &Context) -> Result<Vec<Finding>> {
    context.with_pipeline(async |pipeline| doctor::examine(&context.home, pipeline, &folder(None)?).await)
}

pub fn describe(Finding { level, area, message, remedy }: &Finding) -> String {
    let remedy = remedy.as_ref().map(|remedy| format!("\n{:19}-> {}", "", output::one_line(remedy)));
    let level = format!("{level:?}").to_lowercase();
    format!("{level:<8} {area:<9} {}{}", output::one_line(message), remedy.unwrap_or_default())
}

/// Shows the findings, and fails if one is a problem.
pub fn conclude(findings: &[Finding], json: bool) -> Result<()> {
    let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
    if json {
        output::json(&serde_json::json!({ "ok": problems == 0, "findings": findings }))?;
    } else {
        findings.iter().try_for_each(|finding| output::line(&describe(finding)))?;
    }
    match problems {
        0 => Ok(()),
        1 => bail!("the doctor found 1 problem"),
        _ => bail!("the doctor found {problems} problems"),
    }
}
