//! Custom guests: the probe in `tests/probe`, with any manifest. All of them share one build and one compilation.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{World, run, write};

static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| build("barbless-probe"));

/// Builds a crate of the workspace as a component, beside the built-ins.
pub fn build(package: &str) -> Vec<u8> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("plugins");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--profile", "plugin", "--target", "wasm32-wasip2", "--package", package, "--target-dir"]);
    cargo.arg(&target).current_dir(env!("CARGO_MANIFEST_DIR"));
    run(cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS"), "").ok();
    std::fs::read(target.join(format!("wasm32-wasip2/plugin/{}.wasm", package.replace('-', "_")))).unwrap()
}

/// A component that takes `steps`, such as `[["write", "{root}/a", "text"], ["approve"]]`, unless a hook's `with` gives
/// others. `manifest` is laid over one that runs on `tool.before` and needs nothing.
pub fn probe(manifest: Value, steps: Value) -> Vec<u8> {
    let mut whole = json!({
        "name": "probe",
        "version": "0.1.0",
        "events": ["tool.before"],
        "with": { "properties": { "steps": { "default": steps } } },
    });
    whole.as_object_mut().unwrap().extend(manifest.as_object().unwrap().clone());
    barbless_sandbox::with_manifest(&PROBE, whole.to_string().as_bytes())
}

impl World {
    /// Drops a component into the home's `actions/`.
    pub fn drop_in(&self, name: &str, component: impl AsRef<[u8]>) {
        write(&self.home.join(format!("actions/{name}.wasm")), component);
    }

    /// Drops a component into the project's `.barbless/actions/`.
    pub fn drop_in_project(&self, name: &str, component: impl AsRef<[u8]>) {
        write(&self.project.join(format!(".barbless/actions/{name}.wasm")), component);
    }
}
