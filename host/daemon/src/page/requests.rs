//! Everything that the page can ask for. Each request hands over to the operation that the command line uses too.

use std::path::PathBuf;

use anyhow::{Error, Result};
use barbless_pipeline::{Candidate, Change, Run, Sample, Target};
use barbless_store::{Capture, Store, Switch};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{hooks, receipts};
use crate::Gateway;
use crate::desk::{Caller, Desk};
use crate::sessions::{Mark, Order, Sessions};

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub(super) enum Request {
    Overview,
    Preview { target: Target, change: Change },
    Change { target: Target, change: Change },
    Written { target: Target, id: String },
    Reference { target: Target },
    Try { target: Target, change: Change, sample: Sample, folder: Option<PathBuf> },
    Proposal { id: String },
    AllowProposal { id: String, digest: String },
    RejectProposal { id: String },
    Review { project: PathBuf },
    AllowProject { project: PathBuf, digest: String },
    Log { seen: u64 },
    Explain { run: Box<Run> },
    Days { limit: u8 },
    Sessions { after: Option<Mark>, limit: u8 },
    Session { id: String },
    Timeline { id: String, after: Option<i64>, limit: u8 },
    Receipts { before: Option<u64>, limit: u8 },
    Custody,
    Verify,
    Capture { switch: Switch, on: bool },
    Doctor,
}

impl Request {
    pub(super) async fn answer(self, gateway: &Gateway) -> Result<Value> {
        let pipeline = &gateway.pipeline;
        let desk = Desk { pipeline: pipeline.clone(), remote: None, caller: Caller::Owner, folder: "/".into() };
        let proposal = |id: &str| pipeline.proposal(id).map_err(Error::msg);
        Ok(match self {
            Self::Overview => hooks::overview(gateway, &desk).await,
            Self::Preview { target, change } => hooks::preview(pipeline, &target, &change).await,
            Self::Change { target, change } => {
                json!(pipeline.change(&target, &change, None).await.map_err(Error::msg)?)
            }
            Self::Written { target, id } => pipeline.written(&target, &id).await.map_err(Error::msg)?,
            Self::Reference { target } => json!({
                "actions": pipeline.actions(&target).await,
                "events": barbless_pipeline::event_powers(),
                "templates": barbless_pipeline::templates(),
                "schema": barbless_pipeline::schema(),
            }),
            Self::Try { target, change, sample, folder } => {
                let desk = Desk { folder: folder.or_else(std::env::home_dir).unwrap_or_default(), ..desk };
                json!(desk.try_out(Candidate::Draft(target, change), sample, None).await?)
            }
            Self::Proposal { id } => hooks::proposal(pipeline, &proposal(&id)?).await,
            Self::AllowProposal { id, digest } => json!(desk.allow(&proposal(&id)?, digest).await?),
            Self::RejectProposal { id } => json!(pipeline.close_proposal(&id).map_err(Error::msg)?),
            Self::Review { project } => json!(pipeline.review(&project).await.map_err(Error::msg)?),
            Self::AllowProject { project, digest } => {
                let review = pipeline.review(&project).await.map_err(Error::msg)?;
                anyhow::ensure!(
                    review.digest == digest,
                    "nothing was allowed: the hooks changed since they were shown"
                );
                json!(pipeline.allow(&review).await.map_err(Error::msg)?)
            }
            Self::Log { seen } => {
                let (runs, count) = pipeline.log_after(seen);
                json!({ "runs": runs, "count": count })
            }
            Self::Explain { run } => json!(pipeline.explain(&run).await.map_err(Error::msg)?),
            Self::Days { limit } => {
                let today = jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).date();
                json!({ "today": today, "days": read(gateway, move |all| all.days(limit.into())).await? })
            }
            Self::Sessions { after, limit } => read(gateway, move |all| all.list(after.as_ref(), limit.into())).await?,
            Self::Session { id } => read(gateway, move |all| all.detail(&id)).await?,
            Self::Timeline { id, after, limit } => {
                read(gateway, move |all| Ok(all.timeline(&id, Order::Newest, after, limit.into())?.unwrap_or_default()))
                    .await?
            }
            Self::Receipts { before, limit } => {
                stored(gateway, move |store| store.latest_receipts(before, limit.into())).await?
            }
            Self::Custody => {
                let home = gateway.home.clone();
                stored(gateway, move |store| receipts::custody(store, &Capture::read(home.path()))).await?
            }
            Self::Verify => stored(gateway, Store::verify).await?,
            Self::Capture { switch, on } => stored(gateway, move |store| store.set_capture(switch, on)).await?,
            Self::Doctor => {
                let folder = gateway.page.folders.lock().last().cloned().unwrap_or(desk.folder);
                json!(crate::doctor::examine(&gateway.home, pipeline.clone(), &folder).await?)
            }
        })
    }
}

async fn stored<T: Serialize + Send + 'static>(
    gateway: &Gateway,
    job: impl FnOnce(&Store) -> barbless_store::Result<T> + Send + 'static,
) -> Result<Value> {
    read(gateway, move |sessions| sessions.stored(job)).await
}

async fn read<T: Serialize + Send + 'static>(
    gateway: &Gateway,
    read: impl FnOnce(&Sessions) -> barbless_store::Result<T> + Send + 'static,
) -> Result<Value> {
    Ok(json!(gateway.read(read).await.map_err(Error::msg)?))
}
