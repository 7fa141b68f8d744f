//! `barbless otlp`.

use anyhow::{Error, Result, ensure};
use barbless_daemon::control::Control;
use barbless_daemon::otlp::{MAX_WAITING, Target};
use barbless_pipeline::Secrets;
use serde_json::json;

use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send each new event's identifiers and decision to a collector
    On {
        /// Its OTLP/HTTP address, such as http://localhost:4318
        url: String,
        /// A header whose value is the named secret. May be repeated
        #[arg(long = "header", value_name = "HEADER=SECRET", value_parser = pair)]
        headers: Vec<(String, String)>,
    },
    /// Send no more
    Off,
    /// Say where events go, and how many were sent, wait or were dropped
    Status,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (header, secret) = text.split_once('=').ok_or("write a header's name, `=`, and a secret's name")?;
    Ok((header.to_owned(), secret.to_owned()))
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let home = &context.home;
        let tell_daemon = || Control::OtlpChanged.send::<()>(home).map(drop);
        match self {
            Self::On { url, headers } => {
                owner::require("otlp on")?;
                let mut target = Target::new(&url, headers)?;
                let secrets = Secrets::new(home.path(), barbless_daemon::keeper(home)).names().map_err(Error::msg)?;
                for (header, secret) in &target.headers {
                    ensure!(
                        secrets.contains(secret),
                        "what follows `{header}=` is not the name of one of `barbless secrets list`"
                    );
                }
                say!("Each new event will be sent to {}:", target.url);
                say!("its name, time, session, agent, tool and decision, and this host's name; no text or path.");
                owner::confirm(context, "Turn the export on?")?;
                // What the daemon has queued is from before.
                Control::Flush.send::<()>(home)?;
                let last = context.store()?.last_event()?;
                target.since = Target::read(home).ok().flatten().map_or(last, |before| before.since);
                target.write(home)?;
                tell_daemon()?;
                say!("The export is on.");
            }
            Self::Off => {
                owner::require("otlp off")?;
                Target::remove(home)?;
                tell_daemon()?;
                say!("The export is off.");
            }
            Self::Status => return status(context),
        }
        Ok(())
    }
}

fn status(context: &Context) -> Result<()> {
    let Some(target) = Target::read(&context.home)? else {
        if context.json {
            return output::json(&json!({ "on": false }));
        }
        say!("The export is off. `barbless otlp on URL` turns it on.");
        return Ok(());
    };
    let store = context.store()?;
    let exported = store.exported()?;
    let behind = (store.last_event()? - exported.after.max(target.since)).max(0);
    let (sent, waiting, problem) = (exported.sent, behind.min(MAX_WAITING), exported.problem);
    let dropped = exported.dropped + (behind - waiting) as u64;
    if context.json {
        return output::json(&json!({
            "on": true, "url": target.url, "sent": sent, "waiting": waiting, "dropped": dropped, "problem": problem
        }));
    }
    say!("Events go to {}: {sent} sent, {waiting} waiting, {dropped} dropped.", target.url);
    problem.map_or(Ok(()), |problem| Ok(output::line(&format!("The latest request failed: {problem}."))?))
}
