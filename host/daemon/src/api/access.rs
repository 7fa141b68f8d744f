//! Who may use the API: whoever has the token, and is not a page of another origin.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use barbless_channel::Token;

use super::Problem;
use crate::Gateway;
use crate::channel::Peer;

pub(crate) struct Access {
    token: Token,
    /// What a client may call the daemon. Any other name is somebody else's, pointed at loopback.
    hosts: [String; 2],
}

/// A header that is there exactly once.
pub(super) fn single<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a [u8]> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none()).map(HeaderValue::as_bytes)
}

impl Access {
    pub(crate) fn new(token: Token, address: SocketAddr) -> Self {
        Self { token, hosts: [address.to_string(), format!("localhost:{}", address.port())] }
    }

    /// Refuses a foreign `Host` or `Origin`.
    pub(crate) fn check_site(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let is_own = |host: &[u8]| self.hosts.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(host));
        let foreign =
            |name: &str| Err(Problem(StatusCode::FORBIDDEN, format!("the {name} header is not this daemon's")));
        if !single(headers, HOST.as_str()).is_some_and(is_own) {
            return foreign("Host");
        }
        let mut origins = headers.get_all(ORIGIN).iter();
        if !origins.all(|origin| origin.as_bytes().strip_prefix(b"http://").is_some_and(is_own)) {
            return foreign("Origin");
        }
        Ok(())
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = single(headers, AUTHORIZATION.as_str()).and_then(|value| value.split_at_checked("Bearer ".len()));
        given
            .is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case(b"Bearer ") && self.token.is(token.trim_ascii()))
    }
}

pub(super) async fn check(gateway: State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    if let Err(problem) = gateway.access.check_site(request.headers()) {
        return problem.into_response();
    }
    if !gateway.access.has_token(request.headers()) {
        let cause = "send the text of the home's gateway.token as `Authorization: Bearer TOKEN`";
        return ([(WWW_AUTHENTICATE, "Bearer")], Problem(StatusCode::UNAUTHORIZED, cause.into())).into_response();
    }
    Peer::recognise(request.extensions());
    ([(CACHE_CONTROL, "no-store")], next.run(request).await).into_response()
}
