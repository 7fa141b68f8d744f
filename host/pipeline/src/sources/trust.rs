//! Which versions of a project's hooks the owner allowed. The home keeps their bytes, and no project's path.
//!
//! `trust/ID.json` lists a project's allowed versions, and `trust/ID/` holds their files by digest.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::bundle::{Bundle, sha256};
use super::disk::{failed, write_private};
use super::place::Place;

const MAX_VERSIONS: usize = 64;

/// A folder that holds, or held, a `.barbless`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Project {
    pub root: PathBuf,
    /// Stands for the host, the repository and the folder within it, so all worktrees share it.
    pub id: String,
}

impl Project {
    pub(crate) fn new(host: &str, place: &Place, folder: &Path) -> Self {
        let in_main = match folder.strip_prefix(&place.root) {
            Ok(inside) if place.is_repository() => place.main_root.components().chain(inside.components()).collect(),
            _ => folder.to_owned(),
        };
        let id = sha256(&[host.as_bytes(), b"\0", in_main.as_os_str().as_encoded_bytes()].concat());
        Self { root: folder.to_owned(), id }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// Oldest first.
    versions: Vec<Version>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    digest: String,
    file: Option<String>,
    components: BTreeMap<String, String>,
}

/// The allowances of one project.
pub(crate) struct Trust {
    /// Its record. Each allowance and revocation changes this file.
    pub path: PathBuf,
    blobs: PathBuf,
    /// Names the version that was last in force in this very work tree.
    last_used: PathBuf,
}

impl Trust {
    pub(crate) fn folder(home: &Path) -> PathBuf {
        home.join("trust")
    }

    /// The ids of the projects that have an allowance.
    pub(crate) fn ids(home: &Path) -> HashSet<String> {
        let entries = fs::read_dir(Self::folder(home)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect()
    }

    pub(crate) fn of(home: &Path, project: &Project) -> Self {
        let blobs = Self::folder(home).join(&project.id);
        let last_used = blobs.join(format!("last-{}", sha256(project.root.as_os_str().as_encoded_bytes())));
        Self { path: blobs.with_extension("json"), blobs, last_used }
    }

    /// A damaged record allows nothing.
    fn record(&self) -> Record {
        fs::read(&self.path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// Whether these very bytes may run. Having no files needs no allowance, unless it takes allowed guards away.
    pub(crate) fn allows(&self, bundle: &Bundle) -> bool {
        let (versions, digest) = (self.record().versions, bundle.digest());
        versions.iter().any(|version| version.digest == digest) || versions.is_empty() && bundle.is_empty()
    }

    /// Notes which version is in force, for when it is changed.
    pub(crate) fn note_used(&self, digest: &str) {
        if self.blobs.exists() && fs::read(&self.last_used).ok().as_deref() != Some(digest.as_bytes()) {
            // Without the note, the version that was allowed last stands in.
            let _ = write_private(&self.last_used, digest.as_bytes());
        }
    }

    /// The allowed version that was last in force here.
    pub(crate) fn last(&self) -> Result<Option<Bundle>, String> {
        let (versions, used) = (self.record().versions, fs::read_to_string(&self.last_used).unwrap_or_default());
        let Some(version) = versions.iter().find(|version| version.digest == used).or(versions.last()) else {
            return Ok(None);
        };
        let blob = |digest: &String| {
            let bytes = fs::read(self.blobs.join(digest)).ok().filter(|bytes| sha256(bytes) == *digest);
            bytes.ok_or_else(|| "the home's copy of the version that was allowed is damaged".to_owned())
        };
        let components = version.components.iter().map(|(name, digest)| Ok((name.clone(), blob(digest)?)));
        let components = components.collect::<Result<_, String>>()?;
        Ok(Some(Bundle { file: version.file.as_ref().map(blob).transpose()?, components }))
    }

    pub(crate) fn allow(&self, bundle: &Bundle) -> Result<(), String> {
        let keep = |bytes: &Vec<u8>| {
            let digest = sha256(bytes);
            write_private(&self.blobs.join(&digest), bytes).map(|()| digest)
        };
        let components = bundle.components.iter().map(|(name, wasm)| Ok((name.clone(), keep(wasm)?)));
        let version = Version {
            digest: bundle.digest(),
            file: bundle.file.as_ref().map(keep).transpose()?,
            components: components.collect::<Result<_, String>>()?,
        };
        self.note_used(&version.digest);

        let mut record = self.record();
        record.versions.retain(|old| old.digest != version.digest);
        record.versions.push(version);
        let dropped: Vec<_> = record.versions.drain(..record.versions.len().saturating_sub(MAX_VERSIONS)).collect();
        write_private(&self.path, &serde_json::to_vec(&record).expect("it is JSON"))?;
        let blobs = |version: &Version| version.components.values().chain(&version.file).cloned().collect::<Vec<_>>();
        let needed: HashSet<_> = record.versions.iter().flat_map(blobs).collect();
        for blob in dropped.iter().flat_map(blobs).filter(|blob| !needed.contains(blob)) {
            let _ = fs::remove_file(self.blobs.join(blob));
        }
        Ok(())
    }

    /// Withdraws every allowance, and says whether there was one.
    pub(crate) fn revoke(&self) -> Result<bool, String> {
        let removed = fs::remove_file(&self.path);
        let _ = fs::remove_dir_all(&self.blobs);
        match removed {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(failed(&self.path)),
        }
    }
}
