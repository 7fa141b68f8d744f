//! The HTTP API for scripts. Every route needs the token, and each is described where it is added.

mod access;
mod events;
mod openapi;
mod pages;
mod registry;
mod sessions;
mod stream;

use std::sync::Arc;

use axum::body::to_bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, middleware};
use barbless_agents::{MAX_EVENT_BYTES, read_payload};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::access::Access;
use self::openapi::Api;
use crate::Gateway;

pub(crate) fn router(gateway: Arc<Gateway>) -> Router {
    let mut api = Api::default();
    events::add(&mut api);
    pages::add(&mut api);
    registry::add(&mut api);
    sessions::add(&mut api);
    stream::add(&mut api);
    let routes = api.finish().method_not_allowed_fallback(async || {
        Problem(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method".into())
    });
    let no_route = async || Problem(StatusCode::NOT_FOUND, "there is no such route; see /api/openapi.json".into());
    let routes = routes.route("/api/{*rest}", axum::routing::any(no_route));
    routes.layer(middleware::from_fn_with_state(gateway.clone(), access::check)).with_state(gateway)
}

/// Why a request failed. It never quotes a header or a body.
pub(crate) struct Problem(pub StatusCode, pub String);

/// What any status from 400 on comes with.
#[derive(Serialize, JsonSchema)]
struct Error {
    /// The cause.
    error: String,
}

impl Problem {
    pub(crate) fn bad(cause: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, cause.to_string())
    }
}

/// The store failed.
impl From<String> for Problem {
    fn from(cause: String) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

impl From<barbless_store::Error> for Problem {
    fn from(error: barbless_store::Error) -> Self {
        error.to_string().into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(Error { error: self.1 })).into_response()
    }
}

/// A request's query.
pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Problem> {
        axum::extract::Query::try_from_uri(&head.uri).map(|query| Self(query.0)).map_err(Problem::bad)
    }
}

/// A request's body, which begins as a JSON object does, whatever its content type says.
pub(crate) struct Body(pub String);

impl<S: Sync> FromRequest<S> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let too_large =
            || Problem(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", MAX_EVENT_BYTES >> 20));
        let stated = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        if stated.is_some_and(|length: usize| length > MAX_EVENT_BYTES) {
            return Err(too_large());
        }
        let bytes = to_bytes(request.into_body(), MAX_EVENT_BYTES).await.map_err(|_| too_large())?;
        read_payload(&bytes[..]).map(Self).map_err(|_| Problem::bad("the body is not a JSON object"))
    }
}

impl Body {
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_json::from_str(&self.0).map_err(|error| {
            let cause = error.to_string();
            // A message that a type or a value is wrong would quote the value.
            let cause = match cause.split_once(", expected ").filter(|_| cause.starts_with("invalid ")) {
                Some((_, expected)) => format!("expected {expected}"),
                None => cause,
            };
            Problem::bad(format!("the body cannot be read: {cause}"))
        })
    }
}

/// How many items a page holds, checked.
fn limit(given: Option<u32>) -> Result<u32, Problem> {
    Some(given.unwrap_or(100)).filter(|limit| (1..=1000).contains(limit)).ok_or(Problem::bad("`limit` is 1 to 1000"))
}

/// The first `limit` of `items`. If there are more, `next` gives the query that leads on from the last of those.
fn page<T: Serialize>(mut items: Vec<T>, limit: u32, next: impl FnOnce(&T) -> String) -> Response {
    let more = items.len() > limit as usize;
    items.truncate(limit as usize);
    let link = items.last().filter(|_| more).map(|last| format!("<{}&limit={limit}>; rel=\"next\"", next(last)));
    (link.map(|link| [("link", link)]), Json(items)).into_response()
}
