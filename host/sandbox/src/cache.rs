//! Compiled code, kept inside the home. It is native code, so a file is loaded only if it is whole.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Files beyond this many are dropped, the oldest first.
const MAX_FILES: usize = 128;

pub(crate) struct Cache {
    folder: PathBuf,
    engine_hash: u64,
}

impl Cache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine_hash: hasher.finish() }
    }

    /// The code of a component, compiled now unless it was before. Blocks.
    pub(crate) fn load(&self, engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
        let name = Sha256::new().chain_update(self.engine_hash.to_be_bytes()).chain_update(wasm).finalize();
        let path = self.folder.join(hex::encode(name));
        if let Ok(file) = fs::read(&path)
            && let Some((code, checksum)) = file.split_last_chunk::<32>()
            && Sha256::digest(code)[..] == checksum[..]
            // SAFETY: these are the very bytes that `store` wrote, in a folder that only the owner can write to.
            && let Ok(component) = unsafe { Component::deserialize(engine, code) }
        {
            return Ok(component);
        }
        let component = Component::from_binary(engine, wasm)?;
        // Without the cache, the next start compiles again; nothing else is lost.
        let _ = self.store(&path, &component.serialize()?);
        Ok(component)
    }

    fn store(&self, path: &Path, code: &[u8]) -> io::Result<()> {
        // Never the home itself, which only its own code may create.
        let _ = fs::create_dir(&self.folder);
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(code)?;
        file.write_all(&Sha256::digest(code))?;
        file.persist(path)?;

        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().collect();
        files.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|data| data.modified()).ok()));
        files.iter().skip(MAX_FILES).try_for_each(|file| fs::remove_file(file.path()))
    }
}
