//! Splices tables into TOML. Printing an edited document would change its line endings and regroup its dotted keys.

use std::ops::Range;

use serde::Serialize;
use toml_edit::ser::ValueSerializer;
use toml_edit::{Document, InlineTable, Item, Key, Value};

use crate::{line_start, newline};

/// Takes out the table at `path`, and adds `value` as that table at the end. Comments stay where they are.
pub fn put_toml(text: &str, path: &[String], value: Option<&serde_json::Value>) -> Result<String, String> {
    if let Some(rest) = text.strip_prefix('\u{feff}') {
        return Ok(format!("\u{feff}{}", put_toml(rest, path, value)?));
    }
    let value =
        value.map(|value| value.serialize(ValueSerializer::new())).transpose().map_err(|error| error.to_string())?;
    let document = Document::parse(text).map_err(|error| error.message().to_owned())?;
    let (mut edited, mut item) = (text.to_owned(), Some(document.as_item()));
    for (depth, key) in path.iter().enumerate() {
        match item {
            // An inline table cannot be added to from outside.
            Some(Item::Value(inline)) => {
                let span = inline.span().ok_or("a table has no place in the text")?;
                let mut inline: Value = text[span.clone()].parse().map_err(|_| "an inline table cannot be read")?;
                put_inline(&mut inline, &path[depth..], value)?;
                edited.replace_range(span, &inline.to_string());
                return Ok(edited);
            }
            Some(Item::ArrayOfTables(_)) => return Err(not_a_table(key)),
            _ => item = item.and_then(|item| item.get(key)),
        }
    }

    let mut cuts = Vec::new();
    item.into_iter().for_each(|item| lines_of(text, item, &mut cuts));
    cuts.sort_by_key(|cut| cut.start);
    cuts.into_iter().rev().for_each(|cut| edited.replace_range(cut, ""));

    if let Some(Value::InlineTable(table)) = value {
        let line = newline(text);
        if !edited.is_empty() {
            edited += &line.repeat(if edited.ends_with('\n') { 1 } else { 2 });
        }
        let header: Vec<_> = path.iter().map(|key| Key::new(key).to_string()).collect();
        edited += &format!("[{}]{line}", header.join("."));
        table.iter().for_each(|(key, value)| edited += &format!("{} = {value}{line}", Key::new(key)));
    }
    Ok(edited)
}

fn not_a_table(key: &str) -> String {
    format!("what should hold `{key}` is not a table")
}

fn put_inline(holder: &mut Value, path: &[String], value: Option<Value>) -> Result<(), String> {
    let Some((key, below)) = path.split_first() else { return Ok(()) };
    let table = holder.as_inline_table_mut().ok_or_else(|| not_a_table(key))?;
    match value {
        Some(value) if below.is_empty() => drop(table.insert(key, value)),
        None if below.is_empty() => drop(table.remove(key)),
        None if !table.contains_key(key) => {}
        value => put_inline(table.entry(key).or_insert(InlineTable::new().into()), below, value)?,
    }
    Ok(())
}

/// The headers and `key = value` lines that make up `item`.
fn lines_of(text: &str, item: &Item, cuts: &mut Vec<Range<usize>>) {
    let whole = |span: Range<usize>| {
        let rest = text[span.end..].split_inclusive('\n').next().unwrap_or_default();
        line_start(text, span.start)..span.end + rest.find('#').unwrap_or(rest.len())
    };
    let tables: Vec<_> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter().collect(),
        other => return cuts.extend(other.span().map(whole)),
    };
    for table in tables {
        if let Some(span) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
            let mut header = whole(span);
            // With the blank line that set it apart.
            let above = line_start(text, header.start.saturating_sub(1));
            if text[above..header.start].trim().is_empty() {
                header.start = above;
            }
            cuts.push(header);
        }
        table.iter().for_each(|(_, item)| lines_of(text, item, cuts));
    }
}
