//! The owner's page: its files, which are in the binary, and the one route that its scripts call.

mod access;
mod hooks;
mod receipts;
mod requests;

use std::sync::Arc;

pub(crate) use access::Access;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use crate::Gateway;
use crate::channel::Peer;

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files!(
    "index.html" "icon.svg" "theme.css" "layout.css" "parts.css"
    "main.js" "api.js" "dom.js" "format.js" "widgets.js" "describe.js"
    "waiting.js" "hooks.js" "editor.js" "form.js" "field.js" "draft.js" "trial.js" "log.js"
    "sessions.js" "session.js" "charts.js" "receipts.js"
);

/// Only our own files load, and no string can become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

pub(crate) fn router(gateway: Arc<Gateway>) -> Router {
    Router::new()
        .route("/ui/", get(async || file(Path("index.html".to_owned())).await))
        .route("/ui/{name}", get(file))
        .route("/ui/enter", post(enter))
        .route("/ui/api", post(api))
        .route_layer(middleware::from_fn_with_state(gateway.clone(), fence))
        .with_state(gateway)
}

/// Only files are fetched with GET. All else is a POST, on which browsers always name the origin.
async fn fence(gateway: State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let names_origin = request.method() == Method::GET || request.headers().contains_key(header::ORIGIN);
    let is_ours = names_origin && gateway.access.check_site(request.headers()).is_ok();
    let mut response = match is_ours {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "Open this page with `barbless ui`.").into_response(),
    };
    let fixed = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(fixed);
    response
}

async fn file(Path(name): Path<String>) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/html",
    };
    ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text).into_response()
}

async fn enter(gateway: State<Arc<Gateway>>, Json(code): Json<String>) -> Response {
    match gateway.page.enter(&code) {
        Some((cookie, key)) => ([(header::SET_COOKIE, cookie)], Json(key)).into_response(),
        None => StatusCode::UNAUTHORIZED.into_response(),
    }
}

async fn api(gateway: State<Arc<Gateway>>, request: Request) -> Response {
    if !gateway.page.admits(request.headers()) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    Peer::recognise(request.extensions());
    let answer = match <Json<requests::Request> as axum::extract::FromRequest<()>>::from_request(request, &()).await {
        Ok(Json(request)) => request.answer(&gateway).await,
        Err(rejection) => return rejection.into_response(),
    };
    Json(answer.map_or_else(|error| json!({ "error": format!("{error:#}") }), |value| json!({ "value": value })))
        .into_response()
}
