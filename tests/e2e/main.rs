//! End to end, through the real binaries. It needs nothing but Rust and git.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod api;
mod archive;
mod capture;
mod channel;
mod client;
mod conditions;
mod daemon;
mod demo;
mod doctor;
mod durability;
mod failures;
mod faults;
mod forget;
mod freeze;
mod gemini;
mod hook_files;
mod hooks_command;
mod judge;
mod manual;
mod mcp;
mod mount;
mod order;
mod otlp;
mod outside;
mod page;
mod plugins;
mod projects;
mod proofs;
mod receipts;
mod registry;
mod replay;
mod sandbox;
mod secrets;
mod sessions;
mod setup;
mod trim;
mod trim_routes;
