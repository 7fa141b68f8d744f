//! Changes to a hook file's text that keep its comments, order and layout.

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

use super::document::{BOM, Problem, SYNTAX, decode};
use super::hook::default_id;

/// A hook file that is being changed.
pub(crate) struct Editor {
    root: CstRootNode,
    hooks: CstArray,
    bom: bool,
}

impl Editor {
    pub(crate) fn open(bytes: Option<&[u8]>) -> Result<Self, Problem> {
        let text = bytes.map(decode).transpose()?.filter(|text| !text.trim().is_empty());
        let root = CstRootNode::parse(text.unwrap_or("{\n  \"hooks\": []\n}\n"), &SYNTAX)
            .map_err(|error| Problem::on(Some(error.line_display()), error.kind().to_string()))?;
        let hooks = root.object_value_or_create().and_then(|file| file.array_value_or_create("hooks"));
        let hooks = hooks.ok_or_else(|| "expected an object such as {\"hooks\": []}".to_owned())?;
        Ok(Self { root, hooks, bom: bytes.is_some_and(|bytes| bytes.starts_with(BOM.as_bytes())) })
    }

    /// Each hook with its id, written or not.
    fn all(&self) -> impl Iterator<Item = (String, CstObject)> {
        self.hooks.elements().into_iter().enumerate().filter_map(|(index, hook)| {
            let hook = hook.as_object()?;
            let text = |key| hook.get(key)?.value()?.as_string_lit()?.decoded_value().ok();
            let own = text("id").unwrap_or_else(|| default_id(&text("do").unwrap_or_default(), index));
            Some((own.trim().to_owned(), hook))
        })
    }

    /// The hook with this id.
    pub(crate) fn find(&self, id: &str) -> Option<CstObject> {
        self.all().find_map(|(own, hook)| (own == id).then_some(hook))
    }

    /// A hook's id as it is now. One that is not written follows the hook's action.
    pub(crate) fn id_of(&self, hook: &CstObject) -> String {
        self.all().find_map(|(id, other)| (other.child_index() == hook.child_index()).then_some(id)).unwrap_or_default()
    }

    pub(crate) fn append(&self, hook: &Map<String, Value>) -> CstObject {
        self.hooks.ensure_multiline();
        self.hooks.append(input(&Value::Object(hook.clone()))).as_object().expect("an object was appended")
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.bom { BOM } else { "" }, self.root)
    }
}

/// Sets some keys of a hook, and of the objects directly in it such as `when`. `null` removes a key.
pub(crate) fn patch(hook: &CstObject, fields: &Map<String, Value>) {
    merge(hook, fields, true);
}

fn merge(object: &CstObject, fields: &Map<String, Value>, outermost: bool) {
    for (key, value) in fields {
        match (object.get(key), value) {
            (Some(property), Value::Null) => property.remove(),
            (None, Value::Null) => {}
            (None, Value::Object(inner)) if inner.values().all(Value::is_null) => {}
            (_, Value::Object(inner)) if outermost || inner.values().any(Value::is_null) => {
                merge(&object.object_value_or_set(key), inner, false);
            }
            (Some(property), _) => property.set_value(input(value)),
            (None, _) => drop(object.append(key, input(value))),
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, field)| (key.clone(), input(field))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::language::document::Document;

    const START: &str = "\u{feff}// top\r\n{ \"hooks\": [\r\n  // mine\r\n  { \"id\": \"kept\", /* why */ \"do\": \"ask\", },\r\n] }\r\n";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 100, ..ProptestConfig::default() })]

        #[test]
        fn edits_give_what_a_model_gives_and_keep_comments(steps in prop::collection::vec((0..3u8, "[abc]", ".{0,8}"), 0..10)) {
            let (mut text, mut model) = (START.to_owned(), vec![json!({"id": "kept", "do": "ask"})]);
            for (step, id, reason) in steps {
                let editor = Editor::open(Some(text.as_bytes())).unwrap();
                let fields = json!({"id": id, "with": {"reason": reason}});
                match (editor.find(&id), model.iter().position(|hook| hook["id"] == id)) {
                    (Some(hook), Some(at)) if step == 0 => {
                        hook.remove();
                        model.remove(at);
                    }
                    (Some(hook), Some(at)) => {
                        patch(&hook, fields.as_object().unwrap());
                        model[at] = fields;
                    }
                    (found, at) => {
                        prop_assert!(found.is_none() && at.is_none());
                        editor.append(fields.as_object().unwrap());
                        model.push(fields);
                    }
                }
                text = editor.text();
            }
            let read: Vec<_> = Document::parse(text.as_bytes()).unwrap().hooks.into_iter().map(|(_, json)| json).collect();
            prop_assert_eq!(read, model);
            prop_assert!(text.starts_with("\u{feff}// top\r\n") && text.contains("// mine\r\n") && text.contains("/* why */"), "{}", text);
        }

        #[test]
        fn a_damaged_file_is_read_or_refused_on_one_of_its_lines(at in 0..START.len(), junk in "[\\[\\]{}\",:/*\\\\a1é\n]{0,3}", cut in 0..4usize) {
            let mut bytes = START.as_bytes().to_vec();
            bytes.splice(at..(at + cut).min(START.len()), junk.bytes());
            if let Err(Problem { line: Some(line), .. }) = Document::parse(&bytes) {
                prop_assert!((1..=bytes.split(|byte| *byte == b'\n').count()).contains(&line));
            }
        }
    }
}
