//! The real agents, in scratch homes, against a scripted model on loopback.

mod driver;
mod hooks;
mod judge;
mod model;
mod payloads;
#[path = "../support/mod.rs"]
mod support;
mod trim;
