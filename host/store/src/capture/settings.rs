//! The capture settings. `capture.json` is what somebody wrote; what is in force is what the owner confirmed, which the
//! custody key signs. So it can be checked while the key store is locked, and cannot be forged by writing a file.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::SignedDuration;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::custody::{Public, is_signed};
use crate::keys::KeyRecord;
use crate::{Error, Result, Store, files};

const WRITTEN: &str = "capture.json";
const CONFIRMED: &str = "capture.confirmed";
const MAX_FILE_BYTES: usize = 64 << 10;
const MAX_TTL_HOURS: f64 = 24.0 * 365.0;

/// One of the things that can be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    /// Prompts and answers.
    Content,
    /// Events' payloads.
    Events,
    /// Claude Code's transcripts.
    Archive,
    /// The pages that prompts link to.
    Freeze,
}

impl Switch {
    /// Every switch.
    pub const ALL: [Self; 4] = [Self::Content, Self::Events, Self::Archive, Self::Freeze];

    /// Its name in the settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Content => "content",
            Self::Events => "events",
            Self::Archive => "archive",
            Self::Freeze => "freeze",
        }
    }

    /// What it does when it is on, to follow "barbless".
    pub fn about(self) -> &'static str {
        match self {
            Self::Content => "keeps each prompt and answer",
            Self::Events => "keeps each event's payload, with its commands, paths and tool output",
            Self::Archive => "keeps Claude Code's transcript when a session ends",
            Self::Freeze => "fetches and keeps up to five pages that a prompt links to",
        }
    }
}

/// The capture settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// See [`Switch::Content`].
    pub content: bool,
    /// See [`Switch::Events`].
    pub events: bool,
    /// See [`Switch::Archive`].
    pub archive: bool,
    /// See [`Switch::Freeze`].
    pub freeze: bool,
    /// How long a prompt waits for its answer.
    pub pending_ttl_hours: f64,
    /// The hosts that `freeze` may fetch from although they are private or local.
    pub freeze_private_hosts: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let freeze_private_hosts = Vec::new();
        Self {
            content: false,
            events: false,
            archive: false,
            freeze: false,
            pending_ttl_hours: 24.0,
            freeze_private_hosts,
        }
    }
}

impl Settings {
    /// Whether a switch is on.
    pub fn is_on(&self, switch: Switch) -> bool {
        self.fields()[switch.name()] == true
    }

    /// How long a prompt waits for its answer.
    pub fn pending_ttl(&self) -> SignedDuration {
        SignedDuration::from_secs_f64(self.pending_ttl_hours.clamp(0.0, MAX_TTL_HOURS) * 3600.0)
    }

    fn fields(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).expect("it is an object")
    }

    fn parse(bytes: &[u8]) -> std::result::Result<Self, String> {
        let read = jsonc_parser::parse_to_serde_value::<Option<Self>>(text(bytes)?, &ParseOptions::default());
        let settings = read.map_err(|error| error.to_string())?.unwrap_or_default();
        if !(settings.pending_ttl_hours > 0.0 && settings.pending_ttl_hours <= MAX_TTL_HOURS) {
            return Err(format!("`pending_ttl_hours` must be above 0 and at most {MAX_TTL_HOURS}"));
        }
        Ok(settings)
    }
}

fn text(bytes: &[u8]) -> std::result::Result<&str, String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} KiB", MAX_FILE_BYTES >> 10));
    }
    Ok(str::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it as that")?.trim_start_matches('\u{feff}'))
}

/// A value other than the default, and the owner's word for it.
#[derive(Serialize, Deserialize)]
struct Consent {
    value: Value,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

fn statement(name: &str, value: &Value) -> String {
    format!("barbless.setting.v1\n{name}\n{value}\n")
}

fn consents(home: &Path) -> BTreeMap<String, Consent> {
    let read = || serde_json::from_slice(&files::read(home, CONFIRMED).ok()??).ok();
    read().unwrap_or_default()
}

/// A setting that the file has otherwise than it is in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Edit {
    /// The setting.
    pub name: String,
    /// Its value in force.
    pub from: Value,
    /// Its value in the file.
    pub to: Value,
}

/// A home's capture settings as they stand.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Capture {
    /// What is in force.
    pub settings: Settings,
    /// What waits for the owner's confirmation.
    pub pending: Vec<Edit>,
    /// Why the file cannot be read, if it cannot.
    pub problem: Option<String>,
    #[serde(skip)]
    pub(super) public: Option<Public>,
}

