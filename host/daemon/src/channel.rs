//! The channel's routes: the hello, and the signed requests that may follow it.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Extensions, HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use barbless_agents::{MAX_EVENT_BYTES, Reply};
use barbless_channel::{Answer, Handshake, Rejection, header, route};
use parking_lot::Mutex;
use serde::Serialize;

use crate::{Gateway, control, events};

/// Room for an event whose invalid bytes were each replaced by three, and for its envelope.
const MAX_BODY_BYTES: usize = 3 * MAX_EVENT_BYTES + (64 << 10);
/// How soon a client hears that its event is still being served, which tells it that the daemon does not hang.
const PENDING_AFTER: Duration = Duration::from_secs(1);

type Serving = Pin<Box<dyn Future<Output = Answer<Reply>> + Send>>;

/// The state of one connection.
#[derive(Default)]
pub(crate) struct Peer {
    handshake: Mutex<Handshake>,
    /// Its event, between two waits. If the client goes away, that is dropped, and its hooks with it.
    serving: Mutex<Option<Serving>>,
    known: AtomicBool,
}

impl Peer {
    /// Notes that a request's connection has shown a credential.
    pub(crate) fn recognise(extensions: &Extensions) {
        extensions.get::<Arc<Self>>().inspect(|peer| peer.known.store(true, Ordering::Relaxed));
    }

    pub(crate) fn is_known(&self) -> bool {
        self.known.load(Ordering::Relaxed)
    }
}

pub(crate) fn router(gateway: Arc<Gateway>) -> Router {
    Router::new()
        .route(route::HELLO, post(hello))
        .route(route::EVENT, post(event))
        .route(route::WAIT, post(wait))
        .route(route::CONTROL, post(control))
        .with_state(gateway)
}

fn rejected(rejection: Rejection) -> Response {
    (StatusCode::from_u16(rejection.status()).unwrap_or(StatusCode::UNAUTHORIZED), rejection.to_string())
        .into_response()
}

async fn hello(gateway: State<Arc<Gateway>>, peer: Extension<Arc<Peer>>, headers: HeaderMap) -> Response {
    let nonce = headers.get(header::NONCE).map(|nonce| nonce.as_bytes());
    gateway.gate.hello(&mut peer.handshake.lock(), nonce).map_or_else(rejected, IntoResponse::into_response)
}

/// Admits a request, has `answer` answer its body, and signs that.
async fn signed<T: Serialize>(
    gateway: &Gateway,
    peer: &Peer,
    request: Request,
    answer: impl AsyncFnOnce(Bytes) -> T,
) -> Response {
    let (head, body) = request.into_parts();
    let find = |name: &str| head.headers.get(name).map(|value| value.as_bytes());
    let admitted = match gateway.gate.admit(&mut peer.handshake.lock(), head.method.as_str(), head.uri.path(), find) {
        Ok(admitted) => admitted,
        Err(rejection) => return rejected(rejection),
    };
    Peer::recognise(&head.extensions);
    let Ok(body) = to_bytes(body, MAX_BODY_BYTES).await else { return StatusCode::PAYLOAD_TOO_LARGE.into_response() };
    if let Err(rejection) = admitted.check_body(&body) {
        return rejected(rejection);
    }
    let (status, reply) = match serde_json::to_vec(&answer(body).await) {
        Ok(json) => (StatusCode::OK, json),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string().into_bytes()),
    };
    (status, [(header::SIGNATURE, gateway.gate.sign_reply(&admitted, status.as_u16(), &reply))], reply).into_response()
}

async fn event(gateway: State<Arc<Gateway>>, peer: Extension<Arc<Peer>>, request: Request) -> Response {
    let (shared, own) = (gateway.0.clone(), peer.0.clone());
    signed(&gateway, &peer, request, async move |body| advance(&own, Box::pin(events::serve(shared, body))).await).await
}

async fn wait(gateway: State<Arc<Gateway>>, peer: Extension<Arc<Peer>>, request: Request) -> Response {
    let own = peer.0.clone();
    signed(&gateway, &peer, request, async move |_| {
        let serving = own.serving.lock().take();
        match serving {
            Some(serving) => advance(&own, serving).await,
            None => Answer::Failed(barbless_channel::Code::RequestRejected(409).because("no event is being served")),
        }
    })
    .await
}

async fn advance(peer: &Peer, mut serving: Serving) -> Answer<Reply> {
    tokio::time::timeout(PENDING_AFTER, &mut serving).await.unwrap_or_else(|_| {
        *peer.serving.lock() = Some(serving);
        Answer::Pending
    })
}

async fn control(gateway: State<Arc<Gateway>>, peer: Extension<Arc<Peer>>, request: Request) -> Response {
    let shared = gateway.0.clone();
    signed(&gateway, &peer, request, async move |body| control::serve(&shared, &body).await).await
}
