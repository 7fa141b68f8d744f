//! End to end, through the real binaries. It needs nothing but Rust and git.

mod demo;
mod plugins;
#[path = "../support/mod.rs"]
mod support;
