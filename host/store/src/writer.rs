//! The one thread that writes. All jobs that arrive while it is busy share its next transaction.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use crate::{Custody, Result, Store};

const MAX_BATCH: usize = 512;

/// How a job ended, with the cause in words if it failed.
pub type Written<T> = std::result::Result<T, String>;

/// Does its work, unless there is no transaction to do it in, and gives what is left to do after the commit.
type Job = Box<dyn FnOnce(Written<&Writing>) -> Done + Send>;
type Done = Box<dyn FnOnce(&Written<()>)>;

/// What a job works with: the store, within a transaction.
pub struct Writing {
    /// The writer's own store.
    pub store: Store,
    custody: OnceCell<Custody>,
}

impl Writing {
    /// The custody key, opened when a job first needs it.
    pub fn custody(&self) -> Result<&Custody> {
        if let Some(custody) = self.custody.get() {
            return Ok(custody);
        }
        let custody = self.store.custody()?;
        Ok(self.custody.get_or_init(|| custody))
    }

    fn execute(&self, statement: &str) -> Result<()> {
        self.store.connection.prepare_cached(statement)?.execute([])?;
        Ok(())
    }

    /// Does all of `job` or none of it, whatever becomes of the others in the transaction.
    fn attempt<T>(&self, job: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        // After some errors, such as a full disk, SQLite has rolled the whole transaction back.
        if self.store.connection.is_autocommit() {
            return Err(crate::Error::Invalid("an earlier write to the store failed".into()));
        }
        self.execute("SAVEPOINT job")?;
        let result = job(self);
        let undone = if result.is_err() { self.execute("ROLLBACK TO job") } else { Ok(()) };
        let released = undone.and_then(|()| self.execute("RELEASE job"));
        result.and_then(|value| released.map(|()| value))
    }
}

/// Writes to a home's store in the background. Dropping it waits for what it was given.
pub struct Writer {
    queue: Option<Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    /// Starts the thread. A store that cannot be opened fails each job, and is tried again for the next.
    pub fn start(home: PathBuf) -> std::io::Result<Self> {
        let (queue, jobs) = mpsc::channel::<Job>();
        let open = move || Store::open(&home).map(|store| Writing { store, custody: OnceCell::new() });
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || {
            let mut opened = open().ok();
            while let Ok(first) = jobs.recv() {
                let writing = opened.take().map_or_else(&open, Ok);
                let begun = writing.and_then(|writing| writing.execute("BEGIN IMMEDIATE").map(|()| writing));
                let begun = begun.map_err(|error| error.to_string());
                let batch = std::iter::once(first).chain(jobs.try_iter().take(MAX_BATCH));
                let waiting: Vec<_> = batch.map(|job| job(begun.as_ref().map_err(String::clone))).collect();
                let committed = begun.and_then(|writing| {
                    writing.execute("COMMIT").map_err(|error| error.to_string())?;
                    opened = Some(writing);
                    Ok(())
                });
                waiting.into_iter().for_each(|done| done(&committed));
            }
        })?;
        Ok(Self { queue: Some(queue), thread: Some(thread) })
    }

    /// Has the thread do `job`, all of it or none, and call `done` once that is committed or has failed.
    pub fn submit<T: 'static>(
        &self,
        job: impl FnOnce(&Writing) -> Result<T> + Send + 'static,
        done: impl FnOnce(Written<T>) + Send + 'static,
    ) {
        let job: Job = Box::new(move |writing| {
            let result = writing.and_then(|writing| writing.attempt(job).map_err(|error| error.to_string()));
            Box::new(move |committed| done(result.and_then(|value| committed.clone().map(|()| value))))
        });
        if let Some(queue) = &self.queue
            && let Err(mpsc::SendError(job)) = queue.send(job)
        {
            job(Err("the store's writer has stopped".into()))(&Ok(()));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.queue = None;
        self.thread.take().map(JoinHandle::join);
    }
}
