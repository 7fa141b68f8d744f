//! Runs components: a fresh instance for each call, limited in time and memory, with only what it was granted.

mod bindings;
mod cache;
mod capability;
mod compiler;
mod editor;
mod engine;
mod grant;
mod instance;
mod manifest;
mod plugin;
mod schema;
mod share;
mod spare;
mod transcript;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use bindings::wit;
pub use capability::Services;
pub use capability::network::{Destination, fetch};
pub use capability::output::ToolOutput;
pub use capability::process::lane_of;
pub use capability::process::run_process;
pub use capability::state::{Private, Values};
pub use compiler::compile_apart;
pub use editor::{Edit, Editor};
pub use grant::{Grant, Narrowing, Needs};
pub use manifest::{INTERFACE_VERSION, Manifest, with_manifest};
pub use plugin::{MAX_COMPONENT_BYTES, Plugin};
pub use schema::Mismatch;

use crate::bindings::{ActionPre, ShellParserPre};
use crate::engine::Runtime;
use crate::instance::State;
use crate::plugin::Code;

/// Each crate under `plugins/`, by folder name.
const COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// The time for a call that waits for nothing outside the sandbox.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// One call of an action.
pub struct Call<'a> {
    /// What it is told.
    pub event: &'a wit::Event,
    /// The hook's `with`, as JSON.
    pub settings: &'a str,
    /// What it may do.
    pub grant: Arc<Grant>,
    /// What it keeps between calls.
    pub private: Private,
    /// How long it may take, in its own code and in the host's.
    pub timeout: Duration,
    /// What its capabilities draw on.
    pub services: Arc<dyn Services>,
    /// What the tool printed, once it has run.
    pub output: Option<Arc<dyn ToolOutput>>,
}

/// How a call went.
pub struct Ran {
    /// The action's answer, less whatever it was not granted; or why it gave none.
    pub result: Result<wit::Verdict, String>,
    /// What it printed, and what it was denied.
    pub printed: String,
    /// Whether it asked to be given the output of the tool that is about to run.
    pub intercepts: bool,
}

/// The engine and the built-in components.
pub struct Sandbox {
    runtime: Arc<Runtime>,
    built_ins: BTreeMap<&'static str, Arc<Plugin>>,
    parser: Code<ShellParserPre<State>>,
}

impl Sandbox {
    /// A sandbox that keeps compiled code in `cache`. Nothing is compiled until it is needed.
    pub fn new(cache: PathBuf) -> Result<Self, String> {
        // Components of other worlds, such as the shell parser, have no manifest.
        let actions = COMPONENTS.iter().filter_map(|(name, bytes)| Some((*name, Arc::new(Plugin::read(*bytes).ok()?))));
        let parser = COMPONENTS.iter().find(|(name, _)| *name == "shell").ok_or("the shell parser was not built")?;
        Ok(Self {
            runtime: Arc::new(Runtime::new(cache).map_err(|error| format!("the sandbox cannot start: {error:#}"))?),
            built_ins: actions.collect(),
            parser: Code::new(parser.1.into(), ShellParserPre::new),
        })
    }

    /// Has it use the code that is cached, and write none.
    pub fn read_only(self) -> Self {
        self.runtime.cache.read_only.store(true, std::sync::atomic::Ordering::Relaxed);
        self
    }

    /// The actions that ship in the binary, by name.
    pub fn built_ins(&self) -> &BTreeMap<&'static str, Arc<Plugin>> {
        &self.built_ins
    }

    /// Parses a shell line. If the parser fails, that is the script's `problem`.
    pub async fn parse(&self, line: &str) -> wit::Script {
        let parsed = async {
            let parser = self.parser.load(&self.runtime).await?;
            let mut store = None;
            let call = async {
                let exports = self.parser.spare.take(&self.runtime, parser, State::bare(), &mut store).await?;
                exports.call_parse(store.as_mut().expect("it has an instance"), line).await
            };
            let script = self.runtime.limit(&self.parser.share, DEFAULT_TIMEOUT, call).await?;
            self.parser.spare.renew(&self.runtime, parser, store.expect("it had an instance"));
            Ok(script)
        };
        parsed.await.unwrap_or_else(|cause: String| wit::Script {
            commands: Vec::new(),
            problem: Some(format!("the shell parser failed: {cause}")),
        })
    }

    /// Compiles and links an action, unless that was done before.
    pub async fn compile(&self, plugin: &Plugin) -> Result<(), String> {
        plugin.code.load(&self.runtime).await.map(drop)
    }

    /// Compiles an action if need be, and has it check a hook's settings with nothing granted.
    pub async fn check(&self, plugin: &Plugin, settings: &str) -> Result<(), String> {
        let action: &ActionPre<State> = plugin.code.load(&self.runtime).await?;
        let mut store = self.runtime.store(State::bare());
        let call = async {
            let instance = action.instantiate_async(&mut store).await?;
            instance.barbless_plugin_handler().call_check(&mut store, settings).await
        };
        self.runtime.limit(&plugin.code.share, DEFAULT_TIMEOUT, call).await?
    }

    /// Has an action answer one event.
    pub async fn call(&self, plugin: &Plugin, call: Call<'_>) -> Ran {
        let action = match plugin.code.load(&self.runtime).await {
            Ok(action) => action,
            Err(cause) => return Ran { result: Err(cause), printed: String::new(), intercepts: false },
        };
        let (state, mut store) = (State::granted(&call), None);
        let transcript = state.access.transcript.clone();
        let handle = async {
            let exports = plugin.code.spare.take(&self.runtime, action, state, &mut store).await?;
            let store = store.as_mut().expect("it has an instance");
            exports.barbless_plugin_handler().call_handle(store, call.event, call.settings).await
        };
        let result = self.runtime.limit(&plugin.code.share, call.timeout, handle).await.flatten();
        let result = result.and_then(|verdict| capability::agent::confine(verdict, plugin, &call.grant, &transcript));
        let intercepts = store.as_ref().is_some_and(|store| store.data().output.intercepts);
        // An instance that may hold a process, a request or a tool's output ends now.
        let holds_nothing = result.is_ok() && !call.grant.has_effects() && call.output.is_none();
        if let Some(used) = store.filter(|_| holds_nothing && plugin.code.is_embedded()) {
            plugin.code.spare.renew(&self.runtime, action, used);
        }
        Ran { result, printed: transcript.take(), intercepts }
    }

    /// Does what calls have left for later. Call this once no agent waits for them any more.
    pub async fn settle(&self) {
        let chores = std::mem::take(&mut *self.runtime.chores.lock());
        for chore in chores {
            chore.await;
        }
    }
}

/// The names of the components that ship in the binary.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|(name, _)| *name)
}
