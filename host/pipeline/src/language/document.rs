//! A hook file's text: read strictly, with a line number for each mistake.

use std::collections::HashSet;
use std::fmt;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::Serialize;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::spec::{HookFile, HookSpec};
use crate::text::{shortened, unknown};

pub(crate) const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_HOOKS: usize = 5000;
const MAX_DEPTH: usize = 32;
pub(crate) const BOM: &str = "\u{feff}";

/// JSON with comments and trailing commas, and no other liberty: a missing comma is more likely a slip than a style.
pub const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A mistake in a hook file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Its line, from 1, if it has one.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// The keys and indices that lead to it from the file's root, as far as that is known.
    #[serde(skip)]
    pub path: Vec<String>,
}

impl Problem {
    pub(crate) fn on(line: Option<usize>, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), path: Vec::new() }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::on(None, message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "line {line}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// A mistake within one hook, at a path of keys and indices.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub path: Vec<String>,
    pub message: String,
}

impl Mistake {
    pub(crate) fn at(key: &str, message: impl Into<String>) -> Self {
        Self { path: vec![key.to_owned()], message: message.into() }
    }

    pub(crate) fn under(mut self, key: impl ToString) -> Self {
        self.path.insert(0, key.to_string());
        self
    }
}

/// A file whose syntax and keys are right.
pub(crate) struct Document<'a> {
    lines: Lines,
    root: Node<'a>,
    /// Each hook, and its JSON.
    pub hooks: Vec<(HookSpec, Value)>,
}

/// The offset of each line break.
struct Lines(Vec<usize>);

impl Lines {
    fn of(&self, offset: usize) -> Option<usize> {
        Some(self.0.partition_point(|line_break| *line_break < offset) + 1)
    }
}

/// A file's bytes as text, less any BOM.
pub(crate) fn decode(bytes: &[u8]) -> Result<&str, Problem> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        Problem::on(Some(line), "the file is not UTF-8; save it in that encoding")
    })?;
    if text.contains('\0') {
        return Err("the file holds NUL bytes, as UTF-16 does; save it as UTF-8".to_owned().into());
    }
    Ok(text.strip_prefix(BOM).unwrap_or(text))
}

impl<'a> Document<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Problem> {
        let text = decode(bytes)?;
        let lines = Lines(text.match_indices('\n').map(|(offset, _)| offset).collect());
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX).map_err(|error| {
            let there = text.get(error.range().start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
            let word = shortened(there.split([' ', ',', ':']).next().unwrap_or_default(), 12);
            let message = format!("{} at `{word}` (column {}): this is not JSON", error.kind(), error.column_display());
            Problem::on(Some(error.line_display()), message)
        })?;
        let root = parsed.value.ok_or_else(|| "the file is empty; for no hooks, write {\"hooks\": []}".to_owned())?;
        check_shape(&root, 0, true).map_err(|(offset, message)| Problem::on(lines.of(offset), message))?;
        let mut json = Value::from(root.clone());
        let mut document = Self { lines, root, hooks: Vec::new() };
        if !json.is_object() {
            return Err(Problem::on(Some(1), "expected an object such as {\"hooks\": []}"));
        }

        let file: HookFile = serde_path_to_error::deserialize(&json).map_err(|error| {
            let path = error.path().iter().map(|segment| match segment {
                Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            });
            document.problem(Mistake { path: path.collect(), message: reword(&error) })
        })?;
        if file.hooks.len() > MAX_HOOKS {
            return Err(format!("a file holds at most {MAX_HOOKS} hooks").into());
        }
        let written = json["hooks"].as_array_mut().map(std::mem::take).unwrap_or_default();
        document.hooks = file.hooks.into_iter().zip(written).collect();
        Ok(document)
    }

    /// A mistake at a path from the file's root, with the line of as much of that path as exists.
    pub(crate) fn problem(&self, mistake: Mistake) -> Problem {
        let (mut node, mut offset) = (&self.root, self.root.start());
        for step in &mistake.path {
            let child = match node {
                Node::Object(object) => object.get(step).map(|property| (&property.value, property.start())),
                Node::Array(array) => {
                    step.parse().ok().and_then(|at: usize| array.elements.get(at)).map(|item| (item, item.start()))
                }
                _ => None,
            };
            let Some(child) = child else { break };
            (node, offset) = child;
        }
        Problem { line: self.lines.of(offset), message: mistake.message, path: mistake.path }
    }
}

/// Refuses what would otherwise be read in silence: a key given twice, and a list where an object's keys are meant.
fn check_shape(node: &Node, depth: usize, ours: bool) -> Result<(), (usize, String)> {
    match node {
        _ if depth > MAX_DEPTH => Err((node.start(), format!("it is nested more than {MAX_DEPTH} deep"))),
        Node::Array(array) => array.elements.iter().try_for_each(|item| check_shape(item, depth + 1, ours)),
        Node::Object(object) => {
            let mut seen = HashSet::new();
            object.properties.iter().try_for_each(|property| match (property.name.as_str(), &property.value) {
                (name, _) if !seen.insert(name) => Err((property.start(), format!("the key `{name}` is given twice"))),
                // The keys within `with` are the action's own.
                (name, value) if name == "with" || !ours => check_shape(value, depth + 1, false),
                (name @ ("when" | "not" | "limit" | "grant"), Node::Array(_)) => {
                    Err((property.start(), format!("`{name}` is an object, not a list")))
                }
                (name @ ("hooks" | "any"), Node::Array(items))
                    if items.elements.iter().any(|item| item.as_array().is_some()) =>
                {
                    Err((property.start(), format!("`{name}` is a list of objects, not of lists")))
                }
                (_, value) => check_shape(value, depth + 1, true),
            })
        }
        _ => Ok(()),
    }
}

/// serde's message, with the nearest known key in place of a list of all of them.
fn reword(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let message = error.inner().to_string();
    let key = error.path().iter().rev().find_map(|segment| match segment {
        Segment::Map { key } => Some(key),
        _ => None,
    });
    match (key, message.rsplit_once("`, expected ").filter(|_| message.starts_with("unknown field"))) {
        (Some(key), Some((_, known))) => unknown("key", key, known.split('`').skip(1).step_by(2)),
        _ if message.starts_with("missing field") => message.replace("missing field", "missing key"),
        (Some(key), None) => format!(
            "`{key}`: {}",
            message.replace("expected u32", "expected a whole number").replace("expected f64", "expected a number")
        ),
        (None, _) => message,
    }
}
