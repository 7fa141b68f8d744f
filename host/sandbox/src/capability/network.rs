//! The one guarded HTTP client, and `wasi:http` on top of it. Errors name a host, never a path: that may be a credential.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use serde_json::json;
use url::{Host, Url};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::Access;
use super::address::is_public;
use crate::bindings::web;
use crate::instance::State;

const MAX_BODY_BYTES: usize = 8 << 20;
/// Requests in one call. Each may hold a socket and two bodies.
const MAX_REQUESTS: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// A host and port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    host: Host,
    port: u16,
}

impl Destination {
    /// Reads `host` (port 443), `host:port`, or an HTTP URL.
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
        Self::of(&url.map_err(|error| format!("the address is not a host or a URL ({error})"))?)
    }

    fn of(url: &Url) -> Result<Self, String> {
        match (url.scheme(), url.host(), url.port_or_known_default()) {
            ("http" | "https", Some(host), Some(port)) => Ok(Self { host: host.to_owned(), port }),
            _ => Err("the address does not begin with http:// or https://".into()),
        }
    }

    /// The addresses that granting this destination grants by name: an IP address itself, or loopback for `localhost`.
    fn named_addresses(&self) -> Vec<IpAddr> {
        match &self.host {
            Host::Ipv4(ip) => vec![(*ip).into()],
            Host::Ipv6(ip) => vec![(*ip).into()],
            Host::Domain(name) if name == "localhost" => {
                vec![[127, 0, 0, 1].into(), [0, 0, 0, 0, 0, 0, 0, 1u16].into()]
            }
            Host::Domain(_) => Vec::new(),
        }
    }

    /// Whether it names this machine or a private network outright.
    pub fn is_local(&self) -> bool {
        self.named_addresses().into_iter().any(|address| !is_public(address))
    }

    async fn resolve(&self) -> Result<Vec<SocketAddr>, String> {
        let named: Vec<_> = self.named_addresses().into_iter().map(|ip| SocketAddr::new(ip, self.port)).collect();
        if !named.is_empty() {
            return Ok(named);
        }
        let found = tokio::net::lookup_host((self.host.to_string(), self.port)).await;
        Ok(found.map_err(|_| format!("{} cannot be resolved", self.host))?.collect())
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            443 => write!(formatter, "{}", self.host),
            port => write!(formatter, "{}:{port}", self.host),
        }
    }
}

/// Sends one request. The name is resolved once, and the connection goes to an address that was checked: a public
/// one, or one that `permit` accepts. No proxy is used. A redirect is returned as it is, so that following it is
/// another request, checked again.
pub async fn fetch(
    request: http::Request<Bytes>,
    permit: impl Fn(SocketAddr) -> bool,
) -> Result<http::Response<Bytes>, String> {
    let request = reqwest::Request::try_from(request).map_err(|_| "the request's address is not a URL")?;
    let destination = Destination::of(request.url())?;
    let (addresses, refused): (Vec<_>, Vec<_>) =
        destination.resolve().await?.into_iter().partition(|address| is_public(address.ip()) || permit(*address));
    if addresses.is_empty() {
        let address = refused.first().map(|address| address.to_string()).unwrap_or_default();
        return Err(format!("{destination} is the private or local address {address}, which was not granted"));
    }

    let failed = |error: &(dyn std::error::Error + 'static)| {
        let cause = std::iter::successors(Some(error), |error| error.source()).last();
        format!("the request to {destination} failed: {}", cause.unwrap_or(error))
    };
    #[expect(deprecated, reason = "the other provider needs a far longer C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client =
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(TIME_LIMIT);
    if request.url().scheme() == "http" {
        // Spares reading the system's certificates, and works where it has none.
        client = client.tls_certs_only([]);
    }
    let client = client.resolve_to_addrs(&destination.host.to_string(), &addresses).build();
    let sent = client.map_err(|error| failed(&error))?.execute(request).await;
    let (head, body) = http::Response::from(sent.map_err(|error| failed(&error.without_url()))?).into_parts();
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|error| failed(&*error))?;
    Ok(http::Response::from_parts(head, body.to_bytes()))
}

/// An instance's `wasi:http`.
pub(crate) struct Network {
    access: Access,
    requests: usize,
}

impl Network {
    pub(crate) fn new(access: Access) -> Self {
        Self { access, requests: 0 }
    }

    /// Counts a request, and gives what sending it takes.
    fn admit(&mut self) -> Result<Access, Error> {
        self.requests += 1;
        if self.requests > MAX_REQUESTS {
            self.access.transcript.note(&format!("denied: more than {MAX_REQUESTS} requests in one call"));
            return Err(Error::HttpRequestDenied);
        }
        Ok(self.access.clone())
    }
}

fn whole(bytes: Bytes) -> WasiBody {
    Full::new(bytes).map_err(|never| match never {}).boxed_unsync()
}

impl web::Host for State {
    async fn send(
        &mut self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Result<web::Response, String> {
        // The client frames the message itself, as it does for `wasi:http`.
        let frames = |name: &str| {
            ["connection", "content-length", "transfer-encoding", "upgrade"]
                .iter()
                .any(|it| name.eq_ignore_ascii_case(it))
        };
        let request = http::Request::builder().method(method.as_str()).uri(url);
        let headers = headers.into_iter().filter(|(name, _)| !frames(name));
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        let request = request.body(whole(body.into())).map_err(|error| format!("the request is wrong: {error}"))?;
        let sent = async { send(&self.network.admit()?, request).await };
        let (head, body) = sent
            .await
            .map_err(|error| match error {
                Error::InternalError(Some(cause)) => cause,
                Error::HttpRequestDenied => "not granted: this request".to_owned(),
                other => other.to_string(),
            })?
            .into_parts();
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
        Ok(web::Response { status: head.status.as_u16(), headers, body: body.into() })
    }
}

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Network {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Done), Error>> + Send> {
        let access = self.admit();
        Box::new(async move {
            let response = send(&access?, request).await?;
            Ok((response.map(whole), Box::new(async { Ok(()) }) as Done))
        })
    }
}

async fn send(access: &Access, request: http::Request<WasiBody>) -> Result<http::Response<Bytes>, Error> {
    let Access { grant, services, transcript } = access;
    let destination = Destination::parse(&request.uri().to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
    let is_granted = |entry: &String| {
        let entry = entry.strip_prefix("secret:").map_or_else(|| Ok(entry.clone()), |name| access.secret(name));
        entry.and_then(|entry| Destination::parse(&entry)).is_ok_and(|granted| granted == destination)
    };
    if !grant.may.hosts.iter().any(is_granted) {
        transcript.deny(&format!("calling {destination}"), json!({ "hosts": [destination.to_string()] }));
        return Err(Error::HttpRequestDenied);
    }

    let (mut head, body) = request.into_parts();
    head.headers.remove(http::header::HOST);
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|_| Error::HttpRequestBodySize(None))?;
    let closed_port = if grant.for_project { services.gateway_port() } else { None };
    let granted = [destination.named_addresses(), grant.addresses.clone()].concat();
    let permit = |address: SocketAddr| granted.contains(&address.ip()) && Some(address.port()) != closed_port;
    fetch(http::Request::from_parts(head, body.to_bytes()), permit).await.map_err(|cause| {
        transcript.note(&cause);
        Error::InternalError(Some(cause))
    })
}
