//! A tool's whole output as an action reads it: piece by piece, masked.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use barbless_output::{Output, Pieces};
use barbless_sandbox::ToolOutput;
use parking_lot::Mutex;

use crate::mask::Masks;
use crate::secrets::Known;

/// How many secrets are remembered, so that they can be put back. Later ones stay masked.
const MAX_SECRETS: usize = 10_000;
/// After a first piece this large, the next ones are read and masked while the action works.
const LONG: usize = 64 << 10;

type Piece = Result<Vec<u8>, String>;

pub(super) struct Masked {
    output: Output,
    secrets: Arc<Known>,
    masks: Arc<Mutex<Masks>>,
    progress: Mutex<Progress>,
    /// Whether `keep` only pretends, in a trial that may leave nothing behind.
    dry: bool,
}

enum Progress {
    Unread,
    Reading(Box<dyn FnMut() -> Piece + Send>),
    Ahead(Receiver<Piece>),
}

impl Masked {
    pub(super) fn new(output: Output, secrets: Arc<Known>, masks: Masks, dry: bool) -> Arc<Self> {
        Arc::new(Self { output, secrets, masks: Arc::new(masks.into()), progress: Progress::Unread.into(), dry })
    }

    /// The masks that it began with, and those that it has made.
    pub(super) fn masks(&self) -> Masks {
        self.masks.lock().clone()
    }

    fn reader(&self, mut pieces: Pieces) -> impl FnMut() -> Piece + Send + use<> {
        let (secrets, masks) = (self.secrets.clone(), self.masks.clone());
        move || {
            let piece = pieces.read().map_err(unreadable)?;
            let (text, mut masks) = (String::from_utf8_lossy(&piece), masks.lock());
            Ok(match masks.len() {
                ..MAX_SECRETS => masks.text(&secrets.masker, &text),
                _ => Masks::blank(&secrets.masker, &text),
            }
            .into_bytes())
        }
    }
}

fn unreadable(error: std::io::Error) -> String {
    format!("the output cannot be read: {error}")
}

impl ToolOutput for Masked {
    fn read(&self) -> Piece {
        let mut progress = self.progress.lock();
        match &mut *progress {
            Progress::Reading(next) => next(),
            Progress::Ahead(pieces) => pieces.recv().map_err(|_| "the output's reader has stopped")?,
            Progress::Unread => {
                let mut next = self.reader(self.output.pieces().map_err(unreadable)?);
                let first = next()?;
                *progress = if first.len() < LONG {
                    Progress::Reading(Box::new(next))
                } else {
                    let (sender, pieces) = sync_channel(4);
                    // It ends with the call, when the receiver goes.
                    std::thread::Builder::new()
                        .spawn(move || while sender.send(next()).is_ok() {})
                        .map_err(unreadable)?;
                    Progress::Ahead(pieces)
                };
                Ok(first)
            }
        }
    }

    fn keep(&self) -> Result<String, String> {
        if self.dry {
            return Ok("(a file that a trial does not write)".into());
        }
        let path = self.output.keep().map_err(|error| format!("the whole output cannot be kept: {error}"))?;
        path.to_str().map(str::to_owned).ok_or_else(|| "the temporary folder's name is not UTF-8".into())
    }
}
