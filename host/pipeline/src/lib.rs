//! Decides which hooks an event runs, in what order, and what they add up to.
//!
//! `language` reads hook files, `sources` finds those in force, `run` takes an event through them, and `manage`
//! lists and changes them. The daemon and every command use the same [`Pipeline`].

mod language;
mod manage;
mod mask;
mod run;
mod secrets;
mod sources;
mod text;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use barbless_sandbox::Manifest;
use barbless_sandbox::{Sandbox, Services};
pub use language::document::{Problem, SYNTAX};
pub use language::hook::Scope;
pub use language::spec::schema;
pub use language::templates::{Template, templates};
pub use manage::change::{Change, Edited, Target};
pub use manage::explain::Passed;
pub use manage::listing::{Listed, Listing, Waiting};
pub use manage::proposals::Proposal;
pub use manage::reference::{EventPowers, event_powers};
pub use manage::review::{Review, diff};
pub use manage::trial::{Candidate, Sample, Trial, Tried};
pub use run::log::{Run, Step};
pub use run::rehearsal::Rehearsal;
pub use run::stopped::Stopped;
pub use run::{Mode, Outcome, Plan};
pub use secrets::Secrets;
pub use sources::bundle::read_limited;
pub use sources::place::Place;
pub use text::printable;

use crate::run::background::Background;
use crate::run::log::Log;
use crate::run::session::Sessions;
use crate::run::stopped::Stops;
use crate::sources::Sources;

/// What the pipeline needs of the store and the daemon.
pub trait Keeper: Send + Sync {
    /// Encrypts `plain` under the custody key, so that it opens only for the same `purpose`.
    fn seal(&self, purpose: &str, plain: &[u8]) -> Result<Vec<u8>, String>;

    /// Decrypts what [`Self::seal`] gave.
    fn unseal(&self, purpose: &str, sealed: &[u8]) -> Result<Vec<u8>, String>;

    /// The argv of a registered command.
    fn command(&self, name: &str) -> Result<Vec<String>, String>;

    /// The port of the home's daemon, if one runs.
    fn gateway_port(&self) -> Option<u16>;
}

/// The hooks of one home, and all that running them remembers.
pub struct Pipeline {
    home: PathBuf,
    /// The home as the user named it, perhaps through a link.
    named_home: PathBuf,
    host: String,
    user_home: PathBuf,
    sandbox: Sandbox,
    keeper: Arc<dyn Keeper>,
    secrets: Secrets,
    sources: Sources,
    sessions: Sessions,
    background: Background,
    log: Log,
    stops: Stops,
}

impl Pipeline {
    /// The pipeline of the home at `home`. It reads nothing until it is asked for something.
    pub fn new(home: PathBuf, keeper: Arc<dyn Keeper>) -> Result<Arc<Self>, String> {
        let named_home = home.clone();
        let home = home.canonicalize().unwrap_or(home);
        Ok(Arc::new(Self {
            host: host_name(),
            user_home: user_home(&named_home),
            sandbox: Sandbox::new(home.join("cache"))?,
            secrets: Secrets::new(&home, keeper.clone()),
            sources: Sources::default(),
            sessions: Sessions::default(),
            background: Background::default(),
            log: Log::default(),
            stops: Stops::default(),
            named_home,
            keeper,
            home,
        }))
    }

    /// The sandbox in which its hooks run.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The latest runs, oldest first.
    pub fn log(&self) -> Vec<Run> {
        self.log.after(0).0
    }

    /// The runs after the first `seen` that are still kept, oldest first, and how many there have been in all.
    pub fn log_after(&self, seen: u64) -> (Vec<Run>, u64) {
        self.log.after(seen)
    }

    /// `value` with its secrets masked.
    pub fn redact(&self, value: &serde_json::Value) -> serde_json::Value {
        mask::Masks::default().json(&self.secrets.current().masker, value)
    }

    /// `text` with its secrets masked.
    pub fn mask(&self, text: &str) -> String {
        mask::Masks::default().text(&self.secrets.current().masker, text)
    }

    /// The name of this machine.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Loads and compiles what the first event would otherwise wait for.
    pub async fn warm_up(&self) {
        let (owner, _) = tokio::join!(self.owner(), self.sandbox.parse(":"));
        for hook in &owner.hooks.defaults {
            // Only the compiling matters here.
            let _ = hook.check(&self.sandbox).await;
        }
    }
}

impl Services for Pipeline {
    fn secrets(&self) -> Arc<BTreeMap<String, String>> {
        self.secrets.current().values.clone()
    }

    fn command(&self, name: &str) -> Result<Vec<String>, String> {
        self.keeper.command(name)
    }

    fn home(&self) -> OsString {
        self.home.clone().into()
    }

    fn gateway_port(&self) -> Option<u16> {
        self.keeper.gateway_port()
    }
}

/// What `~` stands for. A daemon that a client started before the owner ever did has no `HOME`, and goes by where
/// its own home lies.
fn user_home(home: &Path) -> PathBuf {
    let beside = home.parent().filter(|_| home.ends_with(".barbless") && std::env::var_os("HOME").is_none());
    beside.map(Into::into).or_else(std::env::home_dir).unwrap_or_default()
}

#[cfg(unix)]
fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(not(unix))]
fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}
