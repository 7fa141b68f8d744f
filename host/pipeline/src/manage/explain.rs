//! Why the judge left a line to the agent's own prompt, and which `approve` entries would spare that prompt.

use std::sync::Arc;

use barbless_sandbox::wit::Command;
use serde::Serialize;
use serde_json::{Map, json};

use crate::{Candidate, Change, Pipeline, Run, Sample, Step, Target, Trial};

/// One command that the judge neither approves nor stops.
#[derive(Clone, Debug, Serialize)]
pub struct Passed {
    /// The command.
    pub part: String,
    /// Why it is not approved.
    pub reason: String,
    /// The entry under `approve` that would cover it, if its words are plain enough for one.
    pub entry: Option<String>,
}

impl Pipeline {
    /// Has the judge of a logged run look at its line again, as far as the log kept it, and say why it passes.
    pub async fn explain(self: &Arc<Self>, run: &Run) -> Result<Vec<Passed>, String> {
        let session = self.sessions.all().into_iter().find(|((_, id), _)| *id == run.session);
        let folder = session.map_or_else(|| self.user_home.join("project"), |(_, session)| session.origin.cwd.clone());
        let sample = Sample { command: Some(run.about.clone()), ..Sample::default() };
        let mut event = sample.event(None, &mut Vec::new())?;
        event.facts.push(("explain".into(), String::new()));
        // The judge prints a line for each command, in order.
        let printed = async |candidate| {
            let (sample, recorded) = (sample.clone(), Some(event.clone()));
            let trial = Trial { folder: &folder, session: None, candidate, sample, recorded, effects: false };
            let Some(Step::Ran(again)) = self.try_out(trial).await?.hooks.pop() else { return Ok(String::new()) };
            Ok::<_, String>(again.printed)
        };
        let commands = self.sandbox.parse(&run.about).await.commands;
        let read = |(at, line): (usize, &str)| {
            let mut columns = line.strip_prefix("pass\t")?.split('\t').map(str::to_owned);
            let (part, reason) = (columns.next()?, columns.next()?);
            let own = || leading_words(commands.get(at).filter(|command| command.redirects.is_empty())?);
            Some((at, Passed { part, reason, entry: columns.next().or_else(own) }))
        };
        let passed: Vec<_> =
            printed(Candidate::Saved(run.hook.clone())).await?.lines().enumerate().filter_map(read).collect();

        // An entry is offered only if it would have its part approved.
        let entries: Vec<_> = passed.iter().filter_map(|(_, passed)| passed.entry.clone()).collect();
        let fields = Map::from_iter([("with".to_owned(), json!({ "approve": entries }))]);
        let draft = Candidate::Draft(Target::Owner, Change::Edit { id: run.hook.clone(), fields, seen: None });
        let after = printed(draft).await.unwrap_or_default();
        let helps = |at| after.lines().nth(at).is_some_and(|line| line.starts_with("approve\t"));
        Ok(passed.into_iter().map(|(at, one)| Passed { entry: one.entry.filter(|_| helps(at)), ..one }).collect())
    }
}

/// The words before the first option. Where that is the program alone, which could be `python`, all of them.
fn leading_words(command: &Command) -> Option<String> {
    // A line that the log cut short ends in an ellipsis.
    let is_plain = |text: &str| !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c == '…');
    let plain = command.words.iter().take_while(|word| word.literal && is_plain(&word.text));
    let plain: Vec<_> = plain.map(|word| word.text.as_str()).take_while(|word| !word.contains("__masked_")).collect();
    match plain.iter().take_while(|word| !word.starts_with('-')).count() {
        before_options @ 2.. => Some(plain[..before_options].join(" ")),
        _ => (!plain.is_empty() && plain.len() == command.words.len()).then(|| plain.join(" ")),
    }
}
