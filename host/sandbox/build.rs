//! Compiles every crate under `plugins/` to a component, and lists the results for `include_bytes!`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "wasm32-wasip2";

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}")).into()
}

fn main() {
    let root = variable("CARGO_MANIFEST_DIR").join("../..");
    for watched in ["plugins", "sdk/rust", "wit", "Cargo.lock", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={}", root.join(watched).display());
    }
    let folders = fs::read_dir(root.join("plugins")).expect("the workspace has plugins/").flatten();
    let crates = folders.filter(|folder| folder.path().join("Cargo.toml").exists());
    let mut names: Vec<_> = crates.map(|folder| folder.file_name().to_string_lossy().into_owned()).collect();
    names.sort();

    add_target();
    let out = variable("OUT_DIR");
    let built = compile(&root, &out, &names);
    let mut table = String::new();
    for name in names {
        let component = out.join(format!("{name}.wasm"));
        fs::copy(built.join(format!("barbless_plugin_{}.wasm", name.replace('-', "_"))), &component)
            .unwrap_or_else(|error| panic!("plugins/{name} must be the cdylib barbless-plugin-{name}: {error}"));
        table += &format!("({name:?}, include_bytes!({component:?})),");
    }
    fs::write(out.join("components.rs"), format!("&[{table}]")).expect("OUT_DIR is writable");
}

fn add_target() {
    let installed = || {
        let output = Command::new(variable("RUSTC")).args(["--print", "target-libdir", "--target", TARGET]).output();
        output.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).exists())
    };
    if !installed() {
        let _ = Command::new("rustup").args(["target", "add", TARGET]).status();
        assert!(installed(), "the built-in actions need Rust's {TARGET} target. Run: rustup target add {TARGET}");
    }
}

/// Gives the folder that holds the components.
fn compile(root: &Path, out: &Path, names: &[String]) -> PathBuf {
    // One folder beside the profiles' own, so that debug, release and clippy builds share the work.
    let profile = out.ancestors().find(|folder| folder.ends_with("build")).and_then(Path::parent);
    let target_dir = profile.and_then(Path::parent).unwrap_or(out).join("plugins");

    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(root).args(["build", "--profile", "plugin", "--target", TARGET, "--target-dir"]).arg(&target_dir);
    cargo.args(names.iter().map(|name| format!("--package=barbless-plugin-{name}")));
    // These describe the build of the host.
    for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"] {
        cargo.env_remove(name);
    }
    // Text is scanned sixteen bytes at a time.
    cargo.env("CARGO_TARGET_WASM32_WASIP2_RUSTFLAGS", "-Ctarget-feature=+simd128");
    assert!(cargo.status().is_ok_and(|status| status.success()), "the built-in actions did not compile");
    target_dir.join(TARGET).join("plugin")
}
