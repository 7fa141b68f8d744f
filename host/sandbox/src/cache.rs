//! Compiled code, kept inside the home. It is native code, so a file is loaded only if it is whole.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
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
}

impl Cache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine_hash: hasher.finish() }
    }

    /// The code of a component, compiled now unless it was before. Only one that is `built_in` is compiled within
    /// this process. Blocks.
    pub(crate) fn load(&self, engine: &Engine, wasm: &[u8], built_in: bool) -> wasmtime::Result<Component> {
        let name = Sha256::new().chain_update(self.engine_hash.to_be_bytes()).chain_update(wasm).finalize();
        let path = self.folder.join(hex::encode(name));
        if let Ok(file) = fs::read(&path)
            && let Some((code, checksum)) = file.split_last_chunk::<32>()
            && Sha256::digest(code)[..] == checksum[..]
            // SAFETY: these are the very bytes that `store` wrote, in a folder that only the owner can write to.
            && let Ok(component) = unsafe { Component::deserialize(engine, code) }
        {
            let _ = fs::File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(component);
        }
        let apart = if built_in { None } else { crate::compiler::compile(wasm) };
        let code = apart.unwrap_or_else(|| engine.precompile_component(wasm))?;
        // Without the cache, the next start compiles again; nothing else is lost.
        let _ = self.store(&path, &code);
        // The compiler's threads would keep their tens of megabytes for good.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: takes no pointers, and only returns free memory to the system.
        unsafe {
            libc::malloc_trim(0)
        };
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
