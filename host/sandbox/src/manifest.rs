//! What a component says of itself, in a custom section that is read without compiling anything.

use barbless_agents::EventKind;
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::schema::{Mismatch, Schema};
use crate::{Grant, Narrowing, Needs};

/// The version of the WIT package.
pub const INTERFACE_VERSION: &str = "0.1.0";
const HANDLER: &str = "barbless:plugin/handler@";
const MAX_BYTES: usize = 64 << 10;
const SECTION: &str = "barbless-manifest";

/// A plugin's `plugin.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `name` and a `version`")]
pub struct Manifest {
    /// What it calls itself. Hooks name it by its file instead.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// What it does, in a sentence.
    #[serde(default)]
    pub description: String,
    /// The events on which it runs when no hook names it, or the hook names no event.
    #[serde(default)]
    pub events: Vec<EventKind>,
    /// Whether it may refuse or ask. One that may is a guard: if it fails before a tool, the tool is held up.
    #[serde(default = "yes")]
    pub refuses: bool,
    /// A JSON Schema for a hook's `with`.
    #[serde(default)]
    pub with: Map<String, Value>,
    /// What it asks to be granted.
    #[serde(default)]
    pub needs: Needs,
    #[serde(skip)]
    schema: Schema,
}

fn yes() -> bool {
    true
}

impl Manifest {
    /// A hook's `with`, and the schema's `default` for each key that it lacks.
    pub fn with_defaults(&self, given: &Map<String, Value>) -> Map<String, Value> {
        let mut with = given.clone();
        for (key, schema) in self.with.get("properties").and_then(Value::as_object).into_iter().flatten() {
            if let Some(default) = schema.get("default") {
                with.entry(key).or_insert_with(|| default.clone());
            }
        }
        with
    }

    /// Checks the values of a hook's `with`, which takes none of the plugin's code.
    pub fn check(&self, with: &Value) -> Result<(), Mismatch> {
        self.schema.check(with)
    }

    /// Reads a `plugin.json`, which may have comments and trailing commas.
    pub fn parse(file: &[u8]) -> Result<Self, String> {
        if file.len() > MAX_BYTES {
            return Err(format!("it is larger than {} KiB", MAX_BYTES >> 10));
        }
        let text = str::from_utf8(file).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}');
        let syntax = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
        let mut manifest: Self = parse_to_serde_value(text, &syntax).map_err(|error| error.to_string())?;
        if !Self::is_name(&manifest.name) {
            return Err(format!("its `name` is not {}", Self::NAME_RULE));
        }
        // Written out and read again for serde_json's bound on nesting, as checking recurses as deep.
        let schema = serde_json::from_str::<Value>(&Value::Object(manifest.with.clone()).to_string());
        manifest.schema = schema.and_then(serde_json::from_value).map_err(|error| format!("in `with`: {error}"))?;
        manifest.schema.check_defaults().map_err(|Mismatch { path, expected }| {
            format!("in `with`: the default of `{}` should be {expected}", path.join("."))
        })?;
        manifest.grant().map_err(|cause| format!("in `needs`: {cause}"))?;
        Ok(manifest)
    }

    /// What [`Self::is_name`] takes, in words.
    pub const NAME_RULE: &str = "a letter and then up to 63 letters, digits, - or _";

    /// Whether a plugin may be called this. It becomes the name of a file.
    pub fn is_name(name: &str) -> bool {
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        plain && name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphabetic())
    }

    /// What it gets as the owner's action when no hook narrows or fills in anything.
    pub fn grant(&self) -> Result<Grant, String> {
        Grant::new(&self.needs, &Narrowing::default(), &self.with_defaults(&Map::new()), false)
    }

    pub(crate) fn read(wasm: &[u8]) -> Result<Self, String> {
        if Parser::is_core_wasm(wasm) {
            return Err("it is a core WebAssembly module, not a component; build it for wasm32-wasip2".into());
        }
        if !Parser::is_component(wasm) {
            return Err(if wasm.is_empty() { "it is empty" } else { "it is not a WebAssembly component" }.into());
        }
        let (mut found, mut handler) = (None, None);
        let damaged = |error: BinaryReaderError| format!("it is damaged or cut short ({})", error.message());
        for payload in Parser::new(0).parse_all(wasm) {
            match payload.map_err(damaged)? {
                Payload::CustomSection(section) if section.name() == SECTION => found = Some(section.data()),
                Payload::ComponentExportSection(exports) => {
                    for export in exports {
                        handler = export.map_err(damaged)?.name.name.strip_prefix(HANDLER).or(handler);
                    }
                }
                _ => {}
            }
        }
        // First, since another version's manifest may have keys that this one does not know.
        check_version(handler.ok_or("it exports no barbless handler, so it is no action or is cut short")?)?;
        let file = found.ok_or("it has no barbless manifest; build it with `barbless plugin build`")?;
        Self::parse(file).map_err(|cause| format!("its manifest is wrong: {cause}"))
    }
}

/// A component runs if its interface differs from ours only by an earlier patch number.
fn check_version(theirs: &str) -> Result<(), String> {
    let numbers = |version: &str| version.split('.').map(|part| part.parse().unwrap_or(u32::MAX)).collect::<Vec<_>>();
    let (their_numbers, our_numbers) = (numbers(theirs), numbers(INTERFACE_VERSION));
    let (age, remedy) = match their_numbers > our_numbers {
        true => ("a newer", "upgrade barbless, or build it again with this one"),
        false if their_numbers.starts_with(&our_numbers[..2]) => return Ok(()),
        false => ("an older", "build it again with `barbless plugin build`"),
    };
    Err(format!(
        "it is built for {age} plugin interface ({theirs:.20}, and this barbless has {INTERFACE_VERSION}); {remedy}"
    ))
}

/// A component with a manifest added at its end, which stands in for any that it had.
pub fn with_manifest(wasm: &[u8], manifest: &[u8]) -> Vec<u8> {
    // The length is LEB128, padded to five bytes.
    let length = 1 + SECTION.len() + manifest.len();
    let length = [0, 7, 14, 21, 28].map(|shift| (length >> shift) as u8 & 0x7f | if shift < 28 { 0x80 } else { 0 });
    [code(wasm), &[0], &length, &[SECTION.len() as u8], SECTION.as_bytes(), manifest].concat()
}

/// A component less a manifest at its end, so that changing only the manifest compiles nothing.
pub(crate) fn code(wasm: &[u8]) -> &[u8] {
    let mut sections = wasmparser::BinaryReader::new(wasm, 0);
    let mut find = || {
        sections.read_bytes(8).ok()?;
        loop {
            let (start, id, mut body) =
                (sections.current_position(), sections.read_u8().ok()?, sections.read_reader().ok()?);
            if sections.eof() && id == 0 && body.read_string().ok()? == SECTION {
                return Some(&wasm[..start]);
            }
        }
    };
    find().unwrap_or(wasm)
}
