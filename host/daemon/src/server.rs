//! Accepts connections, and gives each its own state.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::{AbortHandle, JoinHandle};
use tower_service::Service;

use crate::channel::Peer;
use crate::{Gateway, descriptors};

/// How long a connection may stay silent between requests.
const IDLE_LIMIT: Duration = Duration::from_secs(10);
/// How long a connection has to show a credential, while others wait for its place.
const STRANGER_LIMIT: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct Server {
    accepting: JoinHandle<()>,
    /// Each open connection holds a receiver.
    open: watch::Sender<()>,
}

impl Server {
    pub(crate) fn start(listener: std::net::TcpListener, router: Router, gateway: Arc<Gateway>) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let (listener, (open, held)) = (TcpListener::from_std(listener)?, watch::channel(()));
        let accepting = tokio::spawn(async move {
            let mut room = Room::new(descriptors::connection_limit());
            loop {
                let seat = room.free_seat().await;
                let Ok((stream, _)) = listener.accept().await else {
                    // Out of descriptors, most likely.
                    tokio::time::sleep(PAUSE).await;
                    continue;
                };
                let (peer, gateway) = (Arc::new(Peer::default()), gateway.clone());
                let (seated, conversation) =
                    (Arc::downgrade(&peer), converse(stream, peer, router.clone(), held.clone()));
                let task = tokio::spawn(async move {
                    conversation.await;
                    drop(seat);
                    gateway.enter_soon();
                    gateway.pipeline.sandbox().settle().await;
                    gateway.settle().await;
                });
                room.strangers.push_back((seated, Instant::now(), task.abort_handle()));
            }
        });
        Ok(Self { accepting, open })
    }

    /// Accepts no more, and waits at most for `limit` until the open connections are done.
    pub(crate) async fn stop(self, limit: Duration) {
        self.accepting.abort();
        let _ = tokio::time::timeout(limit, self.open.closed()).await;
    }
}

/// Bounds the open connections, so that they leave descriptors for hooks, and idle ones keep no client out.
struct Room {
    seats: Arc<Semaphore>,
    /// The connections that may not have shown a credential, oldest first.
    strangers: VecDeque<(Weak<Peer>, Instant, AbortHandle)>,
}

impl Room {
    fn new(seats: usize) -> Self {
        Self { seats: Arc::new(Semaphore::new(seats)), strangers: VecDeque::new() }
    }

    /// Waits for a seat. With none free, strangers lose theirs.
    async fn free_seat(&mut self) -> OwnedSemaphorePermit {
        let is_stranger = |peer: &Weak<Peer>| peer.upgrade().is_some_and(|peer| !peer.is_known());
        while self.strangers.pop_front_if(|(peer, ..)| !is_stranger(peer)).is_some() {}
        loop {
            if let Ok(seat) = self.seats.clone().try_acquire_owned() {
                return seat;
            }
            while let Some((peer, _, task)) =
                self.strangers.pop_front_if(|(_, came, _)| came.elapsed() > STRANGER_LIMIT)
            {
                if is_stranger(&peer) {
                    task.abort();
                }
            }
            if let Ok(Ok(seat)) = tokio::time::timeout(PAUSE, self.seats.clone().acquire_owned()).await {
                return seat;
            }
        }
    }
}

async fn converse(stream: TcpStream, peer: Arc<Peer>, router: Router, _open: watch::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let service = hyper::service::service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer.clone());
        router.clone().call(request)
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_LIMIT).auto_date_header(false);
    // A client that breaks off knows that it did.
    let _ = http.serve_connection(TokioIo::new(stream), service).await;
}

/// Resolves when the daemon is told to stop. The handlers are in place when this returns.
#[cfg(unix)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
