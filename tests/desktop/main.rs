//! What needs a real session bus. Each test starts a `dbus-daemon` of its own.

mod bus;
mod keys;
mod notify;
#[path = "../support/mod.rs"]
mod support;
