//! The one thread that writes turns. All that arrive while it is busy share its next transaction.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use crate::{Custody, Result, Store, Turn};

const MAX_BATCH: usize = 512;

type Done = Box<dyn FnOnce(std::result::Result<(), String>) + Send>;

/// Writes to a home's store in the background. Dropping it waits for what it was given.
pub struct Writer {
    queue: Option<Sender<(Turn, Done)>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    /// Starts the thread. A store that cannot be opened fails each write, and is tried again for the next.
    pub fn start(home: PathBuf) -> std::io::Result<Self> {
        let (queue, jobs) = mpsc::channel::<(Turn, Done)>();
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || {
            let mut opened = open(&home).ok();
            while let Ok(first) = jobs.recv() {
                let (turns, waiting): (Vec<_>, Vec<_>) =
                    std::iter::once(first).chain(jobs.try_iter().take(MAX_BATCH)).unzip();
                let written = opened.take().map_or_else(|| open(&home), Ok).and_then(|(mut store, custody)| {
                    store.record(&custody, &turns)?;
                    opened = Some((store, custody));
                    Ok(())
                });
                let written = written.map_err(|error| error.to_string());
                waiting.into_iter().for_each(|done| done(written.clone()));
            }
        })?;
        Ok(Self { queue: Some(queue), thread: Some(thread) })
    }

    /// Records half a turn, and calls `done` once that is committed or has failed.
    pub fn record(&self, turn: Turn, done: impl FnOnce(std::result::Result<(), String>) + Send + 'static) {
        if let Some(queue) = &self.queue
            && let Err(mpsc::SendError((_, done))) = queue.send((turn, Box::new(done)))
        {
            done(Err("the store's writer has stopped".into()));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.queue = None;
        self.thread.take().map(JoinHandle::join);
    }
}

fn open(home: &Path) -> Result<(Store, Custody)> {
    let store = Store::open(home)?;
    let custody = store.custody()?;
    Ok((store, custody))
}

impl Store {
    /// Records halves of turns in one transaction.
    pub fn record(&mut self, custody: &Custody, turns: &[Turn]) -> Result<()> {
        let transaction = self.connection.transaction()?;
        turns.iter().try_for_each(|turn| turn.record(&transaction, custody))?;
        Ok(transaction.commit()?)
    }
}
