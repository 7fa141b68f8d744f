//! The hook entries of one settings file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use barbless_channel::Home;

use crate::command::ClientLine;
use crate::document::{Document, Handler};
use crate::mount::{self, NAME};
use crate::{Finding, Installation, Mount, file, places, trust};

/// How many of a project's own hooks are quoted.
const MAX_QUOTED: usize = 5;

pub(super) fn check(
    installation: &Installation,
    mount: &Mount,
    document: &Document,
    handlers: &[Handler],
) -> Vec<Finding> {
    let (area, file) = (mount.agent().name(), mount.file.display());
    let (ours, others): (Vec<_>, Vec<_>) = handlers.iter().partition(|handler| handler.ours.is_some());
    let mut findings = Vec::new();
    if !ours.is_empty() {
        // A fault that every event has is told once.
        let mut faults = BTreeMap::<String, Vec<&str>>::new();
        let config = trust_file(mount);
        for handler in &ours {
            let found = fault(installation, mount, handler).or_else(|| untrusted(mount, config.as_ref()?, handler));
            found.into_iter().for_each(|fault| faults.entry(fault).or_default().push(handler.event));
        }
        for event in mount::events(mount.agent()) {
            match ours.iter().filter(|handler| handler.event == event).count() {
                0 => faults.entry("there is no entry".into()).or_default().push(event),
                1 => {}
                _ => faults.entry("there is more than one entry".into()).or_default().push(event),
            }
        }
        for (fault, events) in &faults {
            let events =
                if events.len() == ours.len() && events.len() > 1 { "every event".into() } else { events.join(", ") };
            findings.push(Finding::problem(
                area,
                format!("{file}: {fault} ({events})"),
                format!("Run `{}`.", mount.command()),
            ));
        }
        findings.extend(turned_off(mount, document, config.as_ref(), &ours));
        if findings.is_empty() {
            findings.push(Finding::ok(area, format!("{file}: mounted on {} events", ours.len())));
        }
    } else if !mount.is_users() && disabled_in(document).any(|name| name == NAME) {
        let message = format!("{file}: `{NAME}` is among the disabled hooks, so your own mount does not run here");
        findings.push(Finding::problem(area, message, format!("Remove `{NAME}` from `disabled` in that file.")));
    }

    let (wrapped, native): (Vec<&Handler>, Vec<_>) =
        others.iter().partition(|handler| handler.command().contains("barbless-hook"));
    if !wrapped.is_empty() {
        let message =
            format!("{file}: barbless-hook is part of a longer command, which is not checked: {}", quoted(&wrapped));
        findings.push(Finding::warning(area, message, "Remove these entries by hand, or each event may count twice."));
    }
    if !native.is_empty() && mount.file.parent() != Some(&mount.folder) {
        let message =
            format!("{file}: the project has native hooks, which run outside barbless's sandbox: {}", quoted(&native));
        findings.push(Finding::warning(area, message, "Read them before you start an agent here."));
    }
    findings
}

fn quoted(handlers: &[&Handler]) -> String {
    let quote = |handler: &&Handler| match handler.command() {
        "" => format!("{}: not a command", handler.event),
        command => format!("{}: `{command:.200}`", handler.event),
    };
    let more = handlers.len().checked_sub(MAX_QUOTED + 1).map(|more| format!("{} more", more + 1));
    handlers.iter().take(MAX_QUOTED).map(quote).chain(more).collect::<Vec<_>>().join("; ")
}

/// The first thing that is wrong with an entry of ours.
fn fault(installation: &Installation, mount: &Mount, handler: &Handler) -> Option<String> {
    let line = handler.ours.as_ref()?;
    if let Some(fault) = program_fault(&line.program).or_else(|| flag_fault(installation, mount, handler.event, line)) {
        return Some(fault);
    }
    if !matches!(handler.matcher, None | Some("" | "*")) {
        return Some("a matcher keeps some events from barbless".into());
    }
    let wanted = mount::handler(installation, mount, handler.event).ok()?;
    let differs = ["type", "timeout", "async", "onFailure"].into_iter().find(|key| {
        let set = |handler: &serde_json::Value| handler.get(key).filter(|value| **value != false).cloned();
        set(handler.value) != set(&wanted)
    });
    differs.map(|key| format!("`{key}` is not as barbless needs it"))
}

