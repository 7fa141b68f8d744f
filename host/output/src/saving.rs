//! Reads what was saved from the last line of a cut output. The shell that cut it may have had no way to tell the daemon.

use std::path::PathBuf;

/// What the last line of a cut output says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Saving {
    /// How many bytes the agent was spared.
    pub bytes: u64,
    /// The file that holds the whole.
    pub file: PathBuf,
}

impl Saving {
    /// Each such line in `output`: `[barbless cut 9 of 12 lines, 900 of 1200 bytes. Whole output: PATH ]`.
    pub fn all_in(output: &str) -> impl Iterator<Item = Self> {
        output.match_indices("\n[barbless cut ").filter_map(|(at, _)| {
            let (_, rest) = output[at + 1..].lines().next()?.split_once(" lines, ")?;
            let bytes = rest.split_once(' ')?.0.parse().ok()?;
            Some(Self { bytes, file: rest.split_once(" Whole output: ")?.1.strip_suffix(" ]")?.into() })
        })
    }
}
