//! The bytes of one scope's hook file and components, read once. What is hashed is what runs.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use barbless_sandbox::MAX_COMPONENT_BYTES;
use sha2::{Digest, Sha256};

use super::disk::{Watch, failed};
use crate::language::document::MAX_FILE_BYTES;

pub(crate) const HOOK_FILE: &str = "hooks.json";
const MAX_COMPONENTS: usize = 64;
const MAX_TOTAL_BYTES: usize = 256 << 20;

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[derive(Clone, Default)]
pub(crate) struct Bundle {
    pub file: Option<Vec<u8>>,
    /// By file name, less `.wasm`.
    pub components: BTreeMap<String, Vec<u8>>,
}

/// Reads the hook file and the components of one folder.
pub(crate) struct Reader<'a> {
    /// The home, or a project's `.barbless`.
    pub folder: &'a Path,
    /// The project, out of which no link may lead.
    pub within: Option<&'a Path>,
    pub watch: &'a mut Watch,
}

impl Reader<'_> {
    pub(crate) fn bundle(&mut self) -> Result<Bundle, String> {
        let (file, components) = (self.file(), self.components());
        Ok(Bundle {
            file: file?,
            components: components?.into_iter().map(|(name, wasm)| Ok((name, wasm?))).collect::<Result<_, String>>()?,
        })
    }

    pub(crate) fn file(&mut self) -> Result<Option<Vec<u8>>, String> {
        self.resolve(self.folder)?;
        self.read(&self.folder.join(HOOK_FILE), MAX_FILE_BYTES)
    }

    pub(crate) fn components(&mut self) -> Result<BTreeMap<String, Result<Vec<u8>, String>>, String> {
        let folder = self.folder.join("actions");
        self.watch.add(&folder);
        let Some(real) = self.resolve(&folder)? else { return Ok(BTreeMap::new()) };
        let (mut components, mut total) = (BTreeMap::new(), 0);
        for entry in fs::read_dir(real).inspect_err(|_| self.watch.note_failure()).map_err(failed(&folder))? {
            let path = folder.join(entry.map_err(failed(&folder))?.file_name());
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            // A leading dot marks what editors and macOS leave beside a file.
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
                || name.starts_with('.')
            {
                continue;
            }
            let Some(wasm) = self.read(&path, MAX_COMPONENT_BYTES).transpose() else { continue };
            total += wasm.as_ref().map_or(0, Vec::len);
            components.insert(name, wasm);
            if components.len() > MAX_COMPONENTS || total > MAX_TOTAL_BYTES {
                let most = MAX_TOTAL_BYTES >> 20;
                return Err(format!("{} holds more than {MAX_COMPONENTS} components or {most} MiB", folder.display()));
            }
        }
        Ok(components)
    }

    /// Where a path really leads; none if nothing is there.
    fn resolve(&self, path: &Path) -> Result<Option<PathBuf>, String> {
        match path.canonicalize() {
            Ok(real) if self.within.is_some_and(|root| !real.starts_with(root)) => {
                Err(format!("{} is a link that leads out of the project", path.display()))
            }
            Ok(real) => Ok(Some(real)),
            Err(_) if path.is_symlink() => Err(format!("{} is a link that leads nowhere", path.display())),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(failed(path)(error)),
        }
    }

    fn read(&mut self, path: &Path, limit: usize) -> Result<Option<Vec<u8>>, String> {
        self.watch.add(path);
        self.resolve(path)?
            .map(|real| read_limited(&real, limit))
            .transpose()
            .inspect_err(|_| self.watch.note_failure())
    }
}

/// Reads a regular file of at most `limit` bytes. Opening a pipe or a device could wait for ever.
pub fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let metadata = fs::metadata(path).map_err(failed(path))?;
    if !metadata.is_file() {
        return Err(format!("{} is not a regular file", path.display()));
    }
    if metadata.len() > limit as u64 {
        return Err(format!("{} is larger than {} MiB", path.display(), limit >> 20));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    fs::File::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes)).map_err(failed(path))?;
    Ok(bytes)
}

impl Bundle {
    pub(crate) fn is_empty(&self) -> bool {
        self.file.is_none() && self.components.is_empty()
    }

    /// Each file by its path within the folder.
    pub(crate) fn files(&self) -> impl Iterator<Item = (String, &[u8])> {
        let components = self.components.iter().map(|(name, wasm)| (format!("actions/{name}.wasm"), &wasm[..]));
        self.file.iter().map(|file| (HOOK_FILE.to_owned(), &file[..])).chain(components)
    }

    /// Differs for any changed, added, removed or renamed byte.
    pub(crate) fn digest(&self) -> String {
        let listing: String = self.files().map(|(path, bytes)| format!("{} {path}\0", sha256(bytes))).collect();
        sha256(listing.as_bytes())
    }
}

/// Says of each file in `folder` that looks meant to be its hook file, or an action, that it is not read.
pub(crate) fn near_misses(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    names.sort();
    let remark = |name: &std::ffi::OsString| {
        let lower = name.to_string_lossy().to_lowercase();
        let (stem, extension) = lower.trim().trim_start_matches('.').split_once('.').unwrap_or((&lower, ""));
        let is_data = matches!(
            extension,
            "" | "json" | "jsonc" | "json5" | "jsn" | "js" | "json.txt" | "json.json" | "yaml" | "yml" | "toml"
        );
        let is_named = strsim::osa_distance(stem, "hooks") <= 1 || matches!(stem, "barbless" | "config");
        let belongs = match folder.join(name) {
            path if lower.ends_with(".wasm") => format!("{} is not read: actions belong in actions/", path.display()),
            path if name == HOOK_FILE || !path.is_file() || !is_named || !is_data => return None,
            path => format!("{} is not read: the hook file is called {HOOK_FILE}", path.display()),
        };
        Some(belongs)
    };
    names.iter().filter_map(remark).collect()
}
