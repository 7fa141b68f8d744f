//! An agent's other settings, as far as they bear on hooks.

use std::path::Path;

use barbless_agents::Agent;
use barbless_agents::settings::Handlers;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::document::{Document, is_toml};
use crate::{Finding, Mount, file, places};

pub(super) fn read(path: &Path) -> Option<Document> {
    Document::parse(path, &file::read(path).ok()??).ok()
}

/// A liberty that barbless keeps, but for which the agent ignores the whole file.
pub(super) fn unreadable(mount: &Mount, text: &str) -> Option<Finding> {
    let settings = mount.agent().settings();
    let needs = |options: ParseOptions| jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).is_err();
    let liberty = match () {
        () if is_toml(&mount.file) => return None,
        () if !settings.reads_bom && text.starts_with('\u{feff}') => "byte order mark",
        () if needs(ParseOptions { allow_trailing_commas: false, ..ParseOptions::default() }) => "trailing commas",
        () if !settings.reads_comments && needs(ParseOptions { allow_comments: false, ..ParseOptions::default() }) => {
            "comments"
        }
        () => return None,
    };
    let message = format!(
        "{}: {} cannot read the file for its {liberty}, so none of its hooks runs",
        mount.file.display(),
        settings.title
    );
    Some(Finding::problem(mount.agent().name(), message, format!("Save it without the {liberty}.")))
}

/// The settings in one file that turn all hooks off.
pub(super) fn switches(agent: &dyn Agent, document: &Document) -> Vec<Finding> {
    let thrown = agent
        .settings()
        .switches
        .iter()
        .filter(|(at, off)| document.value.pointer(at).is_some_and(|value| value == off));
    let finding = |(at, _): &(&str, bool)| {
        let (key, file) = (at[1..].replace('/', "."), document.path.display());
        Finding::problem(
            agent.name(),
            format!("{file}: hooks are disabled by `{key}`"),
            format!("Remove `{key}` from that file."),
        )
    };
    thrown.map(finding).collect()
}

/// The same, in an administrator's files.
pub(super) fn managed(agent: &dyn Agent) -> Vec<Finding> {
    let documents = agent.settings().managed.iter().filter_map(|path| read(Path::new(path)));
    documents.flat_map(|document| switches(agent, &document)).collect()
}

/// Variables that steer barbless, by name alone; and how long transcripts are kept.
pub(super) fn values(agent: &dyn Agent, document: &Document) -> Vec<Finding> {
    let (area, file) = (agent.name(), document.path.display());
    let names = document.value["env"].as_object().into_iter().flat_map(|variables| variables.keys());
    let variable = |name: &String| {
        let effect = match name.as_str() {
            "BARBLESS_HOME" => "; if that is another home than the mount's, each event fails with HOME_MISMATCH",
            "BARBLESS_CAPTURE" => ", which can keep turns from being recorded",
            _ => "",
        };
        Finding::warning(area, format!("{file}: `env` sets {name}{effect}"), "Remove it there, unless you meant it.")
    };
    let mut findings: Vec<_> = names.filter(|name| name.starts_with("BARBLESS_")).map(variable).collect();
    findings.extend(document.value["cleanupPeriodDays"].as_u64().map(|days| {
        let message = format!("{file}: cleanupPeriodDays is {days}, after which transcripts are deleted");
        Finding::note(area, message, "To prove or replay older turns, raise it, or run `barbless capture archive on`.")
    }));
    findings
}

/// Gemini CLI runs no hook at all, not even the user's, in a folder that it does not trust.
pub(super) fn folder_trust(agent: &dyn Agent, folder: &Path) -> Option<Finding> {
    let own = places::user_folder(agent).ok().filter(|_| agent.settings().handlers == Handlers::Named)?;
    let unasked = read(&own.join(agent.settings().files[0]))
        .is_some_and(|users| users.value["security"]["folderTrust"]["enabled"] == false);
    let rules = read(&own.join("trustedFolders.json")).map(|rules| rules.value).unwrap_or_default();
    let applying = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = Path::new(path);
        folder.starts_with(if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path })
    });
    let trusted = applying.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level != "DO_NOT_TRUST");
    (!unasked && !trusted).then(|| {
        let message = format!("{} does not trust this folder, and runs no hook in such a one", agent.settings().title);
        Finding::note(agent.name(), message, "Trust the folder when it asks, or with /permissions.")
    })
}
