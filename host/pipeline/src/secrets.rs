//! The owner's named secrets, kept in one encrypted file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;

use crate::Keeper;
use crate::mask::Masker;
use crate::sources::disk::{self, Watch};

/// A shorter value would also mask ordinary words, and hide them from guards.
const MIN_BYTES: usize = 6;
const MAX_BYTES: usize = 64 << 10;
const PURPOSE: &str = "secrets";

/// A home's named secrets.
pub struct Secrets {
    path: PathBuf,
    keeper: Arc<dyn Keeper>,
    loaded: Mutex<Option<(Watch, Arc<Known>)>>,
}

/// The secrets as they are now.
pub(crate) struct Known {
    pub values: Arc<BTreeMap<String, String>>,
    pub masker: Masker,
    /// Why the file could not be read, if it could not.
    pub problem: Option<String>,
}

impl Secrets {
    /// The secrets of the home at `home`.
    pub fn new(home: &Path, keeper: Arc<dyn Keeper>) -> Self {
        Self { path: home.join("secrets.sealed"), keeper, loaded: Mutex::default() }
    }

    /// Their names, in order.
    pub fn names(&self) -> Result<Vec<String>, String> {
        Ok(self.read()?.into_keys().collect())
    }

    /// Checks that a secret could be called `name`.
    pub fn check_name(name: &str) -> Result<(), String> {
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        let fits = plain && (1..=64).contains(&name.len());
        fits.then_some(()).ok_or_else(|| "a name is 1 to 64 letters, digits, `_`, `-` or `.`".into())
    }

    /// Sets one, in place of any of that name.
    pub fn set(&self, name: &str, value: &str) -> Result<(), String> {
        Self::check_name(name)?;
        if !(MIN_BYTES..=MAX_BYTES).contains(&value.len()) {
            return Err(format!("a secret is {MIN_BYTES} bytes to {} KiB long", MAX_BYTES >> 10));
        }
        self.change(|values| drop(values.insert(name.into(), value.into())))
    }

    /// Removes one, and says whether it was there.
    pub fn remove(&self, name: &str) -> Result<bool, String> {
        self.change(|values| values.remove(name).is_some())
    }

    fn change<T>(&self, change: impl FnOnce(&mut BTreeMap<String, String>) -> T) -> Result<T, String> {
        let _lock = disk::lock_edits(self.path.parent().unwrap_or(&self.path))?;
        let mut values = self.read()?;
        let result = change(&mut values);
        disk::write_private(
            &self.path,
            &self.keeper.seal(PURPOSE, &serde_json::to_vec(&values).expect("it is JSON"))?,
        )?;
        Ok(result)
    }

    fn read(&self) -> Result<BTreeMap<String, String>, String> {
        let values = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
            sealed => sealed.map_err(|error| error.to_string()).and_then(|sealed| {
                serde_json::from_slice(&self.keeper.unseal(PURPOSE, &sealed)?).map_err(|_| "it is damaged".to_owned())
            }),
        };
        values.map_err(|cause| format!("{} cannot be read: {cause}", self.path.display()))
    }

    /// Reads the file again if it changed. If it cannot be read, the values last seen stay masked.
    pub(crate) fn current(&self) -> Arc<Known> {
        let mut loaded = self.loaded.lock();
        if let Some((_, known)) = loaded.as_ref().filter(|(watch, known)| known.problem.is_none() && watch.is_current())
        {
            return known.clone();
        }
        let mut watch = Watch::default();
        watch.add(&self.path);
        let (values, problem) = match self.read() {
            Ok(values) => (Arc::new(values), None),
            Err(problem) => (loaded.as_ref().map(|(_, known)| known.values.clone()).unwrap_or_default(), Some(problem)),
        };
        let known = Arc::new(Known { masker: Masker::new(&values), values, problem });
        *loaded = Some((watch, known.clone()));
        known
    }
}
