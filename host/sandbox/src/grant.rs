//! What a manifest asks for, how a hook narrows or fills that in, and what an instance gets in the end.

use std::net::IpAddr;
use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::capability::files::DATA_BYTES;
use crate::capability::network::Destination;

/// In a list of needs: whatever the hook's `grant` fills in.
const ANY: &str = "*";

/// What a manifest asks for. In a list, `{key}` stands for that key's value in the hook's `with`, and `*` for
/// whatever the hook's `grant` names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// Read prompts and answers.
    pub text: bool,
    /// Let a tool run without asking.
    pub approve: bool,
    /// Change a command.
    pub rewrite: bool,
    /// Tell the model something.
    pub context: bool,
    /// Replace a tool's output.
    pub output: bool,
    /// Show desktop banners.
    pub notify: bool,
    /// Run any shell line.
    pub shell: bool,
    /// Folders of the project to read.
    pub read: Vec<String>,
    /// Folders of the project to read and write.
    pub write: Vec<String>,
    /// Keep files in a private folder.
    pub data: bool,
    /// Keep values until the session ends.
    pub state: bool,
    /// Environment variables to read.
    pub env: Vec<String>,
    /// Hosts to call, as `host`, `host:port` or a URL. `secret:NAME` is the URL that a secret holds.
    pub hosts: Vec<String>,
    /// Named secrets to read.
    pub secrets: Vec<String>,
    /// Registered commands to run.
    pub commands: Vec<String>,
}

impl Needs {
    /// Each thing that it asks for, in plain words, with what a hook has yet to fill in named as such.
    pub fn describe(&self) -> Vec<String> {
        let mut may = self.clone();
        let lists = [&mut may.read, &mut may.write, &mut may.env, &mut may.hosts, &mut may.secrets, &mut may.commands];
        for entry in lists.into_iter().flatten() {
            if entry == ANY {
                *entry = "<whatever a hook's `grant` names>".into();
            } else if let Some((before, key)) = placeholder(entry) {
                *entry = format!("{before}<whatever its setting `{key}` names>");
            }
        }
        Grant { may, ..Grant::default() }.describe()
    }
}

/// A hook's `grant`. It narrows or fills in what the action asks for, and never adds to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Narrowing {
    /// Read prompts and answers.
    text: Option<bool>,
    /// Let a tool run without asking.
    approve: Option<bool>,
    /// Change a command.
    rewrite: Option<bool>,
    /// Tell the model something.
    context: Option<bool>,
    /// Replace a tool's output.
    output: Option<bool>,
    /// Show desktop banners.
    notify: Option<bool>,
    /// Run any shell line.
    shell: Option<bool>,
    /// Folders of the project to read.
    read: Option<Vec<String>>,
    /// Folders of the project to read and write.
    write: Option<Vec<String>>,
    /// Keep files in a private folder.
    data: Option<bool>,
    /// Keep values until the session ends.
    state: Option<bool>,
    /// Environment variables to read.
    env: Option<Vec<String>>,
    /// Hosts to call, as `host` or `host:port`.
    hosts: Option<Vec<String>>,
    /// Private or local IP addresses to which those hosts may resolve.
    addresses: Vec<IpAddr>,
    /// Named secrets to read.
    secrets: Option<Vec<String>>,
    /// Registered commands to run.
    commands: Option<Vec<String>>,
}

/// What an instance may do.
#[derive(Clone, Debug, Default)]
pub struct Grant {
    /// The needs that are met, with nothing left to fill in.
    pub may: Needs,
    /// Private or local addresses to which its hosts may resolve.
    pub addresses: Vec<IpAddr>,
    /// Whether it runs for a project, and so is kept from the daemon's own port.
    pub for_project: bool,
}

