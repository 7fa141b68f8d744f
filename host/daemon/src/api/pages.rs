//! `POST /api/snapshot` and `POST /api/scaffold`: `capture freeze` for scripts.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use barbless_channel::Links;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::openapi::Api;
use super::{Body, Problem};
use crate::Gateway;
use crate::capture::freeze::{Frozen, Page};

const OFF: &str = "`freeze` is off; `barbless capture freeze on` turns it on";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Snapshot {
    /// An `http` or `https` URL.
    url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scaffold {
    /// Any text. Only its URLs are used, and it is not kept.
    prompt: String,
}

#[derive(Serialize, JsonSchema)]
struct Scaffolded {
    #[serde(flatten)]
    frozen: Frozen,
    /// The text that an agent would be given with this prompt.
    manifest: Option<String>,
}

pub(super) fn add(api: &mut Api) {
    api.post("/api/snapshot", snapshot)
        .about("Fetch one page, and keep it encrypted.")
        .body::<Snapshot>()
        .answers::<Page>(200, "It is kept.")
        .fails(409, OFF)
        .fails(502, "It could not or may not be fetched.");
    api.post("/api/scaffold", scaffold)
        .about("Fetch and keep up to five pages that a prompt links to.")
        .body::<Scaffold>()
        .answers::<Scaffolded>(200, "What became of each.")
        .fails(409, OFF);
}

async fn freeze(gateway: &Gateway, links: Links) -> Result<Frozen, Problem> {
    let capture = gateway.capture.current();
    if !capture.settings.freeze {
        return Err(Problem(StatusCode::CONFLICT, OFF.into()));
    }
    Ok(gateway.freeze_and_keep(links, &capture.settings).await?)
}

async fn snapshot(State(gateway): State<Arc<Gateway>>, body: Body) -> Result<Json<Page>, Problem> {
    let url =
        url::Url::parse(&body.parse::<Snapshot>()?.url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or(Problem::bad("`url` is not an http or https URL"))?;
    match freeze(&gateway, Links { urls: vec![url.into()], refused: 0 }).await?.pages.pop() {
        None => Err(Problem::bad("`url` holds a user name, a password or a credential")),
        Some(Page { error: Some(cause), .. }) => Err(Problem(StatusCode::BAD_GATEWAY, cause)),
        Some(page) => Ok(Json(page)),
    }
}

async fn scaffold(State(gateway): State<Arc<Gateway>>, body: Body) -> Result<Json<Scaffolded>, Problem> {
    let links = tokio::task::block_in_place(|| body.parse().map(|Scaffold { prompt }| Links::of(&prompt)))?;
    let frozen = freeze(&gateway, links).await?;
    Ok(Json(Scaffolded { manifest: frozen.manifest(), frozen }))
}
