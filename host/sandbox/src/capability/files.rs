//! Folders of the project, opened through WASI at their real paths.

use std::path::{Path, PathBuf};

use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use crate::Grant;
use crate::transcript::Transcript;

pub(crate) fn preopen(wasi: &mut WasiCtxBuilder, grant: &Grant, root: &str, transcript: &Transcript) {
    // Handing each file operation to another thread would cost more than the whole call.
    wasi.allow_blocking_current_thread(true);
    for folder in &grant.may.read {
        let path: PathBuf = Path::new(root).join(folder).components().collect();
        // WASI keeps paths inside an open folder, but the folder itself could be a link that leads out.
        let inside = path == Path::new(root) || path.canonicalize().is_ok_and(|real| real.starts_with(root));
        if !inside || wasi.preopened_dir(&path, path.to_string_lossy(), FsPerms::ReadOnly).is_err() {
            transcript.note(&format!("the project has no folder {folder:?} of its own"));
        }
    }
}
