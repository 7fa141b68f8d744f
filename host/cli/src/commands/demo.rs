//! `barbless demo`: the real daemon and the real client in a throw-away home. The commands are judged, never run.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use barbless_channel::{Home, Side};
use barbless_daemon::control::Control;
use barbless_daemon::doctor::{Sent, send_event};
use barbless_daemon::sessions::{Found, Question};
use barbless_install::Installation;
use barbless_store::{Proof, Store};
use serde_json::{Value, json};

use super::daemon;

const HOOKS: &str = r#"{ "hooks": [
  { "id": "no-push", "event": "tool.before", "when": { "runs": ["git push"] },
    "do": "refuse", "with": { "reason": "Open a pull request instead." } },
  { "id": "use-pnpm", "event": "tool.before", "when": { "runs": ["npm"] },
    "do": "rewrite", "with": { "find": "\\bnpm\\b", "replace": "pnpm" } }
] }"#;

/// A home with a daemon, and a project. All of it goes when this does.
struct Stage {
    home: Home,
    project: PathBuf,
    installation: Installation,
    _folder: tempfile::TempDir,
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = daemon::stop(&self.home);
        barbless_output::Kept::end_session("demo");
    }
}

pub fn run() -> Result<()> {
    let stage = Stage::new()?;
    say!("A daemon runs in a throw-away home, with these hooks:\n\n{HOOKS}\n");
    say!(
        "Each event goes through the real barbless-hook, as Claude Code would send it. Times are of the whole process.\n"
    );

    // The first events wait for the components to be compiled.
    for command in ["git push", "npm ci"] {
        stage.before_tool(command)?;
    }
    let (_, time) = stage.send("UserPromptSubmit", json!({ "prompt": "Ship the fix." }))?;
    step("prompt", "Ship the fix.", "only a commitment to it is sent", time)?;

    let command = "cd web && git -C api push origin main";
    let (reply, time) = stage.before_tool(command)?;
    ensure!(reply["permissionDecision"] == "deny", "the push was not refused: {reply}");
    step("refused", command, reply["permissionDecisionReason"].as_str().unwrap_or_default(), time)?;

    for (what, decision, command) in
        [("approved", "allow", "git log --oneline | head -5"), ("judged", "deny", "bash -c 'git reset --hard'")]
    {
        let (reply, time) = stage.before_tool(command)?;
        ensure!(reply["permissionDecision"] == decision, "the judge did not {decision} `{command}`: {reply}");
        step(what, command, reply["permissionDecisionReason"].as_str().unwrap_or_default(), time)?;
    }

    let (reply, time) = stage.before_tool("npm install")?;
    let rewritten =
        reply["updatedInput"]["command"].as_str().with_context(|| format!("there was no rewrite: {reply}"))?;
    step("rewritten", "npm install", rewritten, time)?;

    let log: String =
        (1..=5000).map(|n| format!("test case_{n} ... {}\n", if n == 3141 { "FAILED" } else { "ok" })).collect();
    let call =
        json!({ "tool_name": "Bash", "tool_input": { "command": "make test" }, "tool_response": { "stdout": log } });
    let (reply, time) = stage.send("PostToolUse", call)?;
    let cut = reply["updatedToolOutput"]["stdout"].as_str().context("the log was not trimmed")?;
    let failure = cut.lines().find(|line| line.contains("FAILED")).context("the failure was cut")?;
    step("trimmed", "make test", &format!("{} bytes to {}, keeping `{failure}`", log.len(), cut.len()), time)?;

    let (reply, time) = stage.drop_in_plugin()?;
    ensure!(reply["permissionDecision"] == "deny", "the dropped-in plugin did not refuse: {reply}");
    step(
        "plugin",
        "actions/frozen.wasm is dropped in",
        reply["permissionDecisionReason"].as_str().unwrap_or_default(),
        time,
    )?;

    let (_, time) = stage.send("Stop", json!({ "last_assistant_message": "Opened a pull request." }))?;
    step("receipt", "Opened a pull request.", &stage.verified_receipt()?, time)?;

    let started = Instant::now();
    let proved = stage.proof("Ship the fix.", "Opened a pull request.")?;
    step("proof", "of that turn, for a stranger", &proved, started.elapsed().as_secs_f64() * 1000.0)?;

    say!("{:11}{:<10} {}", "", "session", stage.session()?);

    std::fs::remove_file(stage.home.join("gateway.token"))?;
    let started = Instant::now();
    let failure = stage.before_tool("make deploy").err().context("the tool was not held up")?;
    let time = started.elapsed().as_secs_f64() * 1000.0;
    step("broken", "make deploy, with the token deleted", &format!("the user is asked. {failure}"), time)?;

    let (proposal, time) = stage.propose("ping-when-done")?;
    let waits = format!("{proposal} does nothing until the owner allows it, in `barbless ui`");
    step("proposed", "an agent adds the hook ping-when-done", &waits, time)?;

    drop(stage);
    say!("\nThe daemon has stopped, and the home is gone.");
    Ok(())
}

