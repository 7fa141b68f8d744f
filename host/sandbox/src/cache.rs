//! Compiled code, kept inside the home. It is native code, so a file is loaded only if it is whole.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use std::{fs, io};

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Files beyond this many, or this size together, are dropped: first those that were used longest ago.
const MAX_FILES: usize = 128;
const MAX_BYTES: u64 = 512 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
    engine_hash: u64,
    /// Whether the folder is left exactly as it is.
    pub read_only: AtomicBool,
}

impl Cache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine_hash: hasher.finish(), read_only: false.into() }
    }

    /// The code of a component, compiled now unless it was before. Blocks.
    pub(crate) fn load(&self, engine: &Engine, wasm: &[u8], built_in: bool) -> wasmtime::Result<Component> {
        let name = Sha256::new().chain_update(self.engine_hash.to_be_bytes()).chain_update(wasm).finalize();
        let path = self.folder.join(hex::encode(name));
        let writes = !self.read_only.load(Ordering::Relaxed);
        if let Ok(file) = fs::read(&path)
            && let Some((code, checksum)) = file.split_last_chunk::<32>()
            && Sha256::digest(code)[..] == checksum[..]
            // SAFETY: these are the very bytes that `store` wrote, in a folder that only the owner can write to.
            && let Ok(component) = unsafe { Component::deserialize(engine, code) }
        {
            let _ = writes.then(|| fs::File::options().write(true).open(&path)?.set_modified(SystemTime::now()));
            return Ok(component);
        }
        // A built-in is safe to compile here, should its process fail.
        let apart = crate::compiler::compile(wasm, built_in).filter(|compiled| compiled.is_ok() || !built_in);
        let code = apart.unwrap_or_else(|| engine.precompile_component(wasm))?;
        // Without the cache, the next start compiles again; nothing else is lost.
        let _ = writes.then(|| self.store(&path, &code));
        // SAFETY: this very program has just compiled it.
        unsafe { Component::deserialize(engine, code) }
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
        let mut bytes = 0;
        let kept = files.iter().take(MAX_FILES).take_while(|file| {
            bytes += file.metadata().map_or(0, |data| data.len());
            bytes <= MAX_BYTES
        });
        files.iter().skip(kept.count().max(1)).try_for_each(|file| fs::remove_file(file.path()))
    }
}
