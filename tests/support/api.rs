//! A client of a world's HTTP API.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use super::World;
use super::server::Message;

#[derive(Clone)]
pub struct Api {
    pub host: String,
    pub token: String,
}

/// One message of the stream.
#[derive(Debug, Default)]
pub struct Frame {
    pub id: Option<i64>,
    pub event: String,
    pub data: Value,
}

pub struct Stream {
    socket: BufReader<TcpStream>,
    unread: String,
}

impl World {
    /// The API of its daemon, which is started if need be.
    pub fn api(&self) -> Api {
        let port = self.start().endpoint().unwrap()["port"].clone();
        let token = std::fs::read_to_string(self.home.join("gateway.token")).unwrap();
        Api { host: format!("127.0.0.1:{port}"), token }
    }
}

impl Message {
    #[track_caller]
    pub fn has_status(self, status: u16) -> Self {
        assert_eq!(self.target(), status.to_string(), "{}", String::from_utf8_lossy(&self.raw));
        self
    }

    /// Asserts the status, and `text` in the error.
    #[track_caller]
    #[allow(clippy::wrong_self_convention, reason = "an assertion, chained like the others")]
    pub fn is_error(self, status: u16, text: &str) -> Self {
        let response = self.has_status(status);
        assert!(response.json()["error"].as_str().unwrap().contains(text), "{text:?}: {}", response.json());
        response
    }
}

impl Api {
    pub fn connect(&self) -> BufReader<TcpStream> {
        let socket = TcpStream::connect(&self.host).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(55))).unwrap();
        socket.set_nodelay(true).unwrap();
        BufReader::new(socket)
    }

    /// Sends exactly these header lines. `line` is a method and a path.
    pub fn raw(&self, line: &str, headers: &str, body: &str) -> Message {
        let mut socket = self.connect();
        let request = format!("{line} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{body}", body.len());
        socket.get_mut().write_all(request.as_bytes()).unwrap();
        Message::read(&mut socket).expect("a response")
    }

    /// The header lines that let a request in.
    pub fn credentials(&self) -> String {
        format!("host: {}\r\nauthorization: Bearer {}\r\n", self.host, self.token)
    }

    pub fn request(&self, line: &str, headers: &str, body: &str) -> Message {
        self.raw(line, &(self.credentials() + headers), body)
    }

    pub fn get(&self, path: &str) -> Message {
        self.request(&format!("GET {path}"), "", "")
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        self.get(path).has_status(200).json()
    }

    pub fn post(&self, path: &str, body: &Value) -> Message {
        self.request(&format!("POST {path}"), "", &body.to_string())
    }

    /// Delivers an event, and says whether it was stored.
    #[track_caller]
    pub fn deliver(&self, headers: &str, event: &Value) -> bool {
        let response = self.request("POST /api/hooks/event", headers, &event.to_string());
        response.has_status(202).json()["stored"].as_bool().unwrap()
    }

    /// One field of each event of a session.
    #[track_caller]
    pub fn timeline(&self, session: &str, field: &str) -> Value {
        let events = self.json(&format!("/api/sessions/{session}/events?limit=1000"));
        events.as_array().unwrap().iter().map(|event| event[field].clone()).collect()
    }

    pub fn stream(&self, headers: &str) -> Stream {
        let mut socket = self.connect();
        let request = format!("GET /api/stream HTTP/1.1\r\n{}{headers}\r\n", self.credentials());
        socket.get_mut().write_all(request.as_bytes()).unwrap();
        let head = Message::read(&mut socket).unwrap().has_status(200);
        assert_eq!(head.headers["content-type"], "text/event-stream");
        Stream { socket, unread: String::new() }
    }
}

impl Iterator for Stream {
    type Item = Frame;

    /// The next message that has data.
    fn next(&mut self) -> Option<Frame> {
        loop {
            while !self.unread.contains("\n\n") {
                let mut size = String::new();
                self.socket.read_line(&mut size).expect("the stream goes on");
                let size = u64::from_str_radix(size.trim(), 16).ok().filter(|size| *size > 0)?;
                self.socket.by_ref().take(size).read_to_string(&mut self.unread).unwrap();
                self.socket.read_exact(&mut [0; 2]).unwrap();
            }
            let block: String = self.unread.drain(..self.unread.find("\n\n").unwrap() + 2).collect();
            let field = |name: &str| block.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            if let Some(data) = field("data:") {
                let (id, event) = (field("id:").map(|id| id.parse().unwrap()), field("event:").unwrap().to_owned());
                return Some(Frame { id, event, data: serde_json::from_str(data).unwrap() });
            }
        }
    }
}

/// Writes many large events of no session straight into the store, as sending them would take long.
pub fn add_events(world: &World, count: i64) {
    let statements = format!(
        "BEGIN IMMEDIATE;
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO events SELECT NULL, unixepoch() * 1000000, NULL, NULL FROM n;
         INSERT INTO timeline (serial, agent, source, event, native_event, trimmed_bytes)
         SELECT serial, 'a', 'api', hex(zeroblob(100)), hex(zeroblob(100)), 0 FROM events ORDER BY serial DESC LIMIT {count};
         COMMIT"
    );
    rusqlite::Connection::open(world.home.join("store.db")).unwrap().execute_batch(&statements).unwrap();
}
