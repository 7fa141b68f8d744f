//! The gateway: serves the channel and wires pipeline, sandbox and store together.
