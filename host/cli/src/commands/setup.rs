//! `barbless setup`, and `barbless uninstall`, which undoes it.

use std::fs;

use anyhow::{Context as _, Result, bail, ensure};
use barbless_channel::Home;
use barbless_install::service::Manager;
use barbless_install::{Finding, Installation, Level, Mount, Plan, check, contents, found_agents};

use super::{daemon, doctor, mount, service};
use crate::context::{Context, block_on};
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Setup {
    /// Do not start the daemon at login. The first event starts it instead
    #[arg(long)]
    no_service: bool,
    /// Do not register `barbless mcp` with the agents
    #[arg(long)]
    no_mcp: bool,
}

#[derive(clap::Args)]
pub struct Uninstall {
    /// Also delete the home, with your hooks, secrets, keys and receipts
    #[arg(long)]
    purge: bool,
}

const CORRECT: &str = "Nothing was written to that file. Correct it, and run this again.";

/// Shows what will be done, and goes on only if the owner agrees.
fn agree(context: &Context, steps: &[String], plan: &Plan, skipped: &[Finding]) -> Result<()> {
    let files = plan.changes().map(|draft| format!("      {}", draft.path.display()));
    let files: Vec<_> = files.collect();
    let heading = (!files.is_empty()).then(|| "  - change these files, keeping a backup of what is yours:".to_owned());
    let steps = steps.iter().map(|step| format!("  - {step}")).chain(heading).chain(files);
    let shown = ["barbless will:".to_owned()].into_iter().chain(steps).chain(skipped.iter().map(doctor::describe));
    let shown = shown.collect::<Vec<_>>().join("\n");
    if context.json {
        output::remark(&shown)
    } else {
        say!("{shown}\n")
    }
    owner::confirm(context, "Go on?")
}

/// The settings of each agent that is here, and every other file that is still mounted for `home`.
fn wanted_mounts(home: &Home) -> Result<Vec<Mount>> {
    let mut wanted = found_agents().into_iter().map(|agent| Mount::new(agent, None)).collect::<Result<Vec<_>>>()?;
    for mount in Mount::known(home).into_iter().filter(check::is_mounted) {
        if wanted.iter().all(|other| other.file != mount.file) {
            wanted.push(mount);
        }
    }
    Ok(wanted)
}

impl Setup {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("setup")?;
        let (installation, home) = (mount::usable(context)?, &context.home);
        let mut plan = Plan::new(&installation, home.join("cache"), true)?;
        let (mut steps, mut mounts, mut findings) =
            (vec![format!("keep its data in {}", home.path().display())], Vec::new(), Vec::new());
        let former = Home::locate(None).ok().filter(|former| !home.is(former.path()) && contents::is_in_use(former));
        let wanted = wanted_mounts(former.as_ref().unwrap_or(home))?;
        block_on(async {
            // One agent's broken file keeps no other from being guarded.
            for mount in wanted {
                let (agent, title) = (mount.agent(), mount.agent().settings().title);
                if let Err(error) = plan.mount(&mount, true).await {
                    findings.push(Finding::problem(
                        agent.name(),
                        format!("{title} cannot be mounted: {error:#}"),
                        CORRECT,
                    ));
                    continue;
                }
                steps.push(format!(
                    "mount {title}{}{}",
                    if mount.is_users() { String::new() } else { format!(" in {}", mount.file.display()) },
                    if agent.settings().trust.is_some() { ", and have it trust those hooks" } else { "" }
                ));
                if !self.no_mcp && mount.is_users() {
                    match plan.register_mcp(&mount, true).await {
                        Ok(()) => {
                            steps.push(format!("register `barbless mcp` with {title}, so that it can propose hooks"))
                        }
                        Err(error) => {
                            findings.push(Finding::warning(agent.name(), format!("no MCP server: {error:#}"), CORRECT))
                        }
                    }
                }
                mounts.push(mount);
            }
            Ok(())
        })?;
        if let Some(former) = &former {
            steps.push(format!("stop the daemon of {}, and leave the data there", former.path().display()));
        }
        let service = !self.no_service && Manager::NATIVE.is_running();
        steps.push(match (service, self.no_service) {
            (true, _) => format!("start the daemon now, and at each login by a {}", Manager::NATIVE.noun()),
            (_, true) => "start the daemon; after a restart, the first event starts it".into(),
            _ => "start the daemon; there is no service manager, so after a restart the first event starts it".into(),
        });
        agree(context, &steps, &plan, &findings)?;

