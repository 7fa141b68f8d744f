//! Write a barbless action in Rust: implement [`Action`], describe it in `plugin.json`, and call [`export!`].
//!
//! ```
//! use barbless_sdk::{Action, Event, NoSettings, Result, Verdict};
//!
//! struct NoSudo;
//!
//! impl Action for NoSudo {
//!     type Settings = NoSettings;
//!
//!     fn handle(event: &Event, _: NoSettings) -> Result<Verdict> {
//!         let sudo = event.commands().iter().any(|command| command.plain.first().is_some_and(|name| name == "sudo"));
//!         Ok(if sudo { Verdict::refuse("Ask the user to run this.") } else { Verdict::pass() })
//!     }
//! }
//!
//! barbless_sdk::export!(NoSudo);
//! ```
//!
//! Each event gets a fresh instance, so nothing in memory outlives a call. What an action prints goes to the hook log.

#![warn(missing_docs)]

mod event;
mod program;
mod verdict;

#[doc(hidden)]
pub mod bindings;
pub mod path;

pub use bindings::barbless::plugin::types::{Decision, Event, Project, Tool, ToolKind, Verdict};
pub use bindings::barbless::plugin::{desktop, output, process, secrets, shell, state, web};
pub use event::replace_placeholders;

/// Any error. Its text is what the user sees as the hook's failure.
pub type Error = Box<dyn std::error::Error>;

/// The result of an action.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The `do` of a hook.
pub trait Action {
    /// The hook's `with`.
    type Settings: serde::de::DeserializeOwned;

    /// Says what is wrong with settings of the right shape, when the hook is loaded rather than when it fires.
    fn check(_settings: Self::Settings) -> Result<()> {
        Ok(())
    }

    /// Answers one event.
    fn handle(event: &Event, settings: Self::Settings) -> Result<Verdict>;
}

/// The settings of an action that takes none.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

/// Makes an [`Action`] the component's export, and embeds the `plugin.json` beside `Cargo.toml` as its manifest.
///
/// On a native target it only checks the type, so unit tests need no host.
#[macro_export]
macro_rules! export {
    ($action:ty) => {
        const _: fn(&$crate::Event, &str) -> Result<$crate::Verdict, String> = $crate::bindings::handle::<$action>;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Exported = $crate::bindings::Adapter<$action>;
    $crate::bindings::export_handler!(Exported with_types_in $crate::bindings);

            const MANIFEST: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin.json"));
            #[used]
            #[unsafe(link_section = "barbless-manifest")]
            static SECTION: [u8; MANIFEST.len()] = *MANIFEST.first_chunk().unwrap();
        };
    };
}
