//! `plugin test`: the real pipeline and sandbox, with one plugin and no daemon.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Error, Result, bail, ensure};
use barbless_agents::{Event, EventKind};
use barbless_pipeline::{Pipeline, Run, Step};
use barbless_sandbox::Plugin;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::build::Source;
use super::kit;
use crate::commands::given::GivenEvent;
use crate::commands::hooks::describe_run;
use crate::context::{Context, Usage, folder};
use crate::output::{self, one_line};
use crate::owner;

pub const CASES: &str = "tests.json";

#[derive(clap::Args)]
pub struct Test {
    /// A plugin's folder, which is built if it has changed; or a component
    #[arg(default_value = ".")]
    plugin: PathBuf,
    #[command(flatten)]
    sample: Sample,
    /// The hook's settings, for one event
    #[arg(long, value_name = "JSON", value_parser = object)]
    with: Option<Map<String, Value>>,
    /// The hook's grant, for one event
    #[arg(long, value_name = "JSON", value_parser = object)]
    grant: Option<Map<String, Value>>,
    /// The folder in which that event happens [default: the working folder]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
}

/// One event, with the parts of a tool's call that only a plugin reads.
#[derive(clap::Args, Default, PartialEq)]
struct Sample {
    #[command(flatten)]
    given: GivenEvent,
    /// More of the tool's input, such as {"content": "text"}
    #[arg(long, value_name = "JSON", value_parser = object)]
    input: Option<Map<String, Value>>,
    /// What the tool printed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    output: Option<String>,
}

impl Sample {
    fn event(self, usual: Option<EventKind>) -> Result<Event> {
        let mut event = match self.given.recorded()? {
            Some(recorded) => recorded,
            None => self.given.sample().event(usual, &mut Vec::new()).map_err(Error::msg)?,
        };
        if let Some(tool) = &mut event.tool {
            if let Value::Object(input) = &mut tool.input {
                input.extend(self.input.unwrap_or_default());
            }
            tool.output = self.output.or(tool.output.take());
        }
        Ok(event)
    }
}

fn object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

/// One session, in a scratch project of its own.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    with: Map<String, Value>,
    grant: Map<String, Value>,
    /// The project's files, by path.
    files: BTreeMap<PathBuf, String>,
    /// Each has the keys of a [`Sample`], and `expect`.
    events: Vec<Map<String, Value>>,
}

/// `decision` must be equal. Each other must be part of the answer, or, if empty, absent from it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    decision: Option<String>,
    reason: Option<String>,
    command: Option<String>,
    context: Option<String>,
    output: Option<String>,
    printed: Option<String>,
}

/// What the plugin made of one event.
#[derive(serde::Serialize)]
struct Answer {
    #[serde(flatten)]
    run: Run,
    output: Option<String>,
}

struct Bench<'a> {
    context: &'a Context,
    pipeline: Arc<Pipeline>,
    plugin: Plugin,
    /// What the owner has agreed to.
    trusted: Vec<Vec<String>>,
}

impl Test {
    pub fn run(self, context: &Context) -> Result<()> {
        let one_event =
            self.sample != Sample::default() || self.with.is_some() || self.grant.is_some() || self.cwd.is_some();
        let source = self.plugin.is_dir().then(|| Source::open(folder(Some(self.plugin.clone()))?)).transpose()?;
        let cases = match &source {
            _ if one_event => None,
            Some(source) => Some(read_cases(&source.folder.join(CASES))?),
            None => bail!(Usage("give the event for a component, such as --command LINE or --file PAYLOAD".into())),
        };
        let plugin =
            source.as_ref().map_or_else(|| super::read_plugin(&self.plugin), |source| source.current(context))?;
        context.created_home()?;
        context.with_pipeline(async |pipeline| {
            let mut bench = Bench { context, pipeline, plugin, trusted: Vec::new() };
            if let Some((cases, source)) = cases.zip(source) {
                return bench.cases(cases, &source.folder).await;
            }
            let hook = json!({ "with": self.with.unwrap_or_default(), "grant": self.grant.unwrap_or_default() });
            for Answer { run, output } in bench.session(hook, &folder(self.cwd)?, false, vec![self.sample]).await? {
                let failed = run.decision == "error";
                if context.json {
                    output::json(&Answer { run, output })?;
                } else {
                    say!("{}", describe_run(&run));
                    output.iter().try_for_each(|text| output::line(&format!("  output: {}", one_line(text))))?;
                }
                ensure!(!failed, "the plugin failed");
            }
            Ok(())
        })
    }
}

fn read_cases(path: &Path) -> Result<Vec<Case>> {
    ensure!(path.exists(), "there is no {}; write one, or give an event such as --command LINE", path.display());
    let text = String::from_utf8(super::read(path)?).with_context(|| format!("{CASES} is not UTF-8 text"))?;
    let cases: Vec<Case> =
        jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default()).context(CASES)?;
    ensure!(!cases.is_empty(), "{CASES} has no cases");
    Ok(cases)
}

