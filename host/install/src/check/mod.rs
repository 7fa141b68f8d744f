//! Checks of what was installed. They run nothing from a settings file, and show no value from one but hook entries
//! and `cleanupPeriodDays`.

mod entries;
mod settings;

use std::path::Path;

use barbless_agents::{AGENTS, Agent};
use barbless_pipeline::Place;

use crate::document::Document;
use crate::service::Manager;
use crate::{Finding, Installation, Mount, file, found_agents};

/// The files in which barbless is mounted: the user's, those that were mounted by name, and those of `folder`.
pub fn mounted(installation: &Installation, folder: &Path) -> Vec<Mount> {
    AGENTS.iter().flat_map(|agent| files(installation, *agent, folder)).filter(is_mounted).collect()
}

/// Whether the file holds an entry of ours.
pub fn is_mounted(mount: &Mount) -> bool {
    settings::read(&mount.file).is_some_and(|document| document.holds_ours())
}

/// The files that may hold an agent's hooks, the user's first.
fn files(installation: &Installation, agent: &dyn Agent, folder: &Path) -> Vec<Mount> {
    let (settings, place) = (agent.settings(), Place::of(folder));
    let mut files = Mount::known(&installation.home);
    files.retain(|mount| mount.agent().name() == agent.name());
    let projects = place.cwd.ancestors().take_while(|above| above.starts_with(&place.root));
    let folders: Vec<_> = files
        .first()
        .map(|users| users.folder.clone())
        .into_iter()
        .chain(projects.map(|above| above.join(settings.folder)))
        .collect();
    for file in folders.iter().flat_map(|folder| settings.files.iter().map(|name| folder.join(name))) {
        let mount = Mount::new(agent, Some(&file)).ok();
        files.extend(mount.filter(|mount| files.iter().all(|known| known.file != mount.file)));
    }
    files
}

/// Every agent's mounts and settings, as they apply in `folder`.
pub fn agents(installation: &Installation, folder: &Path) -> Vec<Finding> {
    let (mounted, found, mut findings) = (mounted(installation, folder), found_agents(), Vec::new());
    for agent in AGENTS {
        let (name, title) = (agent.name(), agent.settings().title);
        let mut checked: Vec<_> =
            files(installation, *agent, folder).iter().flat_map(|mount| file(installation, mount)).collect();
        if mounted.iter().any(|mount| mount.agent().name() == name) {
            checked.extend(settings::managed(*agent).into_iter().chain(settings::folder_trust(*agent, folder)));
        } else if found.iter().any(|agent| agent.name() == name) {
            checked.push(Finding::warning(
                name,
                format!("{title} is here, but not mounted"),
                format!("Run `barbless mount {name}`."),
            ));
        }
        findings.extend(checked);
    }
    if mounted.is_empty() && found.is_empty() {
        findings.push(Finding::warning(
            "agents",
            "no agent was found, and none is mounted",
            "Install one, then run `barbless setup`.",
        ));
    }
    findings
}

/// One settings file.
pub fn file(installation: &Installation, mount: &Mount) -> Vec<Finding> {
    let check = || -> anyhow::Result<Vec<Finding>> {
        let Some(text) = file::read(&mount.file)? else { return Ok(Vec::new()) };
        let document = Document::parse(&mount.file, &text)?;
        let handlers = document.handlers()?;
        let mut findings = entries::check(installation, mount, &document, &handlers);
        findings.extend(settings::unreadable(mount, &text).filter(|_| !handlers.is_empty()));
        findings.extend(settings::switches(mount.agent(), &document));
        findings.extend(settings::values(mount.agent(), &document));
        Ok(findings)
    };
    let remedy = "Correct the file, or put back one of the backups beside it; then mount again.";
    check().unwrap_or_else(|error| vec![Finding::problem(mount.agent().name(), format!("{error:#}"), remedy)])
}

/// The login service.
pub fn service(installation: &Installation) -> Finding {
    const INSTALL: &str = "Run `barbless service install`.";
    let (manager, noun) = (Manager::NATIVE, Manager::NATIVE.noun());
    match manager.is_current(installation) {
        Err(error) => Finding::warning("service", format!("{error:#}"), INSTALL),
        Ok(Some(false)) => Finding::warning("service", format!("the {noun} starts another program or home"), INSTALL),
        _ if !manager.is_running() => {
            Finding::ok("service", "no service manager answers, so the first event starts the daemon")
        }
        Ok(None) => Finding::note("service", "none is installed, so the first event starts the daemon", INSTALL),
        Ok(Some(true)) if manager.is_enabled() => {
            Finding::ok("service", format!("the {noun} starts the daemon at login"))
        }
        Ok(Some(true)) => Finding::warning("service", format!("the {noun} is not enabled"), INSTALL),
    }
}
