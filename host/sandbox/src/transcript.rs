//! What one call printed. Past a limit the rest is dropped, and the guest goes on.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};

const MAX_BYTES: usize = 16 << 10;
/// Room beyond that for the host's own lines, so that a flood cannot hide what was denied.
const NOTE_BYTES: usize = 4 << 10;

#[derive(Clone, Default)]
pub(crate) struct Transcript(Arc<Mutex<Vec<u8>>>);

impl Transcript {
    fn append(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        let Some(room) = MAX_BYTES.checked_sub(kept.len()) else { return };
        kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room {
            kept.extend_from_slice(b"\n[barbless] the rest was dropped\n");
        }
    }

    /// Adds a line of the host's own.
    pub(crate) fn note(&self, line: &str) {
        let (line, mut kept) = (format!("[barbless] {line:.1000}\n"), self.0.lock());
        if kept.len() + line.len() <= MAX_BYTES + NOTE_BYTES && !kept.ends_with(line.as_bytes()) {
            kept.extend_from_slice(line.as_bytes());
        }
    }

    /// Notes a call that was not granted, with the `needs` that would permit it, and gives the guest's error.
    pub(crate) fn deny(&self, what: &str, need: serde_json::Value) -> String {
        self.note(&format!(
            "denied: {what}. To permit it, the manifest's \"needs\" and any \"grant\" must hold {need}"
        ));
        format!("not granted: {what}")
    }

    pub(crate) fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.0.lock())).into_owned()
    }
}

impl IsTerminal for Transcript {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Transcript {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn wasmtime_wasi::p2::OutputStream> {
        Box::new(self.clone())
    }
}

#[wasmtime_wasi::async_trait]
impl wasmtime_wasi::p2::Pollable for Transcript {
    async fn ready(&mut self) {}
}

impl wasmtime_wasi::p2::OutputStream for Transcript {
    fn write(&mut self, bytes: bytes::Bytes) -> wasmtime_wasi::p2::StreamResult<()> {
        self.append(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> wasmtime_wasi::p2::StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> wasmtime_wasi::p2::StreamResult<usize> {
        Ok(64 << 10)
    }
}

impl AsyncWrite for Transcript {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.append(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
