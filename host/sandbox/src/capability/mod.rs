//! One module for each capability: its check against the grant, and the host's side of it.

mod address;
pub(crate) mod agent;
mod desktop;
pub(crate) mod environment;
pub(crate) mod files;
pub(crate) mod network;
pub(crate) mod output;
pub(crate) mod process;
mod secrets;
pub(crate) mod state;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use crate::Grant;
use crate::transcript::Transcript;

/// What capabilities draw on. The sandbox checks the grant before it asks for any of it.
pub trait Services: Send + Sync {
    /// The owner's named secrets.
    fn secrets(&self) -> Arc<BTreeMap<String, String>> {
        Arc::default()
    }

    /// The program and arguments that the owner registered under `name`.
    fn command(&self, name: &str) -> Result<Vec<String>, String> {
        Err(format!("no command is registered as {name:?}"))
    }

    /// The home, for processes that call `barbless`.
    fn home(&self) -> OsString {
        OsString::new()
    }

    /// The port of the home's daemon, if one runs.
    fn gateway_port(&self) -> Option<u16> {
        None
    }
}

pub(crate) struct NoServices;

impl Services for NoServices {}

/// What every capability of one instance works with.
#[derive(Clone)]
pub(crate) struct Access {
    pub grant: Arc<Grant>,
    pub services: Arc<dyn Services>,
    pub transcript: Transcript,
}
