//! GET through `wasi:http`, following redirects as an HTTP library would.

use barbless_sdk::Result;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, OutgoingRequest, Scheme};

pub fn get(url: &str) -> Result<String> {
    let (authority, path) = url.trim_start_matches("http://").split_once('/').ok_or("the URL has no path")?;
    let request = OutgoingRequest::new(Fields::new());
    let set = [
        request.set_scheme(Some(&Scheme::Http)),
        request.set_authority(Some(authority)),
        request.set_path_with_query(Some(&format!("/{path}"))),
    ];
    assert_eq!(set, [Ok(()); 3], "{url}");
    let pending = outgoing_handler::handle(request, None)?;
    pending.subscribe().block();
    let response = pending.get().and_then(|response| response.ok()).ok_or("there is no response")??;
    match response.headers().get("location").pop() {
        Some(next) => get(&String::from_utf8(next)?),
        None => Ok(response.status().to_string()),
    }
}
