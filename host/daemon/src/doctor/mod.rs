//! The doctor's checks, for the command line and the page alike. To add one, name it in [`CHECKS`].

mod home;
mod hooks;
mod receipts;
mod synthetic;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use barbless_channel::Home;
pub use barbless_install::{Finding, Level};
use barbless_install::{Installation, check};
use barbless_pipeline::Pipeline;
pub use synthetic::{Sent, send_event, synthetic};
use tokio::runtime::Handle;

/// A check. It may block, and changes nothing.
type Check = fn(&Patient) -> Vec<Finding>;

/// In the order in which their findings are shown.
const CHECKS: &[Check] = &[
    |patient| check::agents(&patient.installation, &patient.folder),
    home::place,
    home::modes,
    home::channel,
    |patient| vec![check::service(&patient.installation)],
    receipts::store,
    receipts::capture,
    hooks::files,
    hooks::plugins,
    home::failures,
];

/// What a check may look at.
pub(crate) struct Patient {
    pub home: Home,
    pub installation: Installation,
    /// The folder whose project is checked.
    pub folder: PathBuf,
    pub pipeline: Arc<Pipeline>,
    /// Its `block_on` waits for the pipeline.
    pub runtime: Handle,
}

/// Checks a home, and the project that `folder` is in.
pub async fn examine(home: &Home, pipeline: Arc<Pipeline>, folder: &Path) -> Result<Vec<Finding>> {
    let (installation, folder) = (Installation::of(home)?, folder.to_owned());
    let patient = Patient { home: home.clone(), installation, folder, pipeline, runtime: Handle::current() };
    Ok(tokio::task::spawn_blocking(move || CHECKS.iter().flat_map(|check| check(&patient)).collect()).await?)
}

/// A failure as a finding.
pub fn failed(area: &'static str, failure: &barbless_channel::Failure) -> Finding {
    Finding::problem(area, failure.to_string(), failure.code.remedy())
}
