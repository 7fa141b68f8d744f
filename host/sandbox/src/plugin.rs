//! A component that has been read, and its code once it has been compiled.

use std::borrow::Cow;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::Manifest;
use crate::bindings::ActionPre;
use crate::engine::Runtime;
use crate::instance::State;
use crate::share::Share;
use crate::spare::{Spare, World};

/// The largest component that is read.
pub const MAX_COMPONENT_BYTES: usize = 64 << 20;

/// An action.
pub struct Plugin {
    /// What it says of itself.
    pub manifest: Manifest,
    pub(crate) code: Code<ActionPre<State>>,
}

impl Plugin {
    /// Reads a component's manifest. Nothing is compiled or run.
    pub fn read(wasm: impl Into<Cow<'static, [u8]>>) -> Result<Self, String> {
        let wasm = wasm.into();
        if wasm.len() > MAX_COMPONENT_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_COMPONENT_BYTES >> 20));
        }
        Ok(Self { manifest: Manifest::read(&wasm)?, code: Code::new(wasm, ActionPre::new) })
    }

    /// The component, as it was read.
    pub fn wasm(&self) -> &[u8] {
        &self.code.wasm
    }
}

/// A component of the world that `Pre` instantiates.
pub(crate) struct Code<Pre: World> {
    wasm: Arc<Cow<'static, [u8]>>,
    link: fn(InstancePre<State>) -> wasmtime::Result<Pre>,
    linked: OnceCell<Result<Pre, String>>,
    pub share: Share,
    pub spare: Spare<Pre>,
}

impl<Pre: World> Code<Pre> {
    pub(crate) fn new(wasm: Cow<'static, [u8]>, link: fn(InstancePre<State>) -> wasmtime::Result<Pre>) -> Self {
        Self { wasm: Arc::new(wasm), link, linked: OnceCell::new(), share: Share::new(), spare: Spare::new() }
    }

    pub(crate) fn is_embedded(&self) -> bool {
        matches!(*self.wasm, Cow::Borrowed(_))
    }

    /// Compiles and links it the first time.
    pub(crate) async fn load(&self, runtime: &Arc<Runtime>) -> Result<&Pre, String> {
        let compile = || async {
            let (runtime, wasm, link, embedded) = (runtime.clone(), self.wasm.clone(), self.link, self.is_embedded());
            let linked = tokio::task::spawn_blocking(move || {
                link(runtime.linker.instantiate_pre(&runtime.cache.load(
                    &runtime.engine,
                    crate::manifest::code(&wasm),
                    embedded,
                )?)?)
            });
            match linked.await {
                Ok(linked) => linked.map_err(|error| format!("it cannot be loaded: {error:#}")),
                Err(_) => Err("it cannot be compiled".to_owned()),
            }
        };
        self.linked.get_or_init(compile).await.as_ref().map_err(String::clone)
    }
}
