//! One made-up turn through the real client. Its command is judged, never run.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use barbless_channel::{Code, random};
use barbless_install::Installation;
use serde_json::{Value, json};

use super::Finding;

/// What the client made of an event.
pub struct Sent {
    /// Its reply, or null.
    pub reply: Value,
    /// How long the whole process took.
    pub milliseconds: f64,
}

/// Sends an event as Claude Code would in `folder`. The client's failure is an error.
pub fn send_event(
    installation: &Installation,
    folder: &Path,
    session: &str,
    event: &str,
    mut payload: Value,
) -> Result<Sent> {
    let cwd = folder.to_string_lossy();
    for (key, value) in [("hook_event_name", event), ("session_id", session), ("prompt_id", "1"), ("cwd", &cwd)] {
        payload[key] = value.into();
    }
    let mut client = Command::new(&installation.client);
    client.args(["--agent", "claude", "--event", event, "--home"]).arg(installation.home.path());
    client.current_dir(folder).env_remove("BARBLESS_HOME").env_remove("BARBLESS_CAPTURE");
    let started = Instant::now();
    let child = client.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {}", installation.client.display()))?;
    child.stdin.take().context("the client has no input")?.write_all(payload.to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    let milliseconds = started.elapsed().as_secs_f64() * 1000.0;

    ensure!(output.status.success(), "{event}: {}", String::from_utf8_lossy(&output.stderr).trim());
    let reply: Value = if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout)? };
    let mut notices = reply["systemMessage"].as_str().unwrap_or_default().lines();
    match notices.find(|notice| code_in(notice).is_some() || notice.starts_with("barbless is off")) {
        Some(failure) => Err(anyhow!("{event}: {failure}")),
        None => Ok(Sent { reply, milliseconds }),
    }
}

/// The remedy for the failure that a message reports.
fn code_in(message: &str) -> Option<&'static str> {
    Code::remedy_for(message.split_once("barbless: ")?.1)
}

/// Sends a whole turn, which starts the daemon if need be, runs the owner's hooks and leaves a receipt.
pub fn synthetic(installation: &Installation, folder: &Path) -> Finding {
    let session = format!("doctor-{}", u32::from_ne_bytes(*random().first_chunk().expect("it is longer")));
    let turn = [
        ("UserPromptSubmit", json!({ "prompt": "A synthetic turn from barbless doctor." })),
        ("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": "true" } })),
        ("Stop", json!({ "last_assistant_message": "A synthetic answer." })),
        ("SessionEnd", json!({})),
    ];
    let times = turn.into_iter().map(|(event, payload)| {
        Ok(format!("{event} {:.1} ms", send_event(installation, folder, &session, event, payload)?.milliseconds))
    });
    match times.collect::<Result<Vec<_>>>() {
        Ok(times) => Finding::ok(
            "synthetic",
            format!("a turn went through the client, and has its receipt ({})", times.join(", ")),
        ),
        Err(error) => {
            let message = format!("{error:#}");
            let remedy = code_in(&message).unwrap_or("Run `barbless setup`, with barbless-hook beside barbless.");
            Finding::problem("synthetic", message, remedy)
        }
    }
}
