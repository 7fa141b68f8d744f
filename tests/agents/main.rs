//! The real agents, in scratch homes, against a scripted model on loopback.

mod driver;
mod gemini;
mod hooks;
mod judge;
mod mcp;
mod model;
mod payloads;
mod receipts;
mod sessions;
mod setup;
#[path = "../support/mod.rs"]
mod support;
mod trim;
