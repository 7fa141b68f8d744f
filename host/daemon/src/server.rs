//! Accepts connections, and gives each its own state.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tower_service::Service;

use crate::Gateway;
use crate::channel::Peer;

/// How long a connection may stay silent between requests.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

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
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        let (conversation, gateway) = (converse(stream, router.clone(), held.clone()), gateway.clone());
                        tokio::spawn(async move {
                            conversation.await;
                            gateway.enter_soon();
                            gateway.pipeline.sandbox().settle().await;
                            gateway.settle().await;
                        });
                    }
                    // Out of descriptors, most likely. Idle connections will give some back.
                    Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
                }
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

async fn converse(stream: TcpStream, router: Router, _open: watch::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let peer = Arc::new(Peer::default());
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
