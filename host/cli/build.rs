//! Links `barbless-hook` statically on Linux with glibc, where the dynamic loader would be a third of its run time.
//!
//! Cargo can make all of a package's programs static or none, and the daemon needs glibc's name service. So for this
//! one program, the libraries that rustc asks for are answered with linker scripts that name their static forms.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // `barbless plugin` carries these.
    for folder in ["wit", "sdk/js", "sdk/python", "sdk/rust", "sdk/templates"] {
        println!("cargo::rerun-if-changed=../../{folder}");
    }
    let variable = |name| env::var(name).unwrap_or_default();
    let native = variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    if !native || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") || !has_static_libc() {
        return;
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    for library in ["c", "gcc_s", "m", "dl", "pthread", "rt", "util"] {
        let script = format!("GROUP(-l:lib{}.a -l:libc.a -l:libgcc_eh.a -l:libgcc.a)", library.replace("gcc_s", "gcc"));
        fs::write(folder.join(format!("lib{library}.so")), script).expect("OUT_DIR is writable");
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bin=barbless-hook={argument}");
    }
}

/// Some distributions ship it apart from the compiler.
fn has_static_libc() -> bool {
    let found = Command::new("cc").arg("-print-file-name=libc.a").output();
    found.is_ok_and(|found| Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute())
}