impl Grant {
    /// The grant of a hook with these settings. A project's never approves, and never picks a process.
    pub fn new(needs: &Needs, asked: &Narrowing, with: &Map<String, Value>, for_project: bool) -> Result<Self, String> {
        let flag = |name: &str, needed: bool, granted: Option<bool>| match granted {
            Some(true) if !needed => Err(format!("the action does not ask for `{name}`")),
            _ => Ok(needed && granted.unwrap_or(true)),
        };
        let list = |name: &str, needed: &[String], granted: &Option<Vec<String>>, covers: fn(&str, &str) -> bool| {
            let needed: Vec<_> = needed.iter().filter_map(|entry| fill(entry, with)).collect();
            let Some(granted) = granted else { return Ok(needed.into_iter().filter(|entry| entry != ANY).collect()) };
            match granted.iter().find(|entry| !needed.iter().any(|need| need == ANY || covers(need, entry))) {
                Some(entry) => Err(format!("the action does not ask for {entry:?} under `{name}`")),
                None => Ok(granted.clone()),
            }
        };
        let may = Needs {
            text: flag("text", needs.text, asked.text)?,
            approve: flag("approve", needs.approve, asked.approve)? && !for_project,
            rewrite: flag("rewrite", needs.rewrite, asked.rewrite)?,
            context: flag("context", needs.context, asked.context)?,
            output: flag("output", needs.output, asked.output)?,
            notify: flag("notify", needs.notify, asked.notify)?,
            shell: flag("shell", needs.shell, asked.shell)? && !for_project,
            read: list("read", &needs.read, &asked.read, holds)?,
            write: list("write", &needs.write, &asked.write, holds)?,
            data: flag("data", needs.data, asked.data)?,
            state: flag("state", needs.state, asked.state)?,
            env: list("env", &needs.env, &asked.env, |need, entry| need == entry)?,
            hosts: list("hosts", &needs.hosts, &asked.hosts, |need, entry| {
                need == entry || Destination::parse(need).is_ok_and(|need| Ok(need) == Destination::parse(entry))
            })?,
            secrets: list("secrets", &needs.secrets, &asked.secrets, |need, entry| need == entry)?,
            commands: list("commands", &needs.commands, &asked.commands, |need, entry| need == entry)?,
        };
        let inside = |folder: &&String| {
            Path::new(folder).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(folder) = may.read.iter().chain(&may.write).find(|folder| !inside(folder)) {
            return Err(format!("the folder {folder:?} is not inside the project"));
        }
        if let Some(folder) =
            may.read.iter().chain(&may.write).find(|folder| folder.contains('*') || folder.starts_with('~'))
        {
            return Err(format!(
                "{folder:?} is not a folder's plain name; write it like \"docs\", or \".\" for the whole project"
            ));
        }
        if let Some(name) = may.env.iter().find(|name| name.is_empty() || name.contains(['=', '\0', '*'])) {
            return Err(format!("{name:?} is not the name of a variable"));
        }
        for host in may.hosts.iter().filter(|host| !host.starts_with("secret:")) {
            if Destination::parse(host)?.to_string().contains('*') {
                return Err("a host has no wildcards; list each one".into());
            }
        }
        Ok(Self { may, addresses: asked.addresses.clone(), for_project })
    }

    /// Whether it can change anything outside the agent.
    pub fn has_effects(&self) -> bool {
        self.may.notify || !self.may.write.is_empty() || self.waits_outside()
    }

    /// Whether it can wait for a process or the network.
    pub fn waits_outside(&self) -> bool {
        self.may.shell || !self.may.commands.is_empty() || !self.may.hosts.is_empty()
    }

    /// Whether it has any say over the agent, beyond refusing and asking.
    pub fn has_say(&self) -> bool {
        self.may.approve || self.may.rewrite || self.may.context || self.may.output
    }

    /// Whether all that it can do is to replace output.
    pub fn only_filters(&self) -> bool {
        self.may.output && !(self.may.approve || self.may.rewrite || self.may.context || self.has_effects())
    }

    /// Each thing that it may do, in plain words.
    pub fn describe(&self) -> Vec<String> {
        let may = &self.may;
        let flags = [
            (may.text, "read your prompts and the agent's answers"),
            (may.approve, "let commands run without asking you"),
            (may.rewrite, "change the agent's commands before they run"),
            (may.context, "tell the model things, which it may act on"),
            (may.output, "replace what the agent's tools print"),
            (may.notify, "show desktop notifications"),
            (may.shell, "run any program as you"),
            (may.state, "remember things until the session ends"),
        ];
        let mut lines: Vec<_> = flags.iter().filter(|(on, _)| *on).map(|(_, words)| (*words).to_owned()).collect();
        for (verb, folders) in [("read", &may.read), ("read, change and delete", &may.write)] {
            lines.extend(folders.iter().map(|folder| match holds(folder, ".") {
                true => format!("{verb} every file in the project"),
                false => format!("{verb} the project's files under {folder}"),
            }));
        }
        lines.extend(
            may.data.then(|| format!("keep up to {} MiB of what it sees in a private folder", DATA_BYTES >> 20)),
        );
        lines.extend(may.env.iter().map(|name| format!("read your environment variable {name}")));
        lines.extend(may.hosts.iter().map(|host| match Destination::parse(host) {
            Ok(destination) if destination.is_local() => {
                format!("send what it sees to {destination}, on this machine or a private network")
            }
            Ok(destination) => format!("send what it sees to {destination}"),
            Err(_) if !host.starts_with("secret:") => format!("send what it sees to {host}"),
            Err(_) => format!("send what it sees to the address in your {}", host.replacen(':', " ", 1)),
        }));
        lines.extend(self.addresses.iter().map(|address| format!("reach the private address {address}")));
        lines.extend(may.secrets.iter().map(|name| format!("read your secret {name}")));
        lines.extend(may.commands.iter().map(|name| format!("run your registered command {name}")));
        lines
    }
}

/// Whether one folder of a project is, or holds, another.
fn holds(folder: &str, other: &str) -> bool {
    Path::new("/").join(other).starts_with(Path::new("/").join(folder))
}

/// What stands before an entry's `{key}`, and the key.
fn placeholder(entry: &str) -> Option<(&str, &str)> {
    entry.strip_suffix('}')?.split_once('{')
}

/// `entry` with its `{key}` filled in from `with`, or none if `with` lacks the key.
fn fill(entry: &str, with: &Map<String, Value>) -> Option<String> {
    match placeholder(entry) {
        Some((before, key)) => Some(format!("{before}{}", with.get(key)?.as_str().filter(|value| *value != ANY)?)),
        None => Some(entry.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn grant(needs: Value, asked: Value, with: Value, for_project: bool) -> Result<Needs, String> {
        let with = with.as_object().unwrap();
        Grant::new(&from_value(needs).unwrap(), &from_value(asked).unwrap(), with, for_project).map(|grant| grant.may)
    }

    #[test]
    fn a_grant_narrows_and_fills_in() {
        let needs = json!({"context": true, "read": ["docs"], "hosts": ["*"], "secrets": ["{key}", "{absent}"]});
        let asked = json!({"context": false, "read": ["docs/api"], "hosts": ["example.com"]});
        let may = grant(needs.clone(), asked, json!({"key": "K"}), false).unwrap();
        assert!(!may.context);
        assert_eq!([may.read, may.hosts, may.secrets], [["docs/api"], ["example.com"], ["K"]]);
        assert!(grant(needs, json!({}), json!({}), false).unwrap().hosts.is_empty());
    }

    #[test]
    fn a_grant_never_widens() {
        let needs = json!({"read": ["docs"], "hosts": ["example.com"]});
        for asked in [
            json!({"approve": true}),
            json!({"read": ["docs2"]}),
            json!({"read": ["docs/../.."]}),
            json!({"hosts": ["example.com:8443"]}),
            json!({"secrets": ["K"]}),
        ] {
            assert!(grant(needs.clone(), asked.clone(), json!({}), false).is_err(), "{asked}");
        }
    }

    #[test]
    fn a_project_neither_approves_nor_picks_a_process() {
        let wants = json!({"approve": true, "shell": true});
        let may = grant(wants.clone(), wants, json!({}), true).unwrap();
        assert!(!may.approve && !may.shell);
    }
}
