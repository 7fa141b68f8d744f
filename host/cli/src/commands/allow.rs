//! `barbless allow` and `barbless revoke`.

use std::path::PathBuf;

use anyhow::{Error, Result, bail, ensure};
use barbless_pipeline::Review;

use super::hooks::describe;
use crate::context::{Context, folder};
use crate::output::{self, one_line};
use crate::owner;

#[derive(clap::Args)]
pub struct Allow {
    /// A folder in the project [default: the working folder]
    dir: Option<PathBuf>,
    /// Allow without asking, but only the version with this digest, as an earlier review showed it
    #[arg(long, value_name = "DIGEST")]
    expect: Option<String>,
    /// Only show the review
    #[arg(long)]
    dry_run: bool,
}

impl Allow {
    pub fn run(self, context: &Context) -> Result<()> {
        if !self.dry_run {
            owner::require("allow")?;
            context.created_home()?;
        }
        context.with_pipeline(async |pipeline| {
            let mut review = pipeline.review(&folder(self.dir)?).await.map_err(Error::msg)?;
            if !context.json {
                show(&review)?;
            }
            let decided = async {
                if let Some(problem) = review.problems.first() {
                    bail!("these hooks cannot be allowed: {problem}");
                }
                match &self.expect {
                    Some(expected) => ensure!(
                        expected.trim().trim_start_matches("sha256:").eq_ignore_ascii_case(&review.digest),
                        "nothing was allowed: the hooks are not the version that --expect names"
                    ),
                    None if review.allowed || self.dry_run => {}
                    None => owner::confirm(context, "Allow these hooks?")?,
                }
                if self.dry_run { Ok(()) } else { pipeline.allow(&review).await.map_err(Error::msg) }
            };
            let decided = decided.await;
            review.allowed |= decided.is_ok() && !self.dry_run;
            if context.json {
                output::json(&review)?;
            } else if decided.is_ok() {
                say!(
                    "{}",
                    if review.allowed { "Allowed. Any change to these files asks again." } else { "Not allowed yet." }
                );
            }
            decided
        })
    }
}

fn show(review: &Review) -> Result<()> {
    say!("Hooks of {}\n", one_line(&review.project.to_string_lossy()));
    for hook in &review.hooks {
        say!("{}\n", describe(hook));
    }
    if review.hooks.is_empty() {
        say!("There are none.\n");
    }
    for (file, about) in &review.components {
        say!("{}", one_line(&format!("Component {file}: {about}")));
    }
    for remark in review.remarks.iter().chain(&review.problems) {
        say!("Note: {}", one_line(remark));
    }
    if let Some(diff) = &review.diff {
        say!("\nChanged since the version that you allowed:\n{diff}");
    }
    say!("Digest: {}", review.digest);
    Ok(())
}

#[derive(clap::Args)]
pub struct Revoke {
    /// A folder in the project [default: the working folder]
    dir: Option<PathBuf>,
}

impl Revoke {
    pub fn run(self, context: &Context) -> Result<()> {
        owner::require("revoke")?;
        context.with_pipeline(async |pipeline| {
            // The project may be gone, and its allowance still there.
            let root = pipeline.project_root(&std::path::absolute(self.dir.unwrap_or_else(|| ".".into()))?);
            owner::confirm(context, &format!("Stop running the hooks of {}, its guards too?", root.display()))?;
            match pipeline.revoke(&root).map_err(Error::msg)? {
                true => say!("Revoked. No hook of {} runs until you allow it again.", root.display()),
                false => say!("Nothing of {} was allowed.", root.display()),
            }
            Ok(())
        })
    }
}
