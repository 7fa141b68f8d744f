//! Checks of hook files and plugins. Nothing of a project is run.

use super::{Finding, Patient};

pub(super) fn files(Patient { pipeline, runtime, folder, .. }: &Patient) -> Vec<Finding> {
    let (files, misplaced) = pipeline.hook_files(folder);
    let mut findings = Vec::new();
    for file in files {
        let name = file.display();
        match runtime.block_on(pipeline.check_file(&file)) {
            Ok((count, _)) => findings
                .push(Finding::ok("hooks", format!("{name}: {count} hook{}", if count == 1 { "" } else { "s" }))),
            Err(problems) => findings.extend(problems.iter().map(|problem| {
                let remedy =
                    "Correct it, and run `barbless hooks check`. Until then the last good version is in force.";
                Finding::problem("hooks", format!("{name}: {problem}"), remedy)
            })),
        }
    }
    findings.extend(
        misplaced.into_iter().map(|remark| Finding::warning("hooks", remark, "Rename it, if it is meant to be read.")),
    );
    findings.extend(runtime.block_on(pipeline.list(folder)).waiting.into_iter().map(|waiting| {
        let message = format!("the hooks of {} wait to be allowed", waiting.project.display());
        Finding::warning("hooks", message, format!("Run `{}`.", waiting.command))
    }));
    findings
}

/// The owner's dropped-in actions. A project's are checked with its hook file.
pub(super) fn plugins(Patient { home, .. }: &Patient) -> Vec<Finding> {
    let files = std::fs::read_dir(home.join("actions")).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "wasm")).collect();
    files.sort();
    let finding =
        |file: std::path::PathBuf| match barbless_pipeline::read_limited(&file, barbless_sandbox::MAX_COMPONENT_BYTES)
            .and_then(barbless_sandbox::Plugin::read)
        {
            Ok(plugin) => Finding::ok(
                "plugins",
                format!("{}: {} {}", file.display(), plugin.manifest.name, plugin.manifest.version),
            ),
            Err(cause) => Finding::problem(
                "plugins",
                format!("{}: {cause}", file.display()),
                "Build it again with `barbless plugin build`, or remove it.",
            ),
        };
    files.into_iter().map(finding).collect()
}