fn program_fault(program: &Path) -> Option<String> {
    let fault = match program.metadata() {
        _ if !program.is_absolute() => "is not an absolute path, so a project could choose the program",
        Err(_) => "does not exist",
        #[cfg(unix)]
        Ok(metadata) if !metadata.is_file() || std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 => {
            "is not executable"
        }
        Ok(_) => return None,
    };
    Some(format!("{} {fault}", program.display()))
}

fn flag_fault(installation: &Installation, mount: &Mount, event: &str, line: &ClientLine) -> Option<String> {
    let mut flags = line.flags.iter().map(|(flag, _)| flag.as_str());
    if let Some(unknown) = flags.find(|flag| !matches!(*flag, "--agent" | "--event" | "--home" | "--project")) {
        return Some(format!("USAGE: the flag {unknown} is unknown"));
    }
    if line.flag("--agent") != Some(mount.agent().name()) {
        return Some(format!("USAGE: --agent is not {}", mount.agent().name()));
    }
    if line.flag("--event") != Some(event) {
        return Some("USAGE: --event does not name the entry's event".into());
    }
    let Some(home) = line.flag("--home").map(PathBuf::from).filter(|home| !home.as_os_str().is_empty()) else {
        return Some("--home is missing".into());
    };
    match Home::locate(Some(home.clone())).and_then(|home| home.check_place(&[])) {
        Err(failure) => Some(failure.to_string()),
        _ if !home.is_absolute() => Some("--home is not an absolute path".into()),
        _ if !installation.home.is(&home) => Some(format!("--home names another home, {}", home.display())),
        _ => None,
    }
}

/// The file that has to trust the entries. One that cannot be read trusts none, and has a finding of its own.
fn trust_file(mount: &Mount) -> Option<Document> {
    let path = mount.folder.join(mount.agent().settings().trust?);
    let read = file::read(&path).and_then(|text| Document::parse(&path, &text.unwrap_or_default()));
    Some(read.unwrap_or(Document { path, value: serde_json::Value::Null }))
}

fn state<'a>(mount: &Mount, config: &'a Document, handler: &Handler) -> Option<&'a serde_json::Value> {
    config.at(&trust::keys(&mount.file.to_string_lossy(), handler))
}

fn untrusted(mount: &Mount, config: &Document, handler: &Handler) -> Option<String> {
    let trusted = state(mount, config, handler).is_some_and(|state| state["trusted_hash"] == trust::hash(handler));
    (!trusted).then(|| format!("{} does not trust the entry, and so skips it", mount.agent().settings().title))
}

/// The hooks that a file turns off by name, wherever they are defined.
fn disabled_in(document: &Document) -> impl Iterator<Item = &serde_json::Value> {
    let lists = ["/hooksConfig/disabled", "/hooks/disabled"].map(|list| document.value.pointer(list)?.as_array());
    lists.into_iter().flatten().flatten()
}

/// Entries that the user switched off one by one, which no mount switches on again.
fn turned_off(mount: &Mount, document: &Document, config: Option<&Document>, ours: &[&Handler]) -> Option<Finding> {
    let users = places::user_folder(mount.agent()).ok()?.join(mount.agent().settings().files[0]);
    let users = file::read(&users).ok().flatten().and_then(|text| Document::parse(&users, &text).ok());
    let disabled: Vec<_> = [Some(document), users.as_ref()].into_iter().flatten().flat_map(disabled_in).collect();
    let is_off = |handler: &&&Handler| {
        disabled.contains(&handler.value.get("name").unwrap_or(&handler.value["command"]))
            || config.and_then(|config| state(mount, config, handler)).is_some_and(|state| state["enabled"] == false)
    };
    let events: Vec<_> = ours.iter().filter(is_off).map(|handler| handler.event).collect();
    let title = mount.agent().settings().title;
    (!events.is_empty()).then(|| {
        let message = format!("{}: the entry is disabled in {title} ({})", mount.file.display(), events.join(", "));
        Finding::problem(
            mount.agent().name(),
            message,
            format!("Turn the {NAME} hooks on again with /hooks in {title}."),
        )
    })
}
