//! The registry of commands over HTTP. The token alone can list it; to change or run anything takes a grant.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use barbless_store::{Permit, Registered, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::openapi::Api;
use super::{Body, Problem, Query, limit, page};
use crate::Gateway;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const REFUSED: &str =
    "The Host or the Origin is foreign; or the grant is unknown, used, expired or for something else.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CommandPage {
    /// How many to give: 1 to 1000, by default 100.
    limit: Option<u32>,
    /// The name to go on from.
    after: Option<String>,
}

/// A registered command.
#[derive(Serialize, JsonSchema)]
struct Command {
    name: String,
    /// Its program and arguments, with secrets masked. Null if it has a problem.
    #[schemars(with = "Option<Vec<String>>")]
    argv: Value,
    /// Why it will not run: its seal is broken, or the policy refuses it.
    problem: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Registration {
    /// From `barbless commands grant register`, for this very name and argv.
    grant: Option<String>,
    name: String,
    /// The program's absolute path, and its arguments.
    argv: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Firing {
    /// From `barbless commands grant run`. It says what runs, and where.
    grant: Option<String>,
    /// What each command gets on standard input, as JSON with secrets masked.
    #[serde(default)]
    event: serde_json::Map<String, Value>,
}

/// How one command ended.
#[derive(Default, Serialize, JsonSchema)]
struct Ran {
    name: String,
    /// Null if a signal ended it, or it has a problem.
    exit_code: Option<i32>,
    /// The first MiB, with secrets masked.
    stdout: String,
    /// The first MiB, with secrets masked.
    stderr: String,
    /// Why it could not start or was killed.
    problem: Option<String>,
}

pub(super) fn add(api: &mut Api) {
    api.get("/api/hooks", list)
        .about("List the registered commands.")
        .query::<CommandPage>()
        .pages::<Command>("In the order of their names.");
    api.post("/api/hooks/register", register)
        .about("Register a command. Nothing runs.")
        .body::<Registration>()
        .answers::<Command>(201, "It is registered.")
        .fails(403, REFUSED);
    api.post("/api/hooks/run", run)
        .about("Run the commands that a grant names, one after another.")
        .body::<Firing>()
        .answers::<Vec<Ran>>(200, "How each ended.")
        .fails(403, REFUSED)
        .fails(409, "A command is no longer as it was approved, so none ran.");
}

/// Does `job` with a store of its own, on a thread that may block.
fn with_store<T>(gateway: &Gateway, job: impl FnOnce(&Store) -> Result<T, Problem>) -> Result<T, Problem> {
    tokio::task::block_in_place(|| job(&Store::open(gateway.sessions.home.path())?))
}

fn refused(cause: &str) -> Problem {
    Problem(StatusCode::FORBIDDEN, format!("{cause}; the owner gets one from `barbless commands grant`"))
}

fn redeem(store: &Store, grant: Option<&str>) -> Result<Permit, Problem> {
    let grant = grant.ok_or_else(|| refused("this needs a `grant`"))?;
    store.redeem(grant.trim())?.ok_or_else(|| refused("the grant is unknown, used or expired"))
}

fn shown(gateway: &Gateway, store: &Store, name: String) -> Command {
    let argv = store.command(&name).map(|argv| gateway.pipeline.redact(&json!(argv)));
    Command { name, problem: argv.as_ref().err().map(ToString::to_string), argv: argv.unwrap_or_default() }
}

async fn list(gateway: State<Arc<Gateway>>, Query(query): Query<CommandPage>) -> Result<Response, Problem> {
    let limit = limit(query.limit)?;
    with_store(&gateway, |store| {
        let names = store.command_names()?.into_iter().filter(|name| Some(name) > query.after.as_ref());
        let commands = names.take(limit as usize + 1).map(|name| shown(&gateway, store, name)).collect();
        let encoded = |name: &str| url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>();
        Ok(page(commands, limit, |last| format!("/api/hooks?after={}", encoded(&last.name))))
    })
}

async fn register(gateway: State<Arc<Gateway>>, body: Body) -> Result<(StatusCode, Json<Command>), Problem> {
    let Registration { grant, name, argv } = body.parse()?;
    with_store(&gateway, |store| {
        Store::check_command(&argv).map_err(Problem::bad)?;
        let asked = Registered { name, argv };
        if !matches!(redeem(store, grant.as_deref())?, Permit::Register(approved) if approved == asked) {
            return Err(refused("the grant was for something else, and is used up"));
        }
        store.register_command(&asked.name, &asked.argv)?;
        Ok((StatusCode::CREATED, Json(shown(&gateway, store, asked.name))))
    })
}

async fn run(gateway: State<Arc<Gateway>>, body: Body) -> Result<Json<Vec<Ran>>, Problem> {
    let Firing { grant, event } = body.parse()?;
    let (rows, folder) = with_store(&gateway, |store| {
        let Permit::Run { rows, folder } = redeem(store, grant.as_deref())? else {
            return Err(refused("the grant was for something else, and is used up"));
        };
        for Registered { name, argv } in &rows {
            let cause = match store.command(name) {
                Ok(now) if now == *argv => continue,
                Ok(_) => "it has changed since the grant".to_owned(),
                Err(error) => error.to_string(),
            };
            return Err(Problem(StatusCode::CONFLICT, format!("nothing ran, because of the command {name}: {cause}")));
        }
        Ok((rows, folder))
    })?;

    let (pipeline, mut results) = (&gateway.pipeline, Vec::new());
    let input = pipeline.redact(&event.into()).to_string();
    // These are the grant's own rows, so what the table holds by now does not matter.
    for Registered { name, argv } in rows {
        let running = barbless_sandbox::run_process(&argv, &folder, &**pipeline, input.clone());
        let too_slow = || Err(format!("it was killed after {} s", TIME_LIMIT.as_secs()));
        results.push(match tokio::time::timeout(TIME_LIMIT, running).await.unwrap_or_else(|_| too_slow()) {
            Ok((exit_code, stdout, stderr)) => {
                Ran { name, exit_code, stdout: pipeline.mask(&stdout), stderr: pipeline.mask(&stderr), problem: None }
            }
            Err(problem) => Ran { name, problem: Some(problem), ..Ran::default() },
        });
    }
    Ok(Json(results))
}
