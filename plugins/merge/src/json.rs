//! Splices into JSON with comments, in the layout that the text already has.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, tokens::Token};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};

use crate::{line_start, newline};

/// One step from a container to what it holds.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// Sets `value` at `path`, with the objects on the way. With none, removes it, and the objects that it leaves empty.
pub fn put_json(text: &str, path: &[String], value: Option<&Value>) -> Result<String, String> {
    let (mut json, path) = (Json(text.to_owned()), path.iter().map(|key| Step::Key(key)).collect::<Vec<_>>());
    match value {
        Some(value) => json.set(&path, value)?,
        None if json.remove(&path)? => json.prune(&path[..path.len() - 1])?,
        None => {}
    }
    Ok(json.0)
}

pub(crate) struct Json(pub String);

/// Where an object or array and its members lie.
struct Container {
    /// Between its brackets.
    inside: Range<usize>,
    members: Vec<Range<usize>>,
}

impl Container {
    fn of(node: &Node) -> Option<Self> {
        let members = match node {
            Node::Object(object) => object.properties.iter().map(|member| member.start()..member.end()).collect(),
            Node::Array(array) => array.elements.iter().map(|member| member.start()..member.end()).collect(),
            _ => return None,
        };
        Some(Self { inside: node.start() + 1..node.end() - 1, members })
    }
}

/// The member that `step` names, and its place among the others.
fn member<'n, 't>(node: &'n Node<'t>, step: Step) -> Result<Option<(usize, &'n Node<'t>)>, String> {
    Ok(match (node, step) {
        (Node::Object(object), Step::Key(key)) => {
            let mut named = object.properties.iter().enumerate().filter(|(_, member)| member.name.as_str() == key);
            let first = named.next();
            if named.next().is_some() {
                return Err(format!("it has the key `{key}` twice, and an agent reads only one of them"));
            }
            first.map(|(index, member)| (index, &member.value))
        }
        (Node::Array(array), Step::Index(index)) => array.elements.get(index).map(|element| (index, element)),
        (_, Step::Key(key)) => return Err(format!("what should hold `{key}` is not an object")),
        (_, Step::Index(_)) => return Err("what should be a list is none".into()),
    })
}

/// `value` inside the containers that `path` leads through.
fn nested(path: &[Step], value: &Value) -> Value {
    path.iter().rev().fold(value.clone(), |inner, step| match step {
        Step::Key(key) => json!({ *key: inner }),
        Step::Index(_) => json!([inner]),
    })
}

impl Json {
    /// Calls `look` with as much of `path` as exists, and the node there. None for a text with no value.
    fn walk<T>(&self, path: &[Step], look: impl FnOnce(usize, &Node) -> T) -> Result<Option<T>, String> {
        let parsed = jsonc_parser::parse_to_ast(&self.0, &CollectOptions::default(), &ParseOptions::default());
        let Some(root) = parsed.map_err(|error| error.to_string())?.value else { return Ok(None) };
        let (mut node, mut depth) = (&root, 0);
        while let Some((_, inner)) = path.get(depth).map_or(Ok(None), |step| member(node, *step))? {
            (node, depth) = (inner, depth + 1);
        }
        Ok(Some(look(depth, node)))
    }

    /// The value at `path`, or null.
    pub(crate) fn get(&self, path: &[Step]) -> Result<Value, String> {
        let found = self.walk(path, |depth, node| (depth == path.len()).then(|| node.clone().into()))?;
        Ok(found.flatten().unwrap_or_default())
    }

    /// Replaces what is at `path`, or adds it after its siblings.
    pub(crate) fn set(&mut self, path: &[Step], value: &Value) -> Result<(), String> {
        if self.get(path)? == *value {
            return Ok(());
        }
        match self.walk(path, |depth, node| (depth, node.start()..node.end(), Container::of(node)))? {
            None => {
                let line = newline(&self.0);
                let gap = if self.0.contains('/') && !self.0.ends_with('\n') { line } else { "" };
                self.0 += &format!("{gap}{}{line}", self.render(&nested(path, value), Some("")));
            }
            Some((depth, range, _)) if depth == path.len() => {
                let indent = self.0[range.clone()].contains('\n').then(|| self.indent_at(range.start));
                let rendered = self.render(value, indent);
                self.0.replace_range(range, &rendered);
            }
            Some((depth, _, container)) => {
                self.append(
                    &container.ok_or("it has the wrong shape")?,
                    path[depth],
                    &nested(&path[depth + 1..], value),
                );
            }
        }
        Ok(())
    }