fn step(what: &str, given: &str, result: &str, milliseconds: f64) -> Result<()> {
    say!("{milliseconds:6.2} ms  {what:<10} {given}\n{:22}-> {result}", "");
    Ok(())
}

impl Stage {
    fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("barbless-demo-").tempdir()?;
        let (home, project) = (Home::locate(Some(folder.path().join("home")))?, folder.path().join("shop"));
        let installation = Installation::of(&home)?;
        let client = &installation.client;
        ensure!(client.exists(), "{} is missing; `cargo build --release` builds both programs", client.display());
        home.create()?;
        barbless_store::create_key_file(home.path())?;
        std::fs::create_dir(&project)?;
        std::fs::write(home.join("hooks.json"), HOOKS)?;
        let stage = Self { home, project, installation, _folder: folder };
        daemon::start(&stage.home, None)?;
        Ok(stage)
    }

    /// Drops in a component that has an event of its own, for one call. It is the built-in `refuse` under a new manifest.
    fn drop_in_plugin(&self) -> Result<(Value, f64)> {
        let reason = json!({ "default": "It ran with no hook file and no restart." });
        let manifest = json!({ "name": "frozen", "version": "1.0.0", "events": ["tool.before"], "with": { "properties": { "reason": reason } } });
        let pipeline = barbless_daemon::pipeline(&self.home)?;
        let refuse = pipeline.sandbox().built_ins().get("refuse").context("there is no built-in `refuse`")?;
        let path = self.home.join("actions").join("frozen.wasm");
        std::fs::create_dir_all(self.home.join("actions"))?;
        std::fs::write(&path, barbless_sandbox::with_manifest(refuse.wasm(), manifest.to_string().as_bytes()))?;
        let answered = self.before_tool("make deploy");
        std::fs::remove_file(path)?;
        answered
    }

    fn before_tool(&self, command: &str) -> Result<(Value, f64)> {
        self.send("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command } }))
    }

    /// The reply's `hookSpecificOutput`, and the milliseconds that the client took.
    fn send(&self, event: &str, payload: Value) -> Result<(Value, f64)> {
        let Sent { mut reply, milliseconds } = send_event(&self.installation, &self.project, "demo", event, payload)?;
        ensure!(reply["systemMessage"].is_null(), "{event} failed: {}", reply["systemMessage"]);
        Ok((reply["hookSpecificOutput"].take(), milliseconds))
    }

    /// Adds a template as an agent would, and gives the proposal's id and the milliseconds that it took.
    fn propose(&self, template: &str) -> Result<(String, f64)> {
        // A running daemon would announce it on the real desktop.
        daemon::stop(&self.home)?;
        let mut agent = std::process::Command::new(std::env::current_exe()?);
        agent.args(["hooks", "add", "--json", "--template", template, "--home"]).arg(self.home.path());
        let started = Instant::now();
        let output = agent.env("AI_AGENT", "demo").current_dir(&self.project).output()?;
        let time = started.elapsed().as_secs_f64() * 1000.0;
        ensure!(output.status.success(), "nothing was proposed: {}", String::from_utf8_lossy(&output.stderr));
        ensure!(!std::fs::read_to_string(self.home.join("hooks.json"))?.contains(template), "the hook was added");
        let reply: Value = serde_json::from_slice(&output.stdout)?;
        Ok((reply["proposal"].as_str().context("there is no proposal")?.to_owned(), time))
    }

    fn session(&self) -> Result<String> {
        let found = Control::Sessions(Question { id: Some("demo".into()), limit: 1 }).send(&self.home)?;
        let Some(Found::One(detail, _)) = found else { anyhow::bail!("the session was not recorded") };
        let (session, state) = (&detail.session, json!(detail.session.status.state));
        let (project, state) = (session.project.as_deref().unwrap_or_default(), state.as_str().unwrap_or_default());
        Ok(format!(
            "{} in {project} is {state}, after {} events stored without their text",
            session.agent, session.events
        ))
    }

    fn verified_receipt(&self) -> Result<String> {
        let store = Store::open(self.home.path())?;
        let (verified, receipt) = (store.verify()?, store.receipt("last")?);
        ensure!(verified.problem.is_none(), "the log does not verify: {}", verified.problem.unwrap_or_default());
        Ok(format!("{}, paired by {}, verified", hex::encode(receipt.id), receipt.pairing.name()))
    }

    fn proof(&self, prompt: &str, answer: &str) -> Result<String> {
        let store = Store::open(self.home.path())?;
        let mut prover = store.prover(store.receipt("last")?, &Side::BOTH)?;
        prover.take_file(Side::Prompt, prompt)?;
        prover.take_file(Side::Answer, answer)?;
        let (proof, key) = (serde_json::to_string(&prover.finish()?)?, store.log_key()?);
        Proof::parse(&proof)?.check(&key)?;
        let forged = Proof::parse(&proof.replace(prompt, &prompt.replace('.', "!")))?;
        ensure!(forged.check(&key).is_err(), "a changed prompt was accepted");
        Ok(format!("{} bytes; it holds with the public key alone, and fails with one byte changed", proof.len()))
    }
}
