//! Fetches the pages that a prompt links to, through the guarded client, and describes them by their digests.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::{Request, Response, header};
use barbless_channel::{Endpoint, Links, MAX_LINKS};
use barbless_sandbox::{Destination, fetch};
use barbless_store::{Arrival, Item, Kind, Omission, Omitted, Settings, Written};
use futures_util::future::join_all;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};
use url::Url;

use crate::Gateway;

/// How long a prompt waits for its pages, which are fetched side by side.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;

/// What became of one URL.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Page {
    /// The URL, less its fragment.
    url: String,
    /// The digest of the body that is kept.
    sha256: Option<String>,
    /// Its length.
    bytes: Option<usize>,
    /// Why nothing is kept.
    pub error: Option<String>,
}

/// What became of the URLs of one text.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Frozen {
    /// Each URL that was tried.
    pub pages: Vec<Page>,
    /// How many held a credential, and were not tried.
    pub refused: u32,
}

impl Frozen {
    /// What the agent is told. It holds no word that a server chose.
    pub(crate) fn manifest(&self) -> Option<String> {
        let line = |page: &Page| match (&page.sha256, page.bytes) {
            (Some(digest), Some(bytes)) => format!("\n- {} sha256:{digest} ({bytes} bytes)", page.url),
            _ => format!("\n- {} could not be fetched", page.url),
        };
        let lines: String = self.pages.iter().map(line).collect();
        (!lines.is_empty())
            .then(|| format!("barbless froze the pages that this prompt links to, as they are now:{lines}"))
    }

    /// What the user is told of the URLs that are not kept.
    pub(super) fn refusal(&self) -> Option<String> {
        let failed = self.pages.iter().filter_map(|page| Some(format!("{}: {}", page.url, page.error.as_ref()?)));
        let refused = (self.refused > 0).then(|| format!("{} with a credential in the URL", self.refused));
        let causes: Vec<_> = refused.into_iter().chain(failed).collect();
        (!causes.is_empty()).then(|| format!("Pages that were not frozen: {}.", causes.join("; ")))
    }
}

impl Gateway {
    /// Fetches `links` for `source`, an agent or the API, and gives the pages to keep.
    pub(super) async fn freeze(&self, source: &str, links: Links, settings: &Settings) -> (Frozen, Vec<Item>) {
        // Only the daemon knows the owner's named secrets.
        let (secret, urls): (Vec<_>, Vec<_>) =
            links.urls.into_iter().take(MAX_LINKS).partition(|url| self.bears_credential(url));
        let refused = links.refused.saturating_add(secret.len() as u32);
        if refused > 0 {
            let (reason, source, time) = (Omission::RefusedUrl, source.to_owned(), Timestamp::now());
            self.queue(Arrival::Omitted(Omitted { reason, source, project: None, count: refused, time }));
        }
        let bodies =
            join_all(urls.iter().map(|url| tokio::time::timeout(TIME_LIMIT, self.follow(url, settings)))).await;
        let (mut pages, mut kept) = (Vec::new(), Vec::new());
        for (url, body) in urls.into_iter().zip(bodies) {
            let body = body.unwrap_or_else(|_| Err(format!("it took over {} seconds", TIME_LIMIT.as_secs())));
            let (sha256, bytes) =
                body.as_ref().ok().map(|body| (hex::encode(Sha256::digest(body)), body.len())).unzip();
            kept.extend(body.as_ref().ok().map(|body| Item {
                kind: Kind::Page,
                source: url.clone(),
                body: body.to_vec(),
            }));
            pages.push(Page { url, sha256, bytes, error: body.err() });
        }
        (Frozen { pages, refused }, kept)
    }

    /// Fetches and keeps pages that belong to no turn.
    pub(crate) async fn freeze_and_keep(&self, links: Links, settings: &Settings) -> Written<Frozen> {
        let (frozen, pages) = self.freeze("api", links, settings).await;
        for page in pages {
            self.enter(Arrival::Item(Timestamp::now(), page)).await?;
        }
        Ok(frozen)
    }

    fn bears_credential(&self, url: &str) -> bool {
        Links::of(url).refused > 0 || self.pipeline.mask(url) != url
    }

    async fn follow(&self, url: &str, settings: &Settings) -> Result<Bytes, String> {
        let mut url = Url::parse(url).map_err(|error| format!("it is not a URL ({error})"))?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.get(&url, settings).await?;
            let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
            match location.filter(|_| response.status().is_redirection()) {
                Some(location) => url = url.join(location).map_err(|_| "it redirects to what is not a URL")?,
                None if response.status().is_success() => return Ok(response.into_body()),
                None => return Err(format!("the server answered {}", response.status().as_u16())),
            }
            if !url.username().is_empty() || url.password().is_some() {
                return Err("it redirects to a URL with a user name".into());
            }
        }
        Err(format!("it redirects more than {MAX_REDIRECTS} times"))
    }

    async fn get(&self, url: &Url, settings: &Settings) -> Result<Response<Bytes>, String> {
        let destination = Destination::parse(url.as_str())?;
        let is_named = |host: &String| Destination::parse(host).is_ok_and(|named| named == destination);
        let is_granted = settings.freeze_private_hosts.iter().any(is_named);
        let own_port = Endpoint::read(&self.capture.home).ok().flatten().map(|endpoint| endpoint.address.port());
        let request =
            Request::get(url.as_str()).header(header::USER_AGENT, concat!("barbless/", env!("CARGO_PKG_VERSION")));
        let request = request.body(Bytes::new()).map_err(|_| "it is not a URL")?;
        fetch(request, |address| is_granted && Some(address.port()) != own_port).await
    }
}
