//! Listing, reviewing, trying and changing hooks. The command line, the page and MCP share each of these operations.

pub(crate) mod change;
pub(crate) mod explain;
pub(crate) mod listing;
pub(crate) mod proposals;
pub(crate) mod reference;
pub(crate) mod review;
pub(crate) mod trial;
