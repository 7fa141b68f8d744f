//! The convention by which a native program answers an event.

use crate::process::{self, Program};
use crate::{Event, Result, Verdict};

impl Program {
    /// Runs the program with the event as JSON on its standard input, and takes what it does for a verdict.
    ///
    /// Exit status 2 refuses, with standard error as the reason. Before a tool, the output `{"command": "…"}` changes
    /// the command. Any other output is context. Any other status but 0 is an error.
    pub fn answer(&self, event: &Event, values: &[(String, String)]) -> Result<Verdict> {
        let finished = process::run(self, &format!("{}\n", event.to_json()), values)?;
        print!("{}{}", finished.stdout, finished.stderr);
        let (stdout, stderr) = (finished.stdout.trim(), finished.stderr.trim());
        let complaint = stderr.lines().next().map(|line| format!(": {line}")).unwrap_or_default();
        match finished.exit_code {
            Some(0) if stdout.is_empty() => Ok(Verdict::pass()),
            Some(0) => {
                let json = serde_json::from_str::<serde_json::Value>(stdout).unwrap_or_default();
                Ok(match json["command"].as_str() {
                    Some(command) if event.name.ends_with(".before") && event.command().is_some() => {
                        Verdict::rewrite(command)
                    }
                    _ => Verdict::context(stdout),
                })
            }
            Some(2) => Ok(Verdict::refuse(stderr)),
            Some(status) => Err(format!("its command exited with status {status}{complaint}").into()),
            None => Err(format!("its command was killed{complaint}").into()),
        }
    }
}
