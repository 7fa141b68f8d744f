//! A tool's whole output.

use std::sync::Arc;

use serde_json::json;

use crate::bindings::output::Host;
use crate::instance::State;

/// What a tool printed, as one call may read it. Both methods may block.
pub trait ToolOutput: Send + Sync {
    /// The next piece; empty at the end.
    fn read(&self) -> Result<Vec<u8>, String>;

    /// Keeps all of it in a file, and gives the path.
    fn keep(&self) -> Result<String, String>;
}

/// One call's use of the capability.
#[derive(Default)]
pub(crate) struct Use {
    pub source: Option<Arc<dyn ToolOutput>>,
    pub intercepts: bool,
}

impl State {
    fn may_use_output(&self) -> Result<(), String> {
        let deny = || self.access.transcript.deny("using the tool's whole output", json!({ "output": true }));
        self.access.grant.may.output.then_some(()).ok_or_else(deny)
    }

    async fn with_output<T: Send + 'static>(
        &mut self,
        job: fn(&dyn ToolOutput) -> Result<T, String>,
    ) -> Result<T, String> {
        self.may_use_output()?;
        let source = self.output.source.clone().ok_or("this event has no output")?;
        tokio::task::spawn_blocking(move || job(&*source)).await.map_err(|error| error.to_string())?
    }
}

impl Host for State {
    async fn intercept(&mut self) {
        self.output.intercepts = self.may_use_output().is_ok();
    }

    async fn read(&mut self) -> Result<Vec<u8>, String> {
        self.with_output(|output| output.read()).await
    }

    async fn keep(&mut self) -> Result<String, String> {
        self.with_output(|output| output.keep()).await
    }
}
