//! Listing, reviewing and changing hooks. The command line and the daemon share each of these operations.

pub(crate) mod change;
pub(crate) mod listing;
pub(crate) mod proposals;
pub(crate) mod review;
