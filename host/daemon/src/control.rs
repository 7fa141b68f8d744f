//! What the command line asks of the running daemon, since only that holds it: both ends.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use barbless_channel::{Connection, Home, route};
use barbless_pipeline::{Candidate, Change, Pipeline, Sample, Target, Trial};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::sessions::Question;
use crate::{Gateway, Outside};

/// A request to the daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Control {
    /// The latest runs of hooks.
    Log,
    /// The hooks of every session.
    SessionHooks,
    /// What a change would do.
    Preview(Target, Change),
    /// Makes a change; with a preview's digest, only as that showed it.
    Change(Target, Change, Option<String>),
    /// Tries hooks in a folder along with a session's own, with no effect outside the sandbox.
    Try(PathBuf, String, Candidate, Sample),
    /// Tells the owner of the proposal with this id, made in this session and folder.
    Announce(String, Option<String>, PathBuf),
    /// A one-use link to the page, which will show this folder's project.
    PageLink(PathBuf),
    /// A command that the judge stopped.
    Once {
        /// Its id.
        id: String,
        /// Whether to let it through the next time.
        allow: bool,
    },
    /// The sessions, or one of them.
    Sessions(Question),
    /// Takes an event from `launch` or `emit`.
    Emit(Box<Outside>),
    /// Stores the events that are queued.
    Flush,
    /// Reads again which collector the owner has named.
    OtlpChanged,
}

impl Control {
    /// The daemon's answer, or none if no daemon runs.
    pub fn send<T: DeserializeOwned>(&self, home: &Home) -> Result<Option<T>> {
        let Some(mut connection) = Connection::to(home)? else { return Ok(None) };
        let answer: Result<T, String> = connection.post(route::CONTROL, &serde_json::to_vec(self)?)?;
        answer.map(Some).map_err(|cause| anyhow!(cause))
    }

    /// The answer to a request that needs the pipeline alone.
    pub(crate) async fn answer(self, pipeline: &Arc<Pipeline>) -> Result<Value, String> {
        Ok(match self {
            Self::Log => json!(pipeline.log()),
            Self::Once { id, allow } => json!(pipeline.stopped(&id, allow)?),
            Self::SessionHooks => json!(pipeline.session_hooks()),
            Self::Preview(target, change) => {
                json!(pipeline.preview(&target, &change).await.map_err(|problem| problem.message)?)
            }
            Self::Change(target, change, shown) => json!(pipeline.change(&target, &change, shown.as_deref()).await?),
            Self::Try(folder, session, candidate, sample) => {
                let session = Some(session);
                let trial = Trial { folder: &folder, session, candidate, sample, recorded: None, effects: false };
                json!(pipeline.try_out(trial).await?)
            }
            Self::Announce(id, session, folder) => {
                pipeline.announce(&pipeline.proposal(&id)?, session.as_deref(), &folder);
                Value::Null
            }
            _ => return Err("only the daemon can answer that".into()),
        })
    }
}

pub(crate) async fn serve(gateway: &Gateway, body: &[u8]) -> Result<Value, String> {
    match serde_json::from_slice(body).map_err(|_| "the daemon is of another version; restart it")? {
        Control::PageLink(folder) => Ok(json!(gateway.page.link(gateway.pipeline.project_root(&folder)))),
        Control::Sessions(question) => Ok(json!(gateway.read(move |sessions| sessions.answer(&question)).await?)),
        Control::Emit(event) => gateway.emit(*event).await.map(|()| Value::Null),
        Control::Flush => {
            gateway.flush().await;
            Ok(Value::Null)
        }
        Control::OtlpChanged => {
            gateway.otlp_changed.notify_one();
            Ok(Value::Null)
        }
        other => other.answer(&gateway.pipeline).await,
    }
}
