//! A sandboxed host for coding-agent hooks.
