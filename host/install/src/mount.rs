//! What mounting an agent puts into its settings.

use anyhow::{Result, ensure};
use barbless_agents::settings::Handlers;
use barbless_agents::{Agent, EventKind};
use barbless_sandbox::{Edit, wit::Entry};
use serde_json::{Value, json};

use crate::document::is_toml;
use crate::{Installation, Mount, Plan, command, text_of, trust};

/// Above the 570 s after which the client gives its own answer: an agent carries on when a hook times out.
const TIMEOUT: u32 = 600;
/// For the end of a session, where no hook is waited for and the user is.
const CLOSING_TIMEOUT: u32 = 20;
/// The name of our MCP server, and of our handlers where they have one.
pub(crate) const NAME: &str = "barbless";

/// The events that are mounted, each once.
pub(crate) fn events(agent: &dyn Agent) -> Vec<&'static str> {
    let mut names: Vec<_> = agent.events().iter().map(|event| event.name).collect();
    names.dedup();
    names.extend(agent.settings().also_mounted.iter().filter(|name| agent.event(name).is_none()));
    names
}

/// The handler for one event.
pub(crate) fn handler(installation: &Installation, mount: &Mount, event: &str) -> Result<Value> {
    let (agent, settings) = (mount.agent(), mount.agent().settings());
    let command = command::line(installation, agent, event, mount.in_project())?;
    let native = agent.event(event);
    let kind = native.map(|native| native.kind);
    let closing = kind == Some(EventKind::SessionEnd) || event == "Interrupt";
    let timeout = if closing { settings.brief.unwrap_or(CLOSING_TIMEOUT) } else { TIMEOUT };
    if settings.handlers == Handlers::Named {
        return Ok(json!({ "name": NAME, "type": "command", "command": command, "timeout": timeout * 1000 }));
    }
    let mut handler = json!({ "type": "command", "command": command, "timeout": timeout });
    if kind == Some(EventKind::ToolBefore) {
        handler["onFailure"] = "block".into();
    }
    // An agent that exits ends the hooks that it does not wait for.
    if kind != Some(EventKind::SessionEnd) && !native.is_some_and(|native| native.abilities.waits()) {
        handler["async"] = true.into();
    }
    Ok(handler)
}

impl Plan {
    /// Mounts the client, or with `mounted` false takes it out. If that fails, the plan is as it was.
    pub async fn mount(&mut self, mount: &Mount, mounted: bool) -> Result<()> {
        let drafts = self.drafts.clone();
        self.merge(mount, mounted).await.inspect_err(|_| self.drafts = drafts)
    }

    async fn merge(&mut self, mount: &Mount, mounted: bool) -> Result<()> {
        let (agent, file) = (mount.agent(), &mount.file);
        ensure!(
            !is_toml(file),
            "{}: hooks are mounted in a JSON file, such as {}",
            file.display(),
            agent.settings().files[0]
        );
        let entry = |event: &str, handler: &Value| Entry { event: event.to_owned(), handler: handler.to_string() };
        let before = self.document(file)?;
        let handlers = before.handlers()?;
        let ours = handlers.iter().filter(|handler| handler.ours.is_some());
        let old: Vec<_> = ours.clone().map(|handler| handler.command().to_owned()).collect();
        if mounted {
            let wanted =
                events(agent).into_iter().map(|event| Ok(entry(event, &handler(&self.installation, mount, event)?)));
            let wanted = wanted.collect::<Result<_>>()?;
            self.edit(file, Edit::Hooks(old, wanted), None).await?;
        } else if !old.is_empty() {
            let inverse = Edit::Hooks(old.clone(), ours.map(|handler| entry(handler.event, handler.value)).collect());
            self.edit(file, Edit::Hooks(old, Vec::new()), Some(inverse)).await?;
        }

        if let Some(config) = agent.settings().trust.map(|name| mount.folder.join(name)) {
            let (after, states) = (self.document(file)?, self.document(&config)?);
            for (keys, state) in trust::changes(text_of(file)?, &handlers, &after.handlers()?, &states) {
                self.put(&config, &keys, state.as_ref()).await?;
            }
        }
        if mount.is_users() {
            for (name, text) in (agent.settings().companions)(self.installation.home.path()) {
                self.own(&mount.folder.join(name), mounted.then_some(text))?;
            }
        }
        Ok(())
    }

    /// Whether a mount's files may still hold something of ours, whether or not they parse.
    pub fn mentions_barbless(&mut self, mount: &Mount) -> bool {
        [&mount.file, &mount.mcp].into_iter().any(|file| self.text(file).ok().is_none_or(|text| text.contains(NAME)))
    }

    /// Registers `barbless mcp` in the user's settings, or with `registered` false takes it out.
    pub async fn register_mcp(&mut self, mount: &Mount, registered: bool) -> Result<()> {
        let keys = [mount.agent().settings().mcp.1, NAME].map(str::to_owned);
        let mut server = self.document(&mount.mcp)?.at(&keys).cloned().unwrap_or_else(|| json!({ "command": NAME }));
        if !server["command"].as_str().is_some_and(|program| command::is_named(program, NAME)) {
            ensure!(!registered, "{}: another MCP server is named `{NAME}`", mount.mcp.display());
            return Ok(());
        }
        server["command"] = text_of(&self.installation.program)?.into();
        server["args"] = json!(["mcp", "--home", text_of(self.installation.home.path())?]);
        self.put(&mount.mcp, &keys, registered.then_some(&server)).await
    }
}