impl Capture {
    /// Reads them, with neither the store nor the custody key. Whatever is not duly signed is at its default.
    pub fn read(home: &Path) -> Self {
        let consents = consents(home);
        let public = KeyRecord::read(home).ok().flatten().map(|record| record.public);
        let signed = consents.into_iter().filter(|(name, Consent { value, signature })| {
            public.is_some_and(|public| is_signed(&public.signing, &statement(name, value), signature))
        });
        let settings = serde_json::from_value(signed.map(|(name, consent)| (name, consent.value)).collect());
        let mut capture = Self { settings: settings.unwrap_or_default(), public, ..Self::default() };

        let written = files::read(home, WRITTEN).map_err(|error| error.to_string());
        match written.and_then(|bytes| bytes.map(|bytes| Settings::parse(&bytes)).transpose()) {
            Ok(None) => {}
            Ok(Some(written)) => {
                let both = capture.settings.fields().into_iter().zip(written.fields().into_values());
                let edits = both.map(|((name, from), to)| Edit { name, from, to });
                capture.pending = edits.filter(|edit| edit.from != edit.to).collect();
            }
            Err(cause) => capture.problem = Some(format!("{WRITTEN} cannot be read: {cause}")),
        }
        capture
    }

    /// The bytes of the files that [`Self::read`] reads, by which to tell cheaply that nothing changed.
    pub fn stamp(home: &Path) -> [Option<Vec<u8>>; 2] {
        [WRITTEN, CONFIRMED].map(|name| files::read(home, name).ok().flatten())
    }

    /// What the user should hear about the file, if anything.
    pub fn notice(&self) -> Option<String> {
        let names: Vec<_> = self.pending.iter().map(|edit| edit.name.as_str()).collect();
        match &self.problem {
            Some(problem) => Some(format!("{problem}. The settings in force are unchanged.")),
            None if names.is_empty() => None,
            None => Some(format!(
                "An edit of {WRITTEN} is pending, and not in force: {}. Run `barbless capture confirm` or \
                 `barbless capture discard` in a terminal.",
                names.join(", ")
            )),
        }
    }
}

impl Store {
    /// Turns one switch. The caller has the owner's word for it. Turning one off needs no key.
    pub fn set_capture(&self, switch: Switch, on: bool) -> Result<()> {
        self.put_in_force(&[(switch.name().to_owned(), on.into())])
    }

    /// Puts in force exactly the `edits` that the owner was shown.
    pub fn confirm_capture(&self, edits: &[Edit]) -> Result<()> {
        self.put_in_force(&edits.iter().map(|edit| (edit.name.clone(), edit.to.clone())).collect::<Vec<_>>())
    }

    /// Makes the file say what is in force.
    pub fn discard_capture_edits(&self) -> Result<()> {
        let capture = Capture::read(&self.home);
        if capture.problem.is_some() {
            return self.write_settings(&capture.settings);
        }
        self.edit_settings(&capture.pending.into_iter().map(|edit| (edit.name, edit.from)).collect::<Vec<_>>())
    }

    fn put_in_force(&self, values: &[(String, Value)]) -> Result<()> {
        let _lock = files::lock(&self.home, "capture.lock")?;
        let (mut consents, defaults) = (consents(&self.home), Settings::default().fields());
        for (name, value) in values {
            if defaults.get(name) == Some(value) {
                consents.remove(name);
            } else {
                let signature = self.custody()?.sign(&statement(name, value)).to_vec();
                consents.insert(name.clone(), Consent { value: value.clone(), signature });
            }
        }
        files::write(&self.home, CONFIRMED, &serde_json::to_vec_pretty(&consents).expect("it is JSON"))?;
        self.edit_settings(values)
    }

    fn write_settings(&self, settings: &Settings) -> Result<()> {
        files::write(&self.home, WRITTEN, format!("{:#}\n", Value::Object(settings.fields())).as_bytes())
    }

    /// Sets `values` in the file, and keeps its comments and its other edits. One that cannot be read is left alone.
    fn edit_settings(&self, values: &[(String, Value)]) -> Result<()> {
        let Some(bytes) = files::read(&self.home, WRITTEN)? else {
            return self.write_settings(&Capture::read(&self.home).settings);
        };
        let Ok(written) = Settings::parse(&bytes).map(|written| written.fields()) else { return Ok(()) };
        let root = CstRootNode::parse(text(&bytes).map_err(Error::Invalid)?, &ParseOptions::default());
        let root = root.map_err(|error| Error::Invalid(error.to_string()))?;
        let object = root.object_value_or_set();
        for (name, value) in values.iter().filter(|(name, value)| written.get(name) != Some(value)) {
            match object.get(name) {
                Some(property) => property.set_value(input(value)),
                None => drop(object.append(name, input(value))),
            }
        }
        files::write(&self.home, WRITTEN, root.to_string().as_bytes())
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Bool(on) => CstInputValue::Bool(*on),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Null | Value::Object(_) => CstInputValue::Null,
    }
}
