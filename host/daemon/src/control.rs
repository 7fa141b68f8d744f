//! What the command line asks of the running daemon, since only that holds it: both ends.

use anyhow::{Result, anyhow};
use barbless_channel::{Connection, Home, route};
use barbless_pipeline::{Change, Pipeline, Target};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A request to the daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Control {
    /// The latest runs of hooks.
    Log,
    /// The hooks of every session.
    SessionHooks,
    /// What a change would do.
    Preview(Target, Change),
    /// Makes a change.
    Change(Target, Change),
}

impl Control {
    /// The daemon's answer, or none if no daemon runs.
    pub fn send<T: DeserializeOwned>(&self, home: &Home) -> Result<Option<T>> {
        let Some(mut connection) = Connection::to(home)? else { return Ok(None) };
        let answer: Result<T, String> = connection.post(route::CONTROL, &serde_json::to_vec(self)?)?;
        answer.map(Some).map_err(|cause| anyhow!(cause))
    }
}

pub(crate) async fn serve(pipeline: &Pipeline, body: &[u8]) -> Result<Value, String> {
    Ok(match serde_json::from_slice(body).map_err(|_| "the daemon is of another version; restart it")? {
        Control::Log => json!(pipeline.log()),
        Control::SessionHooks => json!(pipeline.session_hooks()),
        Control::Preview(target, change) => json!(pipeline.preview(&target, &change).await?),
        Control::Change(target, change) => json!(pipeline.change(&target, &change).await?),
    })
}
