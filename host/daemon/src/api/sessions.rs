//! The sessions, their timelines, and the totals for each day.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::openapi::Api;
use super::{Problem, Query, limit, page};
use crate::Gateway;
use crate::sessions::{Day, Detail, Entry, Mark, Order, Session};

const UNKNOWN: &str = "No session has this id.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SessionPage {
    /// How many to give: 1 to 1000, by default 100.
    limit: Option<u32>,
    /// Where to go on from, as the `Link` header of the page before gives it.
    after: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EventPage {
    /// How many to give: 1 to 1000, by default 100.
    limit: Option<u32>,
    /// The id of the event to go on from.
    after: Option<i64>,
    /// Which end comes first.
    #[serde(default)]
    order: Order,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Days {
    /// How many of the latest dates to give: 1 to 1000, by default 100.
    limit: Option<u32>,
}

pub(super) fn add(api: &mut Api) {
    api.get("/api/sessions", list)
        .about("List the sessions.")
        .query::<SessionPage>()
        .pages::<Session>("The one with the latest event comes first.");
    api.get("/api/sessions/{id}", detail)
        .about("Show a session with its tree of subagents.")
        .answers::<Detail>(200, "The session.")
        .fails(404, UNKNOWN);
    api.get("/api/sessions/{id}/events", timeline)
        .about("List a session's events.")
        .query::<EventPage>()
        .pages::<Entry>("Its timeline, which may be empty.")
        .fails(404, UNKNOWN);
    api.get("/api/days", days)
        .about("List the totals for each day.")
        .query::<Days>()
        .answers::<Vec<Day>>(200, "The dates that had events, oldest first.");
}

/// A session's id in a path. One that is not text is no session's.
type Id = Result<Path<String>, PathRejection>;

fn known<T>(found: Option<T>) -> Result<T, Problem> {
    found.ok_or_else(|| Problem(StatusCode::NOT_FOUND, "no session has this id".into()))
}

fn cursor((seen, id): Mark) -> String {
    format!("{}.{}", seen.as_microsecond(), hex::encode(id))
}

fn mark(cursor: &str) -> Option<Mark> {
    let (seen, id) = cursor.split_once('.')?;
    Some((Timestamp::from_microsecond(seen.parse().ok()?).ok()?, String::from_utf8(hex::decode(id).ok()?).ok()?))
}

async fn list(gateway: State<Arc<Gateway>>, Query(query): Query<SessionPage>) -> Result<Response, Problem> {
    let after = query.after.map(|after| mark(&after).ok_or(Problem::bad("`after` is not from a Link header")));
    let (after, limit) = (after.transpose()?, limit(query.limit)?);
    let sessions = gateway.read(move |sessions| sessions.list(after.as_ref(), limit + 1)).await?;
    Ok(page(sessions, limit, |last| format!("/api/sessions?after={}", cursor(last.mark()))))
}

async fn detail(gateway: State<Arc<Gateway>>, id: Id) -> Result<Json<Detail>, Problem> {
    let Path(id) = known(id.ok())?;
    known(gateway.read(move |sessions| sessions.detail(&id)).await?).map(Json)
}

async fn timeline(
    gateway: State<Arc<Gateway>>,
    uri: Uri,
    id: Id,
    Query(EventPage { limit: given, after, order }): Query<EventPage>,
) -> Result<Response, Problem> {
    let (Path(id), limit) = (known(id.ok())?, limit(given)?);
    let entries = known(gateway.read(move |sessions| sessions.timeline(&id, order, after, limit + 1)).await?)?;
    let order = if order == Order::Newest { "&order=newest" } else { "" };
    Ok(page(entries, limit, |last| format!("{}?after={}{order}", uri.path(), last.id)))
}

async fn days(gateway: State<Arc<Gateway>>, Query(query): Query<Days>) -> Result<Json<Vec<Day>>, Problem> {
    let limit = limit(query.limit)?;
    Ok(Json(gateway.read(move |sessions| sessions.days(limit)).await?))
}
