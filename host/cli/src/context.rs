//! What every command is given.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use barbless_channel::Home;
use barbless_daemon::desk::Desk;
use barbless_pipeline::Pipeline;
use barbless_store::{Capture, Store};

pub struct Context {
    pub home: Home,
    pub json: bool,
    pub yes: bool,
}

impl Context {
    /// The home, created if need be.
    pub fn created_home(&self) -> Result<&Home> {
        self.home.create().with_context(|| format!("cannot create the home {}", self.home.path().display()))?;
        Ok(&self.home)
    }

    pub fn store(&self) -> Result<Store> {
        Ok(Store::open(self.created_home()?.path())?)
    }

    /// The store if there is one, with what waited for the key entered, and expired prompts closed.
    pub fn settled_store(&self) -> Result<Option<Store>> {
        let Some(store) = Store::exists(self.home.path()).then(|| self.store()).transpose()? else { return Ok(None) };
        let settled = store.settle(Capture::read(self.home.path()).settings.pending_ttl());
        if let Err(cause) = settled.and_then(|changed| if changed { store.anchor() } else { Ok(()) }) {
            crate::output::remark(&format!("Note: the latest turns have no receipts yet, as {cause}."));
        }
        Ok(Some(store))
    }

    /// Does `job` with a pipeline of this process's own, so that no daemon is needed.
    pub fn with_pipeline<T>(&self, job: impl AsyncFnOnce(Arc<Pipeline>) -> Result<T>) -> Result<T> {
        block_on(async { job(barbless_daemon::pipeline(&self.home)?).await })
    }

    /// Does `job` as whoever runs this command, in the folder that they named or else the working folder.
    pub fn at_desk<T>(&self, named: Option<PathBuf>, job: impl AsyncFnOnce(Desk) -> Result<T>) -> Result<T> {
        let (remote, caller, folder) = (Some(self.home.clone()), crate::owner::caller(), folder(named)?);
        self.with_pipeline(async |pipeline| job(Desk { pipeline, remote, caller, folder }).await)
    }
}

/// Does `job` on this thread.
pub fn block_on<T>(job: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = runtime.block_on(job);
    runtime.shutdown_background();
    done
}

/// The absolute path of a folder that the user named, or of the working folder.
pub fn folder(given: Option<PathBuf>) -> Result<PathBuf> {
    let folder = std::path::absolute(given.unwrap_or_else(|| ".".into())).context("cannot find the working folder")?;
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    Ok(folder)
}

/// A mistake in how a command was called, which exits with 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}
