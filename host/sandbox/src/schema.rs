//! The part of JSON Schema in which a manifest describes `with`. A manifest is read before anyone trusts it, so this has
//! no references and no patterns: checking takes bounded time, and opens nothing. An unknown keyword is an error.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Schema {
    r#type: Option<Types>,
    r#enum: Option<Vec<Value>>,
    any_of: Vec<Schema>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    min_length: Option<f64>,
    max_length: Option<f64>,
    items: Option<Box<Schema>>,
    min_items: Option<f64>,
    max_items: Option<f64>,
    properties: BTreeMap<String, Schema>,
    required: Vec<String>,
    additional_properties: Option<More>,
    default: Option<Value>,
    #[serde(rename = "description")]
    _description: IgnoredAny,
    #[serde(rename = "title")]
    _title: IgnoredAny,
    #[serde(rename = "examples")]
    _examples: IgnoredAny,
    #[serde(rename = "$schema")]
    _dialect: IgnoredAny,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a `type` is string, integer, number, boolean, array, object or null, or a list of those"
)]
enum Types {
    One(Type),
    Any(Vec<Type>),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
    Null,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "`additionalProperties` is true, false or a valid schema")]
enum More {
    Allowed(bool),
    Like(Box<Schema>),
}

/// Where a hook's `with` departs from the schema.
#[derive(Debug, PartialEq)]
pub struct Mismatch {
    /// The keys and indexes that lead to the value.
    pub path: Vec<String>,
    /// What the value should be.
    pub expected: String,
}

impl Type {
    /// Its name in a sentence, and whether `value` has it.
    fn of(self, value: &Value) -> (&'static str, bool) {
        match self {
            Self::String => ("a string", value.is_string()),
            Self::Integer => ("a whole number", value.is_i64() || value.is_u64()),
            Self::Number => ("a number", value.is_number()),
            Self::Boolean => ("true or false", value.is_boolean()),
            Self::Array => ("a list", value.is_array()),
            Self::Object => ("an object", value.is_object()),
            Self::Null => ("null", value.is_null()),
        }
    }
}

fn expect(holds: bool, expected: impl FnOnce() -> String) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(Mismatch { path: Vec::new(), expected: expected() }) }
}

fn between(size: f64, least: Option<f64>, most: Option<f64>, unit: &str) -> Result<(), Mismatch> {
    least.map_or(Ok(()), |least| expect(size >= least, || format!("at least {least}{unit}")))?;
    most.map_or(Ok(()), |most| expect(size <= most, || format!("at most {most}{unit}")))
}

fn under(key: impl ToString) -> impl FnOnce(Mismatch) -> Mismatch {
    move |mut mismatch| {
        mismatch.path.insert(0, key.to_string());
        mismatch
    }
}

impl Schema {
    /// Checks each key's `default`.
    pub(crate) fn check_defaults(&self) -> Result<(), Mismatch> {
        self.properties.iter().try_for_each(|(key, schema)| {
            schema.default.iter().try_for_each(|default| schema.check(default)).map_err(under(key))
        })
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), Mismatch> {
        let either = |choices: Vec<String>| {
            if choices.is_empty() { "left out, as no value is allowed".into() } else { choices.join(" or ") }
        };
        let types = match &self.r#type {
            Some(Types::One(one)) => std::slice::from_ref(one),
            Some(Types::Any(any)) => any,
            None => &[],
        };
        let typed = types.is_empty() || types.iter().any(|kind| kind.of(value).1);
        expect(typed, || either(types.iter().map(|kind| kind.of(value).0.into()).collect()))?;
        if let Some(choices) = &self.r#enum {
            expect(choices.contains(value), || either(choices.iter().map(Value::to_string).collect()))?;
        }
        let missed: Vec<_> = self.any_of.iter().map_while(|schema| schema.check(value).err()).collect();
        let fits = self.any_of.is_empty() || missed.len() < self.any_of.len();
        expect(fits, || either(missed.into_iter().map(|mismatch| mismatch.expected).collect()))?;

        match value {
            Value::Number(number) => between(number.as_f64().unwrap_or_default(), self.minimum, self.maximum, ""),
            Value::String(text) => {
                between(text.chars().count() as f64, self.min_length, self.max_length, " characters")
            }
            Value::Array(items) => {
                between(items.len() as f64, self.min_items, self.max_items, " entries")?;
                let Some(schema) = &self.items else { return Ok(()) };
                items.iter().enumerate().try_for_each(|(index, item)| schema.check(item).map_err(under(index)))
            }
            Value::Object(fields) => {
                for key in &self.required {
                    expect(fields.contains_key(key), || format!("an object with `{key}`"))?;
                }
                fields.iter().try_for_each(|(key, field)| self.check_field(key, field).map_err(under(key)))
            }
            Value::Bool(_) | Value::Null => Ok(()),
        }
    }

    fn check_field(&self, key: &str, field: &Value) -> Result<(), Mismatch> {
        match (self.properties.get(key), &self.additional_properties) {
            (Some(schema), _) => schema.check(field),
            (None, Some(More::Like(schema))) => schema.check(field),
            (None, Some(More::Allowed(allowed))) => expect(*allowed, || "left out, as it is unknown".into()),
            (None, None) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn each_keyword_takes_a_value_and_refuses_another() {
        for (schema, good, bad, expected) in [
            (json!({"type": "integer"}), json!(3), json!(3.5), "a whole number"),
            (json!({"type": ["string", "null"]}), json!(null), json!(1), "a string or null"),
            (json!({"enum": ["a", 1]}), json!(1), json!("b"), "\"a\" or 1"),
            (json!({"minimum": 2, "maximum": 4}), json!(4), json!(5), "at most 4"),
            (json!({"minLength": 2}), json!("éé"), json!("é"), "at least 2 characters"),
            (json!({"maxItems": 1}), json!([1]), json!([1, 2]), "at most 1 entries"),
            (json!({"required": ["a"]}), json!({"a": 1}), json!({}), "an object with `a`"),
            (json!({"additionalProperties": {"type": "number"}}), json!({"a": 1}), json!({"a": ""}), "a number"),
            (json!({"anyOf": [{"type": "array"}, {"enum": [0]}]}), json!(0), json!(1), "a list or 0"),
        ] {
            let schema: Schema = from_value(schema).unwrap();
            assert_eq!(schema.check(&good), Ok(()));
            assert_eq!(schema.check(&bad).unwrap_err().expected, expected);
        }
    }

    #[test]
    fn an_empty_enum_still_says_what_it_expects() {
        let schema: Schema = from_value(json!({"enum": []})).unwrap();
        assert_eq!(schema.check(&json!(1)).unwrap_err().expected, "left out, as no value is allowed");
    }

    #[test]
    fn a_mismatch_has_its_path() {
        let schema: Schema = from_value(json!({"properties": {"a": {"items": {"type": "string"}}}})).unwrap();
        assert_eq!(schema.check(&json!({"a": ["", 1]})).unwrap_err().path, ["a", "1"]);
    }
}
