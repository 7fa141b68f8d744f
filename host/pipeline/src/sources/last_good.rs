//! Copies of the owner's actions, which stay in force while a replacement is half written or is no action at all.

use std::collections::BTreeMap;
use std::fs;

use barbless_sandbox::Plugin;

use super::disk::write_private;
use super::owner::Components;
use crate::Pipeline;

const FOLDER: &str = "last-good-actions";

impl Pipeline {
    /// `found`, with the last good version in place of each that cannot be read. An action that is gone stays gone.
    pub(super) fn last_good_actions(&self, found: Result<Components, String>, notices: &mut Vec<String>) -> Components {
        let folder = self.home.join(FOLDER);
        let copies = fs::read_dir(&folder).into_iter().flatten().flatten().filter_map(|entry| {
            Some((entry.file_name().to_str()?.strip_suffix(".wasm")?.to_owned(), fs::read(entry.path()).ok()?))
        });
        let mut copies: BTreeMap<_, _> = copies.collect();
        let mut components = match found {
            Ok(components) => components,
            Err(cause) => {
                notices.push(format!("{cause}. The last good actions stay in force."));
                return copies.into_iter().map(|(name, wasm)| (name, Ok(wasm))).collect();
            }
        };
        for (name, wasm) in &mut components {
            let copy = copies.remove(name);
            match (wasm.clone().and_then(Plugin::read), copy) {
                (Ok(plugin), Some(copy)) if plugin.wasm() == copy => {}
                // With no room for the copy, the action in memory is right all the same.
                (Ok(plugin), _) => drop(write_private(&folder.join(format!("{name}.wasm")), plugin.wasm())),
                (Err(cause), Some(copy)) => {
                    notices.push(format!("{name}.wasm cannot be used: {cause}. Its last good version stays in force."));
                    *wasm = Ok(copy);
                }
                (Err(_), None) => {}
            }
        }
        for gone in copies.keys() {
            let _ = fs::remove_file(folder.join(format!("{gone}.wasm")));
        }
        components
    }
}
