//! End to end, through the real binaries. It needs nothing but Rust and git.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod api;
mod channel;
mod client;
mod conditions;
mod daemon;
mod demo;
mod doctor;
mod failures;
mod gemini;
mod hook_files;
mod hooks_command;
mod judge;
mod mount;
mod order;
mod page;
mod plugins;
mod projects;
mod replay;
mod sandbox;
mod secrets;
mod setup;
mod trim;
mod trim_routes;
