//! One POST through `wasi:http`.

use barbless_sdk::Result;
use http::Uri;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

/// The most that a blocking write takes.
const CHUNK: usize = 4096;

pub struct Answer {
    pub status: u16,
    pub retry_after: Option<String>,
}

pub fn json(url: &Uri, body: &[u8]) -> Result<Answer> {
    let headers = [
        ("content-type", "application/json".to_owned()),
        ("content-length", body.len().to_string()),
        ("user-agent", "barbless".to_owned()),
    ];
    let request = OutgoingRequest::new(Fields::from_list(&headers.map(|(name, value)| (name.into(), value.into())))?);
    let scheme = if url.scheme_str() == Some("http") { Scheme::Http } else { Scheme::Https };
    request
        .set_method(&Method::Post)
        .and(request.set_scheme(Some(&scheme)))
        .and(request.set_authority(url.authority().map(|authority| authority.as_str())))
        .and(request.set_path_with_query(url.path_and_query().map(|path| path.as_str())))
        .map_err(|()| "the URL is not valid")?;

    let outgoing = request.body().map_err(|()| "the request has no body")?;
    let pending = outgoing_handler::handle(request, None).map_err(explain)?;
    let stream = outgoing.write().map_err(|()| "the body cannot be written")?;
    // A write fails when the request has failed, and the response then says why.
    let written = body.chunks(CHUNK).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
    drop(stream);
    if written.is_ok() {
        OutgoingBody::finish(outgoing, None).map_err(explain)?;
    }

    pending.subscribe().block();
    let response = pending.get().and_then(|response| response.ok()).ok_or("there is no response")?.map_err(explain)?;
    let retry_after = response.headers().get("retry-after").pop().and_then(|value| String::from_utf8(value).ok());
    Ok(Answer { status: response.status(), retry_after })
}

fn explain(error: ErrorCode) -> String {
    match error {
        ErrorCode::InternalError(Some(cause)) => cause,
        other => other.to_string(),
    }
}