    fn append(&mut self, Container { inside, members }: &Container, step: Step, value: &Value) {
        let (line, last) = (newline(&self.0), members.last());
        let (outer, broken) = (self.indent_at(inside.start), self.0[inside.clone()].contains('\n'));
        let is_root = self.0[inside.end + 1..].trim().is_empty();
        let opens_up = last.is_none() && (is_root || self.0.trim().contains('\n'));
        let heads_line =
            |member: &&Range<usize>| self.0[line_start(&self.0, member.start)..member.start].trim().is_empty();
        let indent = match members.iter().find(heads_line) {
            Some(member) => Some(self.indent_at(member.start).to_owned()),
            // A carriage return alone ends a line comment too.
            None => (opens_up || self.0[last.map_or(inside.start, |last| last.end)..inside.end].contains(['\n', '\r']))
                .then(|| format!("{outer}{}", self.unit())),
        };
        let key = match step {
            Step::Key(key) => format!("{}:{}", Value::from(key), if indent.is_some() { " " } else { "" }),
            Step::Index(_) => String::new(),
        };
        let lead = indent.as_ref().map(|indent| format!("{line}{indent}")).unwrap_or_default();
        let trailing = last.is_some_and(|last| self.comma_in(last.end..inside.end).is_some());
        let tail = match (trailing, opens_up && !broken) {
            (true, _) => ",".to_owned(),
            (_, true) => format!("{line}{outer}"),
            _ => String::new(),
        };
        let added = format!("{lead}{key}{}{tail}", self.render(value, indent.as_deref()));
        // After the last member's comments, which stay on its line.
        self.0.insert_str(inside.start + self.0[inside.clone()].trim_end().len(), &added);
        if let Some(last) = last.filter(|_| !trailing) {
            self.0.insert(last.end, ',');
        }
    }

    /// The container that holds what is at `path`, and its place among the members.
    fn holder(&self, path: &[Step]) -> Result<Option<(usize, Container)>, String> {
        let Some((step, above)) = path.split_last() else { return Ok(None) };
        let found = self.walk(above, |depth, node| match Container::of(node) {
            Some(container) if depth == above.len() => Ok(member(node, *step)?.map(|(index, _)| (index, container))),
            _ => Ok::<_, String>(None),
        });
        Ok(found?.transpose()?.flatten())
    }

    /// Removes what is at `path` with its comma, and says whether anything was there. Comments beside it stay.
    pub(crate) fn remove(&mut self, path: &[Step]) -> Result<bool, String> {
        let Some((index, Container { inside, members })) = self.holder(path)? else { return Ok(false) };
        let own = members[index].clone();
        let from = index.checked_sub(1).map_or(inside.start, |before| members[before].end);
        let after = self.comma_in(own.end..members.get(index + 1).map_or(inside.end, |next| next.start));
        let before = self.comma_in(from..own.start).filter(|_| after.is_none());

        if let Some(comma) = after {
            self.0.remove(comma);
        }
        let (lead, rest) = (&self.0[from..own.start], self.0[own.end..].trim_start_matches([' ', '\t', '\r']));
        // A line comment before it needs its line break, unless another follows.
        let keeps_break = lead.contains("//") && !rest.starts_with('\n');
        let start = if keeps_break { own.start } else { from + lead.trim_end().len() };
        self.0.replace_range(start..own.end, "");
        if let Some(comma) = before {
            self.0.remove(comma);
        }
        if let Some(blank) = self.blank(&path[..path.len() - 1])? {
            self.0.replace_range(blank, "");
        }
        Ok(true)
    }

    /// Removes the container at `path` if it holds nothing, not even a comment, and so on upwards.
    pub(crate) fn prune(&mut self, mut path: &[Step]) -> Result<(), String> {
        while self.blank(path)?.is_some() && !self.has_comment(path)? && self.remove(path)? {
            path = &path[..path.len() - 1];
        }
        Ok(())
    }

    /// The inside of the container at `path`, if that is only white space.
    pub(crate) fn blank(&self, path: &[Step]) -> Result<Option<Range<usize>>, String> {
        let container = self.walk(path, |depth, node| Container::of(node).filter(|_| depth == path.len()))?.flatten();
        Ok(container.map(|container| container.inside).filter(|inside| self.0[inside.clone()].trim().is_empty()))
    }

    /// Whether what is at `path` has a comment in it, or after its key.
    pub(crate) fn has_comment(&self, path: &[Step]) -> Result<bool, String> {
        let range = self.holder(path)?.map(|(index, holder)| holder.members[index].clone()).unwrap_or_default();
        Ok(self.find(range, |token| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_))).is_some())
    }

    fn comma_in(&self, range: Range<usize>) -> Option<usize> {
        self.find(range, |token| matches!(token, Token::Comma))
    }

    fn find(&self, range: Range<usize>, is_it: fn(&Token) -> bool) -> Option<usize> {
        let mut scanner = Scanner::new(&self.0[range.clone()], &ScannerOptions::default());
        while !is_it(&scanner.scan().ok()??) {}
        Some(range.start + scanner.token_start())
    }

    fn indent_at(&self, at: usize) -> &str {
        let line = &self.0[line_start(&self.0, at)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// One level of indentation: that of the first key that has any.
    fn unit(&self) -> &str {
        let indents = self.0.lines().filter_map(|line| Some(line.split_once('"')?.0));
        indents
            .filter(|indent| indent.trim_start_matches([' ', '\t']).is_empty())
            .find(|indent| !indent.is_empty())
            .unwrap_or("  ")
    }

    /// `value` on lines that continue at `indent`, or with none on one line.
    fn render(&self, value: &Value, indent: Option<&str>) -> String {
        let Some(indent) = indent else { return value.to_string() };
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.unit().as_bytes());
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)).expect("a value is JSON");
        String::from_utf8_lossy(&bytes).replace('\n', &format!("{}{indent}", newline(&self.0)))
    }
}
