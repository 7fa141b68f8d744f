//! What each tool does.

use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail, ensure};
use barbless_daemon::desk::{Caller, Desk, Submitted};
use barbless_pipeline::{Candidate, Change, Listing, Target};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::arguments::{Add, Edit, List, Log, Remove, Scope, Test};
use crate::commands::proposals;

/// A tool's answer, or none if there is no such tool.
pub async fn call(desk: &Desk, name: &str, arguments: Map<String, Value>) -> Option<Result<Value>> {
    Some(match name {
        "hooks_list" => with(arguments, async |List {}| list(desk).await).await,
        "hooks_add" => {
            with(arguments, async |Add { hook, scope }| propose(desk, scope, Change::Add { hook }).await).await
        }
        "hooks_edit" => {
            with(arguments, async |Edit { id, fields, scope }| {
                propose(desk, scope, Change::Edit { id, fields, seen: None }).await
            })
            .await
        }
        "hooks_remove" => {
            with(arguments, async |Remove { id, scope }| propose(desk, scope, Change::Remove { id, seen: None }).await)
                .await
        }
        "hooks_test" => with(arguments, async |arguments| test(desk, arguments).await).await,
        "hooks_log" => with(arguments, async |arguments| log(desk, arguments).await).await,
        _ => return None,
    })
}

async fn with<Arguments: DeserializeOwned>(
    given: Map<String, Value>,
    tool: impl AsyncFnOnce(Arguments) -> Result<Value>,
) -> Result<Value> {
    let arguments = serde_path_to_error::deserialize(Value::Object(given));
    tool(arguments.map_err(|error| anyhow!("the arguments are wrong: {error}"))?).await
}

async fn list(desk: &Desk) -> Result<Value> {
    let Listing { hooks, waiting, notices } = desk.list().await;
    let proposals = proposals::as_json(&desk.pipeline.proposals(), false);
    Ok(json!({ "hooks": hooks, "waiting": waiting, "proposals": proposals, "notices": notices }))
}

async fn propose(desk: &Desk, scope: Option<Scope>, change: Change) -> Result<Value> {
    let target = desk.target(scope.map(Into::into), &change).await?;
    let Submitted::Proposed { proposal, hook, may } = desk.submit(target, change).await? else {
        unreachable!("an agent only proposes");
    };
    let next = format!(
        "Nothing has changed yet. Tell the user to allow it with `barbless ui`, or with \
         `barbless proposals allow {}` in a terminal of their own. You cannot allow it.",
        proposal.id
    );
    Ok(json!({ "proposal": proposal.id, "hook": hook, "may": may, "next": next }))
}

async fn test(desk: &Desk, Test { id, hook, sample }: Test) -> Result<Value> {
    let candidate = match (id, hook) {
        (None, None) => Candidate::All,
        (Some(id), None) => Candidate::Saved(id),
        // No session has this id, so the draft stands alone and its own id is free.
        (None, Some(hook)) => Candidate::Draft(Target::Session(String::new()), Change::Add { hook }),
        (Some(_), Some(_)) => bail!("give `id` or `hook`, not both"),
    };
    Ok(json!(desk.try_out(candidate, sample, None).await?))
}

async fn log(desk: &Desk, Log { id, count }: Log) -> Result<Value> {
    ensure!(
        desk.caller != Caller::Agent(None),
        "this agent does not say which session calls, so its runs cannot be told from others'. \
         The user can see them with `barbless hooks log`"
    );
    let runs = desk.log(id.as_deref()).await?;
    Ok(json!({ "runs": runs[runs.len().saturating_sub(count.unwrap_or(20))..] }))
}

/// `text` with each web address cut to its host. A webhook's path is a credential, also within a `run` hook's line.
pub fn without_url_paths(text: &str) -> String {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)(https?://)(?:[^\s"'/@\\]*@)?([^\s"'/?#\\]+)[/?#][^\s"'\\]+"#).expect("it is a regex")
    });
    ADDRESS.replace_all(text, "$1$2/…").into_owned()
}
