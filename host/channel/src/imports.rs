//! The sessions whose transcripts may be due for the archive: one empty file each. The client notes one whenever a
//! session ends, as it does not know the settings, and the daemon clears it once there is nothing left to do.

use std::fs;

use crate::{Home, os};

/// The agent whose transcripts can be archived.
pub const ARCHIVED_AGENT: &str = "claude";
const FOLDER: &str = "imports";
const MAX_NOTES: usize = 1000;

/// Whether a session's id can be no more than a file's name on any system: no path, stream or device.
pub fn is_plain_id(id: &str) -> bool {
    let upper = id.to_ascii_uppercase();
    let numbered = upper.len() == 4 && upper.ends_with(|last: char| last.is_ascii_digit());
    let is_device = ["CON", "PRN", "AUX", "NUL"].contains(&upper.as_str())
        || numbered && (upper.starts_with("COM") || upper.starts_with("LPT"));
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_plain && !is_device && (1..=128).contains(&id.len())
}

impl Home {
    /// Notes that a session has ended. A failure to do so must not fail its event.
    pub fn note_import(&self, session: &str) {
        if is_plain_id(session) && self.noted_imports().len() < MAX_NOTES {
            let _ = fs::create_dir(self.join(FOLDER)).and_then(|()| os::make_folder_private(&self.join(FOLDER)));
            let _ = os::private_file().write(true).create_new(true).open(self.join(FOLDER).join(session));
        }
    }

    /// The sessions that are noted.
    pub fn noted_imports(&self) -> Vec<String> {
        let entries = fs::read_dir(self.join(FOLDER)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|id| is_plain_id(id)).collect()
    }

    /// Clears a session's note, if it has one.
    pub fn clear_import(&self, session: &str) {
        if is_plain_id(session) {
            let _ = fs::remove_file(self.join(FOLDER).join(session));
        }
    }
}
