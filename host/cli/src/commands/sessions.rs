//! `barbless sessions`.

use anyhow::{Result, bail};
use barbless_daemon::control::Control;
use barbless_daemon::sessions::{Activity, Detail, Entry, Found, Question, Session, Sessions, Status, Tokens};
use barbless_store::Store;
use jiff::Timestamp;

use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show this session's tree and timeline. The start of its id will do
    id: Option<String>,
    /// How many of the latest sessions, or of one session's latest events, to show
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    limit: u32,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        let question = Question { id: self.id, limit: self.limit };
        // The daemon knows folders that no transcript names. Whatever it cannot answer, the store can.
        let found = match Control::Sessions(question.clone()).send(&context.home) {
            Ok(Some(found)) => found,
            _ if Store::exists(context.home.path()) => Sessions::new(&context.home).answer(&question)?,
            _ if question.id.is_some() => Found::Candidates(Vec::new()),
            _ => Found::List(Vec::new()),
        };
        match found {
            Found::List(sessions) if context.json => output::json(&sessions),
            Found::List(sessions) => list(&sessions),
            Found::One(detail, timeline) if context.json => {
                let mut json = serde_json::to_value(detail)?;
                json["timeline"] = serde_json::to_value(timeline)?;
                output::json(&json)
            }
            Found::One(detail, timeline) => show(&detail, timeline),
            Found::Candidates(ids) if ids.is_empty() => bail!("no session has that id; `barbless sessions` lists them"),
            Found::Candidates(ids) => bail!("several sessions have ids that begin so, such as {}", ids.join(", ")),
        }
    }
}

fn state(status: Status) -> &'static str {
    match status.state {
        _ if status.needs_permission => "waiting for permission",
        Activity::Working => "working",
        Activity::Waiting => "waiting",
        Activity::Completed => "completed",
        Activity::Unknown => "unknown",
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds} s ago"),
        seconds @ ..3600 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

fn list(sessions: &[Session]) -> Result<()> {
    if sessions.is_empty() {
        say!("No agent has sent an event yet. `barbless setup` connects them.");
        return Ok(());
    }
    let row = |session: &Session| {
        vec![
            session.id.clone(),
            session.agent.clone(),
            state(session.status).into(),
            or_dash(session.project.as_ref()),
            or_dash(session.branch.as_ref()),
            or_dash(session.tokens.map(|tokens| tokens.total)),
            ago(session.last_received_at),
        ]
    };
    output::table(&["SESSION", "AGENT", "STATE", "PROJECT", "BRANCH", "TOKENS", "LAST EVENT"], sessions.iter().map(row))
}

fn show(Detail { session, tree }: &Detail, timeline: Vec<Entry>) -> Result<()> {
    let line = |label: &str, value: &str| output::line(&format!("{label:<9}{}", output::one_line(value)));
    line("Session", &format!("{} ({}), {}", session.id, session.agent, state(session.status)))?;
    line("Folder", &or_dash(session.folder.as_ref()))?;
    line("Branch", &or_dash(session.branch.as_ref()))?;
    let buckets = |Tokens { input, output, cache_read, cache_write, total }| {
        format!("{total}: {input} in, {output} out, {cache_read} read from the cache, {cache_write} written to it")
    };
    line("Tokens", &session.tokens.map_or_else(|| "no transcript was found".into(), buckets))?;

    if !tree.is_empty() {
        say!("");
        let rows = tree.iter().map(|subagent| {
            let orphan = if subagent.parent.is_none() { " (parent unknown)" } else { "" };
            let name = format!("{}{}{orphan}", "  ".repeat(subagent.depth.min(20)), subagent.id);
            vec![
                name,
                or_dash(subagent.kind.as_ref()),
                state(subagent.status).into(),
                subagent.tokens.total.to_string(),
            ]
        });
        output::table(&["SUBAGENT", "TYPE", "STATE", "TOKENS"], rows)?;
    }
    say!("\nThe latest {} of {} events:", timeline.len(), session.events);
    let rows = timeline.into_iter().map(|entry| {
        vec![
            output::local_time(entry.received_at),
            entry.event,
            or_dash(entry.subagent),
            or_dash(entry.tool),
            or_dash(entry.decision),
            or_dash(entry.microseconds.map(|time| format!("{:.2} ms", time as f64 / 1000.0))),
            or_dash(entry.state.map(|after| state(after.into()))),
        ]
    });
    output::table(&["RECEIVED", "EVENT", "SUBAGENT", "TOOL", "DECISION", "TOOK", "THEN"], rows)
}
