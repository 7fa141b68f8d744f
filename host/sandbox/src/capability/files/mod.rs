//! Folders of the project at their real paths, and the private data folder, through WASI.
//!
//! WASI keeps each path inside the folder that it starts from. This module decides which folders those are, and what
//! within them may be opened or changed.

mod protected;
mod quota;
mod wasi;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Weak};

use cap_primitives::ambient_authority;
use cap_primitives::fs::open_ambient_dir;
use serde_json::json;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use self::protected::Protected;
pub(crate) use self::quota::DATA_BYTES;
use self::quota::Quota;
pub(crate) use self::wasi::add_to_linker;
use super::Access;
use crate::Call;

/// Where a guest finds its data folder.
const DATA_FOLDER: &str = "/data";
/// Files and folders that an instance holds open at once. They all count against the daemon's own limit.
const MAX_OPEN: usize = 24;

/// What an instance has of the file system. Nothing is opened until the guest first asks.
#[derive(Default)]
pub(crate) struct Files {
    root: PathBuf,
    data: Option<PathBuf>,
    /// By descriptor.
    spots: HashMap<u32, Spot>,
    open: Vec<Weak<File>>,
    /// Folders that it may read, and that the project does not have.
    missing: Vec<PathBuf>,
    protected: Option<Protected>,
    /// By [`Area`].
    quotas: [Option<Arc<Quota>>; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Area {
    Project,
    Data,
}

/// What a descriptor stands for.
#[derive(Clone)]
struct Spot {
    path: PathBuf,
    area: Area,
    writable: bool,
}

impl Files {
    pub(crate) fn new(call: &Call) -> Self {
        let data = call.private.data.clone().filter(|_| call.grant.may.data);
        Self { root: call.event.project.root.clone().into(), data, ..Self::default() }
    }

    /// Opens the granted folders, and gives each with the guest's name for it.
    fn granted(&mut self, access: &Access) -> Vec<(File, Spot, String)> {
        let (may, mut folders) = (&access.grant.may, Vec::<(File, Spot, String)>::new());
        let named = may.write.iter().map(|name| (name, true)).chain(may.read.iter().map(|name| (name, false)));
        for (name, writable) in named {
            let path: PathBuf = self.root.join(name).components().collect();
            if folders.iter().any(|(_, earlier, _)| earlier.writable && path.starts_with(&earlier.path)) {
                continue;
            }
            match self.open_folder(access, &path, writable) {
                Ok(folder) => {
                    let name = path.to_string_lossy().into_owned();
                    folders.push((folder, Spot { path, area: Area::Project, writable }, name));
                }
                Err(_) if !writable && !path.exists() => self.missing.push(path),
                Err(cause) => access.transcript.note(&format!("the folder {name:?} is not open: {cause}")),
            }
        }
        if let Some(path) = self.data.clone() {
            match fs::create_dir_all(&path).and_then(|()| open_ambient_dir(&path, ambient_authority())) {
                Ok(folder) => {
                    folders.push((folder, Spot { path, area: Area::Data, writable: true }, DATA_FOLDER.into()))
                }
                Err(error) => access.transcript.note(&format!("the data folder is not open: {error}")),
            }
        }
        folders
    }

    fn open_folder(&mut self, access: &Access, path: &Path, writable: bool) -> Result<File, String> {
        if self.passes_link(path) {
            return Err("it is reached through a link".into());
        }
        if path.starts_with(access.services.home()) {
            return Err("it is in the barbless home".into());
        }
        if writable {
            self.protected(access).check(path)?;
            fs::create_dir_all(path).map_err(|error| error.to_string())?;
        }
        open_ambient_dir(path, ambient_authority()).map_err(|error| error.to_string())
    }

    fn protected(&mut self, access: &Access) -> &Protected {
        self.protected.get_or_insert_with(|| Protected::new(&self.root, access.services.home().into()))
    }

    fn passes_link(&self, path: &Path) -> bool {
        path.ancestors().take_while(|above| *above != self.root).any(Path::is_symlink)
    }

    /// Where `path` leads from a folder's descriptor, going by its text. The guest's own `/` is no folder of the host's.
    fn spot(&self, folder: u32, path: &str) -> Option<Spot> {
        let folder = self.spots.get(&folder)?;
        Some(Spot { path: folder.path.join(path).components().collect(), ..folder.clone() })
    }

    /// Notes what would permit a path that no granted folder holds, and gives the guest's error.
    fn deny(&self, access: &Access, path: &Path, need: &str) -> ErrorCode {
        if need == "read" && self.missing.iter().any(|folder| path.starts_with(folder)) {
            return ErrorCode::NoEntry;
        }
        let what = format!("{} {}", if need == "read" { "reading" } else { "writing" }, path.display());
        let inside = path.strip_prefix(&self.root).ok().filter(|_| !climbs(path));
        match inside {
            Some(inside) => {
                let folder = if path.is_dir() { inside } else { inside.parent().unwrap_or(inside) };
                let folder = if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy() };
                access.transcript.deny(&what, json!({ need: [folder] }));
            }
            None if path.starts_with(DATA_FOLDER) => drop(access.transcript.deny(&what, json!({ "data": true }))),
            None => {
                let root = self.root.display();
                access.transcript.note(&format!("denied: {what}. No grant reaches a path outside {root}"));
            }
        }
        ErrorCode::Access
    }

    /// Checks a path that is about to be opened for reading.
    fn reading(&self, access: &Access, folder: u32, path: &str) -> Result<Spot, ErrorCode> {
        let spot = self.spot(folder, path).ok_or_else(|| self.deny(access, &Path::new("/").join(path), "read"))?;
        // A session can begin in a folder that holds the home, and with it the token.
        let home = PathBuf::from(access.services.home());
        let may_hold_home = spot.area == Area::Project && home.starts_with(&self.root);
        if may_hold_home && spot.path.canonicalize().is_ok_and(|real| real.starts_with(&home)) {
            return Err(never(access, &spot.path, "it is in the barbless home"));
        }
        Ok(spot)
    }

    /// Checks a path that is about to be created, changed or removed.
    ///
    /// In a project, such a path passes through no link, and guests can neither make links nor move links or folders.
    /// So its text says where it leads, and no other instance can change that between this check and its use.
    fn changing(&mut self, access: &Access, folder: u32, path: &str) -> Result<Spot, ErrorCode> {
        let spot = self.spot(folder, path).ok_or_else(|| self.deny(access, &Path::new("/").join(path), "write"))?;
        if spot.area == Area::Data {
            return Ok(spot);
        }
        let checked = if climbs(&spot.path) || Path::new(path).has_root() {
            Err("a path that is written to cannot hold `..`, or leave its folder".to_owned())
        } else if self.passes_link(&spot.path) {
            Err("it is reached through a link".to_owned())
        } else {
            self.protected(access).check(&spot.path)
        };
        checked.map_err(|cause| never(access, &spot.path, &cause))?;
        if spot.writable { Ok(spot) } else { Err(self.deny(access, &spot.path, "write")) }
    }

    /// Counts a file as open for as long as any descriptor or stream holds it.
    fn hold(&mut self, access: &Access, file: &Arc<File>) -> Result<(), ErrorCode> {
        self.open.retain(|file| file.strong_count() > 0);
        if self.open.len() >= MAX_OPEN {
            access.transcript.note(&format!("denied: more than {MAX_OPEN} open files and folders at once"));
            return Err(ErrorCode::Quota);
        }
        self.open.push(Arc::downgrade(file));
        Ok(())
    }

    fn quota(&mut self, area: Area) -> Arc<Quota> {
        let data = self.data.as_deref().filter(|_| area == Area::Data);
        self.quotas[area as usize].get_or_insert_with(|| data.map_or_else(Quota::of_call, Quota::of_folder)).clone()
    }
}

fn climbs(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

/// Notes something that no grant permits, and gives the guest's error.
fn never(access: &Access, path: &Path, cause: &str) -> ErrorCode {
    access.transcript.note(&format!("denied: {}: {cause}. No grant permits that", path.display()));
    ErrorCode::NotPermitted
}
