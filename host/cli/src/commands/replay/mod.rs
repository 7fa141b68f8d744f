//! `barbless replay`: past shell commands through today's hooks. Nothing is run, and nothing is remembered.

mod report;
mod transcript;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use barbless_agents::EventKind;
use barbless_pipeline::Pipeline;
use indicatif::{ProgressBar, ProgressStyle};
use walkdir::WalkDir;

use self::report::Report;
use self::transcript::{PastCommand, TRANSCRIPT_FOLDERS, Transcripts};
use super::judge::{shell_event, try_out};
use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
pub struct Replay {
    /// Transcripts, or folders of them [default: those of Claude Code and Codex]
    paths: Vec<PathBuf>,
}

impl Replay {
    pub fn run(self, context: &Context) -> Result<()> {
        let files = self.files()?;
        let progress = ProgressBar::new(files.iter().map(|(_, size)| size).sum());
        progress.set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?);
        let (mut report, mut transcripts) = (Report::default(), Transcripts::default());
        context.with_pipeline(async |pipeline| {
            for (path, _) in &files {
                let failed = || format!("cannot read {}", path.display());
                for line in BufReader::new(progress.wrap_read(File::open(path).with_context(failed)?)).split(b'\n') {
                    let line = line.with_context(failed)?;
                    match serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)) {
                        Ok(entry) => replay(&pipeline, transcripts.read(&entry), &mut report).await,
                        Err(_) => report.unreadable_lines += u64::from(!line.trim_ascii().is_empty()),
                    }
                }
                replay(&pipeline, transcripts.end(), &mut report).await;
                report.transcripts += 1;
            }
            Ok(())
        })?;
        progress.finish_and_clear();
        report.notices.iter().for_each(|notice| output::remark(notice));
        if context.json { output::json(&report.to_json()) } else { report.print() }
    }

    /// Each transcript, with its size.
    fn files(mut self) -> Result<Vec<(PathBuf, u64)>> {
        if self.paths.is_empty() {
            let home = std::env::home_dir().unwrap_or_default();
            let folders = TRANSCRIPT_FOLDERS.map(|(variable, folder, inner)| {
                std::env::var_os(variable).map_or_else(|| home.join(folder), PathBuf::from).join(inner)
            });
            self.paths = folders.iter().filter(|folder| folder.exists()).cloned().collect();
            ensure!(
                !self.paths.is_empty(),
                "there are no transcripts in {} or {}; name a file or folder",
                folders[0].display(),
                folders[1].display()
            );
        }
        let mut files = Vec::new();
        for entry in self.paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()) {
            let entry = entry.map_err(|error| anyhow::anyhow!("{error}"))?;
            let is_wanted =
                entry.depth() == 0 || entry.path().extension().is_some_and(|extension| extension == "jsonl");
            if is_wanted && entry.path().is_file() {
                files.push((entry.path().to_owned(), entry.path().metadata()?.len()));
            }
        }
        ensure!(!files.is_empty(), "there is no transcript (*.jsonl) there");
        Ok(files)
    }
}

async fn replay(pipeline: &Arc<Pipeline>, commands: Vec<PastCommand>, report: &mut Report) {
    for mut past in commands {
        let Some(agent) = barbless_agents::agent(past.agent) else { continue };
        let event = |kind| shell_event(agent, kind, &past.line, &past.cwd);
        let Some(before) = event(EventKind::ToolBefore) else { continue };
        let can_approve = before.abilities.approve;
        let (outcome, parts) = try_out(pipeline, before).await;
        let runs = report.decided(&outcome.verdict, &parts, past.prompted.or((!can_approve).then_some(false)));

        let failed = event(EventKind::ToolFailed).filter(|_| past.exit_code != Some(0));
        let after = failed.or_else(|| event(EventKind::ToolAfter)).filter(|_| runs);
        let (Some(mut after), Some(output)) = (after, past.output.take()) else { continue };
        let whole = output.len();
        if let Some(tool) = &mut after.tool {
            (tool.output, tool.exit_code) = (Some(output), past.exit_code);
        }
        let kept = try_out(pipeline, after).await.0.verdict.output.map_or(whole, |output| output.len());
        report.printed(whole, kept);
    }
}