        context.created_home()?.write_pointer().context("cannot write the pointer file")?;
        let backups = plan.commit()?;
        mounts.iter().try_for_each(|mount| mount.record(home, true))?;
        former.as_ref().map(daemon::stop).transpose()?;
        if !context.json {
            mount::report(&plan, &backups)?;
        }
        if service && let Err(error) = service::install(context, &installation) {
            let remedy = "Run `barbless service install`. Until then the first event starts the daemon.";
            findings.push(Finding::warning("service", format!("{error:#}"), remedy));
        }
        daemon::start(home, None)?;

        findings.extend(doctor::examine(context)?);
        // What failed before says nothing of this setup.
        let earlier = findings.iter_mut().filter(|finding| finding.area == "failures");
        earlier.for_each(|finding| finding.level = finding.level.min(Level::Note));
        if !context.json {
            say!("");
        }
        doctor::conclude(&findings, context.json)?;
        if !context.json && !mounts.is_empty() {
            say!("\nEach new session of these agents is guarded. `barbless uninstall` undoes all of this.");
        }
        Ok(())
    }
}

impl Uninstall {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("uninstall")?;
        let (installation, home) = (Installation::of(&context.home)?, &context.home);
        let mut plan = Plan::new(&installation, home.join("cache"), true)?;
        let (mut mounts, mut findings) = (Vec::new(), Vec::new());
        block_on(async {
            for mount in Mount::known(home) {
                let unmounted = plan.mount(&mount, false).await;
                let unregistered = if mount.is_users() { plan.register_mcp(&mount, false).await } else { Ok(()) };
                match unmounted.and(unregistered) {
                    Ok(()) => mounts.push(mount),
                    // A broken file that holds nothing of ours is not in the way.
                    Err(_) if !plan.mentions_barbless(&mount) => mounts.push(mount),
                    Err(error) => findings.push(Finding::problem(mount.agent().name(), format!("{error:#}"), CORRECT)),
                }
            }
            plan.restore_originals().await;
            Ok(())
        })?;
        // A mount that is left would start a daemon in a new home, and the list of mounts would be gone.
        let purge = self.purge && findings.is_empty() && home.path().exists();
        if purge {
            ensure_only_a_home(home)?;
        }
        let fate = if purge { "delete your hooks, secrets, keys and receipts" } else { "keep your data" };
        let steps = [
            "take its hooks, trust and MCP server out of the agents' settings".into(),
            "remove the login service and stop the daemon".into(),
            format!("{fate} in {}", home.path().display()),
        ];
        agree(context, &steps, &plan, &findings)?;

        let backups = plan.commit()?;
        mounts.iter().try_for_each(|mount| mount.record(home, false))?;
        if Manager::NATIVE.remove(&installation)? {
            findings.push(Finding::ok("service", format!("removed the {}", Manager::NATIVE.noun())));
        }
        if daemon::stop(home)? {
            findings.push(Finding::ok(
                "daemon",
                "stopped; restart any agent that is open, or its next event starts one again",
            ));
        }
        home.turn_on()?;
        if !Home::pointed_at().is_ok_and(|pointed| pointed.is_none_or(|pointed| !home.is(&pointed))) {
            let pointer = Home::pointer_file().unwrap_or_default();
            fs::remove_file(&pointer).context("cannot remove the pointer file")?;
            // It stays if anything else is in it.
            let _ = pointer.parent().map(fs::remove_dir);
        }
        if purge {
            if let Err(cause) = barbless_store::destroy_key(home.path()) {
                let remedy = "Delete the entry \"barbless custody key\" from the key store.";
                findings.push(Finding::note("store", cause.to_string(), remedy));
            }
            let real = home.path().canonicalize()?;
            fs::remove_dir_all(real)
                .and_then(|()| if home.path().is_symlink() { fs::remove_file(home.path()) } else { Ok(()) })
                .context("cannot delete the home")?;
        }
        findings
            .push(Finding::ok("home", format!("{} {}", if purge { "deleted" } else { "kept" }, home.path().display())));
        if !context.json {
            mount::report(&plan, &backups)?;
        }
        doctor::conclude(&findings, context.json)
    }
}

/// `--home` could name any folder. One that barbless made its home has its files, and holds nobody's other folders.
fn ensure_only_a_home(home: &Home) -> Result<()> {
    let real = home.path().canonicalize()?;
    let holds = |folder: Option<std::path::PathBuf>| {
        folder.and_then(|folder| folder.canonicalize().ok()).is_some_and(|folder| folder.starts_with(&real))
    };
    let is_ours = contents::is_in_use(home);
    ensure!(
        (is_ours || real.ends_with(".barbless")) && !holds(std::env::home_dir()) && !home.join(".git").exists(),
        "{} is not just a barbless home, so nothing was done; run this without --purge, and delete what you want gone",
        real.display()
    );
    if let Some(name) = contents::foreign_entry(home) {
        bail!("{} also holds {name:?}, so nothing was done; move that away, or leave out --purge", real.display());
    }
    Ok(())
}