impl Bench<'_> {
    /// Runs the events of one session.
    async fn session(
        &mut self,
        mut hook: Value,
        cwd: &Path,
        scratch: bool,
        samples: Vec<Sample>,
    ) -> Result<Vec<Answer>> {
        let (manifest, mut events) = (&self.plugin.manifest, Vec::new());
        for sample in samples {
            let mut event = sample.event(manifest.events.first().copied())?;
            event.cwd = cwd.to_string_lossy().into_owned();
            events.push(event);
        }
        if manifest.events.is_empty() {
            hook["event"] = json!(events.iter().filter_map(|event| event.kind).collect::<Vec<_>>());
        }
        let rehearsal =
            self.pipeline.rehearse(&manifest.name, self.plugin.wasm(), hook, cwd).await.map_err(Error::msg)?;
        if let Some(may) = rehearsal.needs_trust(scratch).filter(|may| !self.trusted.contains(may)) {
            let may_really = format!("this plugin may really {}", may.join("; "));
            owner::require("plugin test").context(may_really.clone())?;
            owner::confirm(self.context, &format!("In this test, {may_really}. Run it?")).context(may_really)?;
            self.trusted.push(may);
        }

        let mut answers = Vec::new();
        for event in events {
            let kind = event.kind.map_or("that event", |kind| kind.name());
            let outcome = rehearsal.run(event).await;
            let mut run = match outcome.steps.into_iter().next() {
                Some(Step::Ran(run)) => *run,
                Some(Step::Skipped { because, .. }) => bail!("it did not run: {because}"),
                None => bail!("it does not run on {kind}, which is not among its manifest's `events`"),
            };
            // The log has only the start of these.
            run.context = outcome.verdict.context.into_iter().next().or(run.context);
            answers.push(Answer { run, output: outcome.verdict.output });
        }
        Ok(answers)
    }

    async fn cases(&mut self, cases: Vec<Case>, folder: &Path) -> Result<()> {
        let mut reports = Vec::new();
        for (index, case) in cases.into_iter().enumerate() {
            let name = if case.name.is_empty() { format!("case {}", index + 1) } else { case.name.clone() };
            let failure = self.case(case, folder).await.err().map(|error| format!("{error:#}"));
            if !self.context.json {
                say!("{} {}", if failure.is_some() { "FAILED" } else { "ok    " }, one_line(&name));
                failure
                    .iter()
                    .flat_map(|text| text.lines())
                    .try_for_each(|line| output::line(&format!("       {line}")))?;
            }
            reports.push(json!({ "name": name, "passed": failure.is_none(), "failure": failure }));
        }
        if self.context.json {
            output::json(&reports)?;
        }
        let failed = reports.iter().filter(|report| report["passed"] == false).count();
        ensure!(failed == 0, "{failed} of {} cases failed", reports.len());
        Ok(())
    }

    async fn case(&mut self, case: Case, folder: &Path) -> Result<()> {
        ensure!(!case.events.is_empty(), "it has no `events`");
        let scratch = tempfile::tempdir()?;
        let project = scratch.path().join("project");
        std::fs::create_dir(&project)?;
        for (path, text) in &case.files {
            let inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            ensure!(inside, "{} under `files` is not a path inside the project", path.display());
            kit::write(&project.join(path), text.as_bytes())?;
        }
        let (mut samples, mut expectations) = (Vec::new(), Vec::new());
        for mut keys in case.events {
            let expected = keys.remove("expect").map(Expected::deserialize).transpose().context("in `expect`")?;
            let input = keys.remove("input").map(serde_json::from_value).transpose().context("in `input`")?;
            let output = keys.remove("output").map(String::deserialize).transpose().context("in `output`")?;
            let mut given = GivenEvent::deserialize(Value::Object(keys)).context("in `events`")?;
            given.file = given.file.map(|file| folder.join(file));
            samples.push(Sample { given, input, output });
            expectations.push(expected.unwrap_or_default());
        }
        let answers = self.session(json!({ "with": case.with, "grant": case.grant }), &project, true, samples).await?;
        for (number, (answer, expected)) in (1..).zip(answers.iter().zip(expectations)) {
            if let Some(wanted) = expected.unmet(answer) {
                bail!("event {number}: expected {}, and got\n{}", one_line(&wanted), describe_run(&answer.run));
            }
        }
        Ok(())
    }
}

impl Expected {
    /// The first thing that the answer lacks.
    fn unmet(self, Answer { run, output }: &Answer) -> Option<String> {
        match self.decision {
            Some(decision) if decision != run.decision => return Some(decision),
            None if run.decision == "error" => return Some("an answer".into()),
            _ => {}
        }
        let parts = [
            ("reason", self.reason, Some(&run.reason)),
            ("command", self.command, run.command.as_ref()),
            ("context", self.context, run.context.as_ref()),
            ("output", self.output, output.as_ref()),
            ("printed text", self.printed, Some(&run.printed)),
        ];
        parts.into_iter().find_map(|(name, wanted, got)| match (wanted?, got.map_or("", String::as_str)) {
            (wanted, got) if wanted.is_empty() => (!got.is_empty()).then(|| format!("no {name}")),
            (wanted, got) => (!got.contains(&wanted)).then(|| format!("{wanted:?} in the {name}")),
        })
    }
}
