//! All that barbless-hook does.
