//! An HTTP server on a loopback port of its own, which keeps what it is sent.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Message {
    /// The request line or the status line.
    pub line: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    /// All of it, as it came.
    pub raw: Vec<u8>,
    pub time: Instant,
}

impl Message {
    /// Reads a request or a response whose body has a stated length.
    pub fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).ok().filter(|count| *count > 0)?;
        }
        let pairs = head.lines().skip(1).filter_map(|line| line.split_once(':'));
        let headers: HashMap<_, _> =
            pairs.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        let (line, raw) = (head.lines().next()?.to_owned(), [head.as_bytes(), &body].concat());
        Some(Self { line, headers, body, raw, time: Instant::now() })
    }

    /// A request's path, or a response's status.
    pub fn target(&self) -> &str {
        self.line.split(' ').nth(1).unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// A whole response. `headers` are lines, each with its CRLF.
pub fn response(status: u16, headers: &str, body: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Server {
    /// Answers each request with what `answer` gives for it and the number of requests before it.
    pub fn start(answer: impl Fn(&Message, usize) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        let converse = move |stream: TcpStream| {
            let mut stream = BufReader::new(stream);
            while let Some(request) = Message::read(&mut stream) {
                let before = {
                    let mut requests = requests.lock().unwrap();
                    requests.push(request.clone());
                    requests.len() - 1
                };
                let _ = stream.get_mut().write_all(&answer(&request, before));
            }
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let converse = converse.clone();
                thread::spawn(move || converse(stream));
            }
        });
        server
    }

    /// Answers everything with 200.
    pub fn accepting() -> Self {
        Self::start(|_, _| response(200, "", ""))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn requests(&self) -> Vec<Message> {
        self.requests.lock().unwrap().clone()
    }

    /// Its requests, once there are `count`.
    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<Message> {
        super::eventually("the server has its requests", || self.requests().len() >= count);
        self.requests()
    }
}
