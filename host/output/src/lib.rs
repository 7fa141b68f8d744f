//! Gets hold of a command's whole output, and keeps it where the agent can read it.

#[cfg(unix)]
pub mod in_place;
mod kept;
mod os;
mod output;
#[cfg(unix)]
pub mod relay;
mod saving;

pub use kept::Kept;
pub use output::{Output, Pieces};
pub use saving::Saving;

/// Says what to show in place of some output, given the command's exit status if it has one. None leaves it whole.
pub type Filter<'a> = &'a mut dyn FnMut(Output, Option<i32>) -> Option<String>;

/// Output of at most this many lines and bytes is passed on at once, without loading any hook.
const SHORT: (usize, usize) = (150, 12_000);

fn is_short(text: &[u8]) -> bool {
    let lines = memchr::memchr_iter(b'\n', text).count() + usize::from(!text.ends_with(b"\n"));
    lines <= SHORT.0 && text.len() <= SHORT.1
}
