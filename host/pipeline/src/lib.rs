//! Decides which hooks an event runs, in what order, and what they add up to.
