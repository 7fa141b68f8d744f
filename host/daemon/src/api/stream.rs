//! `GET /api/stream`. Each reader pulls from the store at its own pace, so a slow one holds nothing up and misses nothing.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use barbless_store::Result as Stored;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;

use super::Problem;
use super::access::single;
use super::openapi::Api;
use crate::Gateway;
use crate::sessions::{Detail, Entry, Sessions};

const LAST_EVENT_ID: &str = "Last-Event-ID";
const EVENTS_AT_ONCE: u32 = 500;
const MAX_LIVE_SESSIONS: u32 = 200;
/// A session is followed until a little after its silence has made it `unknown`.
const FOLLOWED: SignedDuration = SignedDuration::from_mins(12);
/// The least time between two looks at the sessions.
const PACE: Duration = Duration::from_millis(50);
/// Agents write their transcripts a moment after their hooks run, so for this long after an event they are watched.
const AFTERMATH: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_secs(60);

/// The `data` of one message, under the message's `event`.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Message {
    /// `event`: an event was stored. The message's `id` is the event's.
    Event(Entry),
    /// `session`: a live session as it is now, on connecting and whenever it has changed.
    Session(Detail),
}

pub(super) fn add(api: &mut Api) {
    api.get("/api/stream", stream)
        .about("Follow events and sessions live.")
        .header(LAST_EVENT_ID, "Resume after this event; 0 gives all that are kept. By default only new ones come.")
        .answers_as::<Message>("text/event-stream", 200, "Server-sent events named `event` and `session`.")
        .fails(400, "Last-Event-ID is not a number.");
}

struct Reader {
    gateway: Arc<Gateway>,
    written: watch::Receiver<()>,
    after: i64,
    /// The live sessions as this reader last saw them.
    told: HashMap<String, Detail>,
    ready: VecDeque<Message>,
    caught_up: bool,
    stirred: Instant,
}

fn live(sessions: &Sessions) -> Stored<Vec<Detail>> {
    let since = Timestamp::now() - FOLLOWED;
    let rows = sessions.stored(|store| store.sessions(None, MAX_LIVE_SESSIONS))?;
    rows.into_iter().rev().filter(|row| row.seen > since).map(|row| sessions.describe(row)).collect()
}

impl Reader {
    /// The next message. None ends the stream, which the client then resumes.
    async fn next(&mut self) -> Option<Message> {
        while self.ready.is_empty() {
            if self.caught_up {
                self.wait().await?;
            }
            self.written.mark_unchanged();
            let after = self.after;
            let read = self.gateway.read(move |sessions| {
                let entries = sessions.stored(|store| store.events_after(after, EVENTS_AT_ONCE))?;
                let live = (entries.len() < EVENTS_AT_ONCE as usize).then(|| live(sessions));
                Ok((entries, live.transpose()?))
            });
            let (entries, live) = read.await.ok()?;
            self.after = entries.last().map_or(after, |entry| entry.id);
            self.ready.extend(entries.into_iter().map(Message::Event));
            self.caught_up = live.is_some();
            if let Some(live) = live {
                let changed = live.iter().filter(|now| self.told.get(&now.session.id) != Some(now));
                self.ready.extend(changed.cloned().map(Message::Session));
                self.told = live.into_iter().map(|now| (now.session.id.clone(), now)).collect();
            }
        }
        self.ready.pop_front()
    }

    async fn wait(&mut self) -> Option<()> {
        tokio::time::sleep(PACE).await;
        let patience = if self.stirred.elapsed() < AFTERMATH { AFTERMATH / 10 } else { IDLE };
        let mut stopping = self.gateway.stopping.subscribe();
        tokio::select! {
            _ = self.written.changed() => self.stirred = Instant::now(),
            () = tokio::time::sleep(patience) => {}
            _ = stopping.wait_for(|stopping| *stopping) => return None,
        }
        Some(())
    }
}

async fn stream(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response, Problem> {
    let last = gateway.read(|sessions| sessions.stored(|store| store.last_event())).await?;
    let after = match single(&headers, LAST_EVENT_ID).filter(|id| !id.is_empty()) {
        Some(id) => str::from_utf8(id).ok().and_then(|id| id.parse::<i64>().ok()).filter(|id| *id >= 0),
        None => Some(last),
    };
    // An id beyond the last is from a store that has since been replaced.
    let after =
        after.ok_or_else(|| Problem::bad(format!("the {LAST_EVENT_ID} header is not an event's id")))?.min(last);
    let (written, told, ready) = (gateway.recorder.written.subscribe(), HashMap::new(), VecDeque::new());
    let reader = Reader { gateway, written, after, told, ready, caught_up: false, stirred: Instant::now() };
    let messages = futures_util::stream::unfold(reader, async |mut reader| {
        let message = reader.next().await?;
        let event = match &message {
            Message::Event(entry) => Event::default().event("event").id(entry.id.to_string()),
            Message::Session(_) => Event::default().event("session"),
        };
        Some((Ok::<_, Infallible>(event.json_data(message).ok()?), reader))
    });
    // This gives a client that breaks off before the first event an id to resume from.
    let opening = futures_util::stream::iter([Ok(Event::default().id(after.to_string()))]);
    let messages = futures_util::StreamExt::chain(opening, messages);
    Ok(Sse::new(messages).keep_alive(KeepAlive::new().interval(IDLE)).into_response())
}
