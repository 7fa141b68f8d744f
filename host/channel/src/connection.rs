//! The client's end: blocking HTTP/1.1 on one connection, to a daemon that has proved itself.

use std::fmt::Write as _;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::signing::{Bytes32, RequestFacts, Signer, decode, digest, now, same};
use crate::{Code, Endpoint, Failure, Home, Token, header, os, random, route};

/// How long the daemon may stay silent. It answers [`crate::Answer::Pending`] well within this while hooks run.
pub const ROUND_TRIP_LIMIT: Duration = Duration::from_secs(5);

const MAX_HEAD_BYTES: usize = 8 << 10;
const MAX_REPLY_BYTES: usize = 128 << 20;

/// A connection to the home's daemon.
pub struct Connection {
    socket: Socket,
    signer: Signer,
    challenge: Bytes32,
    outdated: bool,
}

impl Connection {
    /// Connects to the home's daemon and has it prove itself. None if no daemon runs.
    pub fn to(home: &Home) -> Result<Option<Self>, Failure> {
        Endpoint::read(home)?.map_or(Ok(None), |endpoint| Self::at(home, &endpoint))
    }

    /// The same, to the daemon at `endpoint`.
    pub fn at(home: &Home, endpoint: &Endpoint) -> Result<Option<Self>, Failure> {
        let Some(mut socket) = Socket::open(endpoint)? else { return Ok(None) };
        let mut nonce = random();
        let greeted = socket.hello(&nonce);
        // While the daemon answers, the key is derived, and the HTTP parser finds out what the processor can do.
        let signer = Signer::new(&Token::read(home)?, endpoint.address);
        let _ =
            std::hint::black_box(httparse::Response::new(&mut [httparse::EMPTY_HEADER]).parse(b"HTTP/1.1 200\na: b"));
        let mut reply = greeted.and_then(|()| socket.receive(MAX_HEAD_BYTES))?;
        if reply.status == 429 {
            socket = Socket::open(endpoint)?.ok_or_else(|| Code::GatewayUnreachable.because("the daemon went away"))?;
            nonce = signer.mark(random());
            socket.hello(&nonce)?;
            reply = socket.receive(MAX_HEAD_BYTES)?;
        }
        match (reply.status, reply.challenge, reply.signature) {
            (200, Some(challenge), Some(proof)) if same(&signer.proof(&nonce, &challenge), &proof) => {
                Ok(Some(Self { socket, signer, challenge, outdated: reply.outdated }))
            }
            (429, ..) => Err(Code::HelloRateLimited.because("the listener turned two hellos away")),
            _ => Err(not_the_daemon()),
        }
    }

    /// Whether the daemon is of an earlier version than this program.
    pub fn is_outdated(&self) -> bool {
        self.outdated
    }

    /// Sends a signed request, and reads the JSON of its signed reply.
    pub fn post<T: DeserializeOwned>(&mut self, path: &str, body: &[u8]) -> Result<T, Failure> {
        let (time, challenge) = (now(), self.challenge);
        let facts = RequestFacts { method: "POST", path, digest: digest(body), time, nonce: random(), challenge };
        let signature = self.signer.request(&facts);
        self.socket.send(path, &facts.headers(&signature), body)?;
        let reply = self.socket.receive(MAX_REPLY_BYTES)?;

        let expected = self.signer.reply(&signature, reply.status, &reply.body);
        let signed = reply.signature.is_some_and(|signature| same(&signature, &expected));
        // An unsigned body could say anything, so it is never shown.
        let cause = || if signed { String::from_utf8_lossy(&reply.body) } else { "the daemon gave no reason".into() };
        match reply.status {
            401 => Err(Code::AuthRefused.because("the daemon refused the request's signature")),
            400..500 => Err(Code::RequestRejected(reply.status).because(cause())),
            500.. => Err(Code::GatewayError(reply.status).because(cause())),
            _ if !signed => Err(Code::ServerProofFailed.because("the reply is not signed by the daemon")),
            status => serde_json::from_slice(&reply.body)
                .map_err(|_| Code::GatewayError(status).because("the daemon is of another version")),
        }
    }
}

fn not_the_daemon() -> Failure {
    Code::ServerProofFailed.because("what listens on the daemon's port did not prove that it is the daemon")
}

fn broken(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Code::Timeout.because("the daemon does not answer"),
        _ => Code::GatewayUnreachable.because(format_args!("the connection to the daemon broke ({error})")),
    }
}

struct Received {
    status: u16,
    challenge: Option<Bytes32>,
    signature: Option<Bytes32>,
    outdated: bool,
    body: Vec<u8>,
}

/// A connection whose other end belongs to this user.
struct Socket {
    stream: TcpStream,
    address: SocketAddr,
}

impl Socket {
    /// None if nothing listens: the daemon died, and its process id lives on as a zombie's or another program's.
    fn open(endpoint: &Endpoint) -> Result<Option<Self>, Failure> {
        let stream = match os::connect(endpoint.address, ROUND_TRIP_LIMIT) {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => return Ok(None),
            connected => connected.map_err(broken)?,
        };
        os::check_peer(&stream, endpoint)?;
        Ok(Some(Self { stream, address: endpoint.address }))
    }

    fn hello(&mut self, nonce: &Bytes32) -> Result<(), Failure> {
        self.send(route::HELLO, &[(header::NONCE, hex::encode(nonce))], &[])
    }

    fn send(&mut self, path: &str, headers: &[(&str, String)], body: &[u8]) -> Result<(), Failure> {
        let mut head = format!("POST {path} HTTP/1.1\r\nhost: {}\r\ncontent-length: {}\r\n", self.address, body.len());
        for (name, value) in headers {
            let _ = write!(head, "{name}: {value}\r\n");
        }
        // One write, so that the daemon is woken once.
        self.stream.write_all(&[head.as_bytes(), b"\r\n", body].concat()).map_err(broken)
    }

    fn receive(&mut self, max_body: usize) -> Result<Received, Failure> {
        let mut buffer = Vec::new();
        let mut chunk = [0; 2048];
        #[cfg(unix)]
        os::spin_until_readable(&self.stream);
        while buffer.len() < MAX_HEAD_BYTES {
            match self.stream.read(&mut chunk) {
                Ok(0) if buffer.is_empty() => return Err(broken(io::ErrorKind::UnexpectedEof.into())),
                Ok(0) => break,
                Ok(count) => buffer.extend_from_slice(&chunk[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(broken(error)),
            }
            let mut headers = [httparse::EMPTY_HEADER; 16];
            let mut head = httparse::Response::new(&mut headers);
            let httparse::Status::Complete(head_length) = head.parse(&buffer).map_err(|_| not_the_daemon())? else {
                continue;
            };
            let find = |name| head.headers.iter().find(|found| found.name.eq_ignore_ascii_case(name)).map(|h| h.value);
            let length = find("content-length").map_or(Some(0), |value| str::from_utf8(value).ok()?.parse().ok());
            let length: usize = length.filter(|length| *length <= max_body).ok_or_else(not_the_daemon)?;
            let mut body = buffer[head_length..].to_vec();
            let received = body.len().min(length);
            body.resize(length, 0);
            self.stream.read_exact(&mut body[received..]).map_err(broken)?;
            let (challenge, signature) = (decode(find(header::CHALLENGE)), decode(find(header::SIGNATURE)));
            let outdated = find(header::VERSION).is_some_and(crate::upgrade::is_older);
            return Ok(Received { status: head.code.unwrap_or_default(), challenge, signature, outdated, body });
        }
        Err(not_the_daemon())
    }
}
