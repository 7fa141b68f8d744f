//! What a component says of itself, in a custom section that is read without compiling anything.

use barbless_agents::EventKind;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wasmparser::{Parser, Payload};

use crate::Needs;

const SECTION: &str = "barbless-manifest";

/// A plugin's `plugin.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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

    pub(crate) fn read(wasm: &[u8]) -> Result<Self, String> {
        if Parser::is_core_wasm(wasm) {
            return Err("it is a core WebAssembly module, not a component; build it for wasm32-wasip2".into());
        }
        if !Parser::is_component(wasm) {
            return Err("it is not a WebAssembly component".into());
        }
        let mut found = None;
        for payload in Parser::new(0).parse_all(wasm) {
            match payload.map_err(|error| format!("it is damaged or cut short ({})", error.message()))? {
                Payload::CustomSection(section) if section.name() == SECTION => found = Some(section.data()),
                _ => {}
            }
        }
        let json = found.ok_or("it has no barbless manifest")?;
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        serde_json::from_slice(json).map_err(|error| format!("its manifest is wrong: {error}"))
    }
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
