//! Conveniences on [`Event`]: its shell line, its placeholders, its JSON form, and samples for unit tests.

use serde_json::{Value, json};

use crate::shell::{Command, Script, Word};
use crate::{Event, Project, Tool, ToolKind};

impl Event {
    /// An event with made-up values, for unit tests.
    pub fn sample(name: &str) -> Self {
        Self {
            name: name.into(),
            agent: "claude".into(),
            session: "sample".into(),
            subagent: None,
            hook: "sample".into(),
            host: "laptop".into(),
            user_home: "/home/user".into(),
            cwd: "/home/user/project".into(),
            project: Project { root: "/home/user/project".into(), name: "project".into(), branch: Some("main".into()) },
            skips_permissions: false,
            text: None,
            tool: None,
            facts: Vec::new(),
        }
    }

    /// A sample `tool.before` event for a shell line. Only the host parses lines, so it has no `script`.
    pub fn sample_shell(command: &str) -> Self {
        let tool = Tool {
            name: "Bash".into(),
            kind: ToolKind::Shell,
            input: json!({ "command": command }).to_string(),
            command: Some(command.into()),
            script: None,
            files: Vec::new(),
            output: None,
            exit_code: None,
        };
        Self { tool: Some(tool), ..Self::sample("tool.before") }
    }

    /// A sample `tool.before` event for a line that runs one command, made of these words.
    pub fn sample_command(words: &[&str]) -> Self {
        let command = Command {
            words: words.iter().map(|&word| Word { text: word.into(), literal: true, parts: Vec::new() }).collect(),
            plain: words.iter().map(|&word| word.into()).collect(),
            assignments: Vec::new(),
            redirects: Vec::new(),
            input: None,
            folder: Some(String::new()),
            wrapper: None,
            remote: false,
            background: false,
        };
        let event = Self::sample_shell(&words.join(" "));
        let script = Some(Script { commands: vec![command], problem: None });
        Self { tool: event.tool.map(|tool| Tool { script, ..tool }), ..event }
    }

    /// The shell line, if this event is about one.
    pub fn command(&self) -> Option<&str> {
        self.tool.as_ref()?.command.as_deref()
    }

    /// Every command that the shell line would run.
    pub fn commands(&self) -> &[Command] {
        self.tool.as_ref().and_then(|tool| tool.script.as_ref()).map_or(&[], |script| &script.commands)
    }

    /// One of the values that only some events have.
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// What `{name}` stands for: empty where this event has no such value, none if `name` is no placeholder.
    pub fn placeholder(&self, name: &str) -> Option<String> {
        let value = match name {
            "agent" => &self.agent,
            "project" => &self.project.name,
            "branch" => self.project.branch.as_deref().unwrap_or_default(),
            "event" => &self.name,
            "host" => &self.host,
            "command" => self.command().unwrap_or_default(),
            "text" => self.text.as_deref().or(self.command()).unwrap_or_default(),
            "prompt" | "commit" | "port" => self.fact(name).unwrap_or_default(),
            "paths" => return Some(self.paths().join(" ")),
            _ => return None,
        };
        Some(value.to_owned())
    }

    /// The files that the tool names, from the project's folder where they lie in it.
    pub fn paths(&self) -> Vec<&str> {
        let files = self.tool.iter().flat_map(|tool| &tool.files);
        files
            .map(|file| {
                let inside = file.strip_prefix(&self.project.root).and_then(|rest| rest.strip_prefix(['/', '\\']));
                inside.unwrap_or(file)
            })
            .collect()
    }

    /// Fills in the placeholders of `template`. A value is never searched for more placeholders.
    pub fn fill(&self, template: &str) -> String {
        replace_placeholders(template, |name, _| self.placeholder(name))
    }

    /// The event as scripts and webhooks get it. Values that it lacks are left out.
    pub fn to_json(&self) -> Value {
        let tool = self.tool.as_ref();
        let mut object = json!({
            "event": self.name,
            "hook": self.hook,
            "agent": self.agent,
            "session": self.session,
            "subagent": self.subagent,
            "host": self.host,
            "cwd": self.cwd,
            "project": self.project.name,
            "root": self.project.root,
            "branch": self.project.branch,
            "text": self.text,
            "tool": tool.map(|tool| &tool.name),
            "input": tool.and_then(|tool| serde_json::from_str::<Value>(&tool.input).ok()),
            "command": self.command(),
            "files": tool.map(|tool| &tool.files),
            "output": tool.and_then(|tool| tool.output.as_ref()),
            "exit_code": tool.and_then(|tool| tool.exit_code),
        });
        if let Value::Object(fields) = &mut object {
            fields.retain(|_, value| !value.is_null());
            fields.extend(self.facts.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        }
        object
    }
}

/// Replaces each `{name}` in one pass. `value` gets the name and the byte offset of its brace; where it gives
/// nothing, the text stays as written.
pub fn replace_placeholders(template: &str, mut value: impl FnMut(&str, usize) -> Option<String>) -> String {
    let mut filled = String::with_capacity(template.len());
    let mut copied = 0;
    for (open, _) in template.match_indices('{') {
        let rest = &template[open + 1..];
        let name = &rest[..rest.bytes().take_while(u8::is_ascii_lowercase).count()];
        if rest[name.len()..].starts_with('}')
            && let Some(value) = value(name, open)
        {
            filled.push_str(&template[copied..open]);
            filled.push_str(&value);
            copied = open + name.len() + 2;
        }
    }
    filled + &template[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_not_filled_in_again() {
        let event = Event::sample_shell("echo {agent}");
        assert_eq!(event.fill("{agent} ran {command} on {branch}"), "claude ran echo {agent} on main");
    }

    #[test]
    fn other_braces_stay() {
        let event = Event::sample("turn.end");
        assert_eq!(event.fill("{{project}} {nope} {} {é {port}!"), "{project} {nope} {} {é !");
    }

    #[test]
    fn paths_are_relative_only_inside_the_project() {
        let mut event = Event::sample_shell("true");
        event.tool.as_mut().unwrap().files = vec!["/home/user/project/a/b".into(), "/home/user/project2/c".into()];
        assert_eq!(event.fill("{paths}"), "a/b /home/user/project2/c");
    }
}
