//! The host's side of `wit/`.

#[expect(missing_docs, reason = "the WIT leaves fields that speak for themselves without a comment")]
mod action {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "action",
        imports: { default: async },
        exports: { default: async },
        additional_derives: [PartialEq, Eq],
    });
}

mod parser {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "shell-parser",
        exports: { default: async },
        with: { "barbless:plugin/shell": super::action::barbless::plugin::shell },
    });
}

mod editor {
    wasmtime::component::bindgen!({ path: "../../wit", world: "settings-editor", exports: { default: async } });
}

pub(crate) use action::barbless::plugin::{desktop, output, process, secrets, shell, state, types, web};
pub(crate) use action::{Action, ActionPre};
pub(crate) use editor::{SettingsEditor, SettingsEditorPre};
pub(crate) use parser::{ShellParser, ShellParserPre};

/// The types that actions see.
pub mod wit {
    pub use super::editor::Entry;
    pub use super::shell::{Command, Input, Part, Redirect, RedirectKind, Script, Word};
    pub use super::types::{Decision, Event, Project, Tool, ToolKind, Verdict};
}
