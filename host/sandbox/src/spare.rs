//! Takes making and unmaking instances off the time that an agent waits.
//!
//! After a call, its instance is set aside. Once the reply is out, it is dropped and a fresh one is made, which the next
//! call of that component takes. No instance is used twice. Only embedded components are kept ready like this: they are
//! known to do nothing while they are instantiated, so it does not matter that they have no grant yet.

use std::pin::Pin;
use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::Store;

use crate::bindings;
use crate::engine::Runtime;
use crate::instance::State;

/// The instances that may be set aside or ready at once, beside those that run.
pub(crate) const MAX_IDLE: u32 = 32;

/// A linked component.
pub(crate) trait World: Clone + Send + Sync + 'static {
    type Exports: Send;

    fn instantiate(&self, store: &mut Store<State>) -> impl Future<Output = wasmtime::Result<Self::Exports>> + Send;
}

macro_rules! worlds {
    ($($pre:ident => $exports:ident),*) => {$(
        impl World for bindings::$pre<State> {
            type Exports = bindings::$exports;

            async fn instantiate(&self, store: &mut Store<State>) -> wasmtime::Result<Self::Exports> {
                self.instantiate_async(store).await
            }
        }
    )*};
}

worlds!(ActionPre => Action, SettingsEditorPre => SettingsEditor, ShellParserPre => ShellParser);

/// Work that can wait until the reply is out.
pub(crate) type Chore = Pin<Box<dyn Future<Output = ()> + Send>>;

type Ready<W> = (Store<State>, <W as World>::Exports, tokio::sync::OwnedSemaphorePermit);

/// The instance that is ready for one component's next call.
pub(crate) struct Spare<W: World>(Arc<Mutex<Option<Ready<W>>>>);

impl<W: World> Spare<W> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Puts a fresh instance with `state` into `store`, and gives its exports.
    pub(crate) async fn take(
        &self,
        runtime: &Runtime,
        world: &W,
        state: State,
        store: &mut Option<Store<State>>,
    ) -> wasmtime::Result<W::Exports> {
        let ready = self.0.lock().take();
        let Some((ready, exports, _room)) = ready else {
            return world.instantiate(store.insert(runtime.store(state))).await;
        };
        let store = store.insert(ready);
        *store.data_mut() = state;
        Runtime::begin_slice(store);
        Ok(exports)
    }

    /// Sets a used instance aside, to be replaced by a fresh one.
    pub(crate) fn renew(&self, runtime: &Arc<Runtime>, world: &W, used: Store<State>) {
        let Ok(room) = runtime.idle.clone().try_acquire_owned() else { return };
        let (slot, world, later) = (self.0.clone(), world.clone(), Arc::downgrade(runtime));
        runtime.chores.lock().push(Box::pin(async move {
            drop(used);
            let Some(runtime) = later.upgrade().filter(|_| slot.lock().is_none()) else { return };
            let mut store = runtime.store(State::bare());
            if let Ok(exports) = world.instantiate(&mut store).await {
                *slot.lock() = Some((store, exports, room));
            }
        }));
    }
}
