//! Runs components with only the capabilities they were granted.
