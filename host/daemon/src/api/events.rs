//! `POST /api/hooks/event`: stores any event. It runs nothing and fetches nothing.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use barbless_agents::{AGENTS, Event, EventKind, Tool};
use barbless_store::Delivery;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::access::single;
use super::openapi::Api;
use super::{Body, Problem, Query};
use crate::Gateway;

const DELIVERY_ID: &str = "X-Delivery-Id";
const MAX_DELIVERY_ID_CHARS: usize = 200;
/// A larger body is read on a thread of its own, so that no hook waits for it.
const QUICK_BYTES: usize = 32 << 10;

/// An agent's own hook payload, or any other object. A field that is not text counts as absent.
#[derive(JsonSchema)]
struct AnyEvent<'a> {
    /// The event's name: an agent's, one of a hook file's, or any other. `event` will do too.
    hook_event_name: Option<&'a str>,
    /// Its session. `session` will do too.
    session_id: Option<&'a str>,
    /// The agent.
    agent: Option<&'a str>,
    /// The subagent that caused it.
    agent_id: Option<&'a str>,
    /// The tool that it is about.
    tool_name: Option<&'a str>,
    /// The working folder, which is kept in memory only.
    cwd: Option<&'a str>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sender {
    /// The agent, for a payload that does not name it.
    agent: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Stored {
    /// False for a redelivery.
    stored: bool,
}

pub(super) fn add(api: &mut Api) {
    api.post("/api/hooks/event", store)
        .about("Store any event. No hook runs.")
        .header(DELIVERY_ID, "The same on a redelivery, and new for each firing. At most 200 characters.")
        .query::<Sender>()
        .body::<AnyEvent>()
        .answers::<Stored>(202, "It is committed, now or before.")
        .fails(503, "The store cannot be written.");
}

impl<'a> AnyEvent<'a> {
    fn of(payload: &'a Value) -> Self {
        let text = |name: &str| payload[name].as_str().filter(|text| !text.is_empty());
        Self {
            hook_event_name: text("hook_event_name").or(text("event")),
            session_id: text("session_id").or(text("session")),
            agent: text("agent"),
            agent_id: text("agent_id"),
            tool_name: text("tool_name"),
            cwd: text("cwd"),
        }
    }

    fn event(&self, agent: Option<&str>) -> Event {
        let name = self.hook_event_name.unwrap_or("unknown");
        let agent = self.agent.or(agent).filter(|agent| !agent.is_empty()).unwrap_or("unknown");
        let dialect = barbless_agents::agent(agent);
        let native = dialect.iter().chain(AGENTS).find_map(|dialect| dialect.event(name));
        Event {
            agent: dialect.map_or(agent, |dialect| dialect.name()).to_owned(),
            native_name: name.to_owned(),
            kind: native.map(|native| native.kind).or_else(|| EventKind::named(name)),
            session: self.session_id.unwrap_or_default().to_owned(),
            subagent: self.agent_id.map(str::to_owned),
            cwd: self.cwd.unwrap_or_default().to_owned(),
            interrupted: name == "Interrupt",
            tool: self.tool_name.map(|name| Tool { name: name.to_owned(), ..Tool::default() }),
            ..Event::default()
        }
    }
}

fn prepare(gateway: &Gateway, body: &Body, sender: &Sender, id: &str) -> Result<Delivery, Problem> {
    let mut payload: Value = body.parse()?;
    // Masks are numbered as they are met, so the order has to be settled first.
    payload.sort_all_objects();
    let event = AnyEvent::of(&payload).event(sender.agent.as_deref());
    let mut delivery = gateway.delivery("api", &event, false, &body.0);
    let redacted = gateway.pipeline.redact(&payload).to_string();
    let (agent, session) = (&delivery.entry.agent, delivery.entry.session.as_deref().unwrap_or_default());
    delivery.key = Some(gateway.recorder.key.reference(&["delivery", agent, session, &redacted, id]));
    Ok(delivery)
}

async fn store(
    State(gateway): State<Arc<Gateway>>,
    Query(sender): Query<Sender>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Stored>), Problem> {
    let id = single(&headers, DELIVERY_ID).unwrap_or_default();
    if String::from_utf8_lossy(id).chars().count() > MAX_DELIVERY_ID_CHARS {
        return Err(Problem::bad(format!("the {DELIVERY_ID} header is over {MAX_DELIVERY_ID_CHARS} characters")));
    }
    let prepare = || prepare(&gateway, &body, &sender, &hex::encode(id));
    let delivery = if body.0.len() > QUICK_BYTES { tokio::task::block_in_place(prepare) } else { prepare() }?;
    let stored = gateway.store_event(delivery).await?;
    Ok((StatusCode::ACCEPTED, Json(Stored { stored })))
}
