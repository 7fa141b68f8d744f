//! Takes events to the store. A client's event is only queued while its agent waits; all else is done afterwards.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use barbless_agents::{Decision, Event, EventKind, Outline, Verdict};
use barbless_channel::{Envelope, Token};
use barbless_store::{Custody, Delivery, Entry, Signal, Writing, Written};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::Gateway;

/// How long events gather before they are written together.
const GATHER: Duration = Duration::from_millis(100);
/// How many events are kept in memory while the store cannot be written.
const MAX_UNWRITTEN: usize = 50_000;
const MAX_IDENTIFIER_CHARS: usize = 200;

/// A client's event that has been answered.
struct Served {
    received_at: Timestamp,
    took: Duration,
    event: Event,
    verdict: Verdict,
    /// By how much its output was trimmed, on the way to the agent or in the reply.
    trimmed: u64,
    /// The request: an envelope and the payload.
    body: Bytes,
}

pub(crate) struct Recorder {
    served: Mutex<Vec<Served>>,
    /// Whether a task is about to write `served`.
    gathering: AtomicBool,
    /// What is on its way to the store, or could not be written yet. Holding the lock keeps events in order.
    unwritten: tokio::sync::Mutex<Vec<Delivery>>,
    /// Keys the hashes. It comes from the token, so that no event waits for a key store.
    pub key: Custody,
    /// Ticks when events have been written.
    pub written: watch::Sender<()>,
}

impl Recorder {
    pub(crate) fn new(token: &Token) -> Self {
        Self {
            served: Mutex::new(Vec::with_capacity(256)),
            gathering: AtomicBool::new(false),
            unwritten: Default::default(),
            key: Custody::from_key(&token.derive("barbless events v1")),
            written: watch::Sender::new(()),
        }
    }

    /// Queues an event that was begun on at `began`. This copies nothing and wakes nobody.
    pub(crate) fn note(&self, began: Instant, event: Event, verdict: Verdict, trimmed: u64, body: Bytes) {
        let took = began.elapsed();
        self.served.lock().push(Served { received_at: Timestamp::now() - took, took, event, verdict, trimmed, body });
    }
}

/// What an event says of the state of its subagent, or else its session.
fn signal(event: &Event, refused: bool, payload: &str) -> Signal {
    let field = |name| Outline::of(payload).ok().and_then(|outline| outline.text(name)).unwrap_or_default();
    let Some(kind) = event.kind else { return if event.interrupted { Signal::Interrupt } else { Signal::Alive } };
    match kind {
        // With no subagent named, it is anybody's guess which one is meant.
        EventKind::SubagentStart | EventKind::SubagentEnd if event.subagent.is_none() => Signal::Alive,
        EventKind::SessionStart if field("source") == "compact" => Signal::Alive,
        EventKind::SessionStart | EventKind::SubagentStart => Signal::Start,
        EventKind::SessionEnd | EventKind::SubagentEnd => Signal::End,
        EventKind::Prompt if refused => Signal::Alive,
        EventKind::Prompt => Signal::Prompt,
        EventKind::Permission | EventKind::TurnEnd if refused => Signal::Work,
        EventKind::Permission => Signal::Ask,
        EventKind::TurnEnd | EventKind::AgentError => Signal::Rest,
        EventKind::Notification => match field("notification_type").as_str() {
            "permission_prompt" | "ToolPermission" => Signal::Reminder,
            "idle_prompt" => Signal::Rest,
            _ => Signal::Alive,
        },
        EventKind::CompactBefore => Signal::Alive,
        EventKind::ToolBefore
        | EventKind::GitBefore
        | EventKind::ToolAfter
        | EventKind::ToolFailed
        | EventKind::FilesChanged
        | EventKind::GitCommit
        | EventKind::PortOpened => Signal::Work,
    }
}

impl Gateway {
    /// Has the writer do `job`, and waits until that is committed.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Writing) -> barbless_store::Result<T> + Send + 'static,
    ) -> Written<T> {
        let (done, written) = oneshot::channel();
        self.writer.submit(job, |result| drop(done.send(result)));
        written.await.unwrap_or_else(|_| Err("the store's writer has stopped".into()))
    }

    /// `name` if it is fit to keep. For a path, a secret or a long text, a keyed hash that stands for it.
    fn identifier(&self, name: &str) -> String {
        let is_text = name.chars().count() > MAX_IDENTIFIER_CHARS
            || name.contains(char::is_control)
            || name.starts_with(['/', '\\'])
            || ["~/", ":/", ":\\"].iter().any(|mark| name.contains(mark));
        if is_text || self.pipeline.mask(name) != name {
            return format!("~{}", hex::encode(self.recorder.key.reference(&["identifier", name])));
        }
        name.to_owned()
    }

    /// An event as it is stored: its identifiers, and what it says of the state. Its folder is remembered in memory.
    pub(crate) fn delivery(&self, source: &str, event: &Event, refused: bool, payload: &str) -> Delivery {
        let given = |name: &str| (!name.is_empty()).then(|| self.identifier(name));
        let native_event = self.identifier(&event.native_name);
        let entry = Entry {
            received_at: Timestamp::now(),
            session: given(&event.session),
            agent: self.identifier(&event.agent),
            source: source.to_owned(),
            event: event.kind.map_or_else(|| native_event.clone(), |kind| kind.name().to_owned()),
            native_event,
            subagent: event.subagent.as_deref().and_then(given),
            tool: event.tool.as_ref().and_then(|tool| given(&tool.name)),
            ..Entry::default()
        };
        let signal = signal(event, refused, payload);
        if let (Some(session), None) = (&entry.session, &entry.subagent) {
            self.sessions.remember(session, &event.cwd, event.transcript.as_deref());
            if source != "api" && matches!(signal, Signal::Start | Signal::Prompt | Signal::Rest | Signal::End) {
                self.sessions.remember_branch(session);
            }
        }
        Delivery { entry, signal, key: None, sealed: self.sealed_payload(event, payload) }
    }

    fn delivery_of(&self, Served { received_at, took, event, verdict, trimmed, body }: Served) -> Delivery {
        let (_, payload) = Envelope::unpack(&body).expect("it was unpacked to be served");
        let mut delivery = self.delivery("hook", &event, matches!(verdict.decision, Decision::Refuse(_)), payload);
        let output = event.tool.and_then(|tool| tool.output);
        let shortened = output.zip(verdict.output).map_or(0, |(old, new)| old.len().saturating_sub(new.len()));
        delivery.entry = Entry {
            received_at,
            decision: Some(verdict.decision.name().to_owned()),
            microseconds: Some(took.as_micros() as i64),
            trimmed_bytes: trimmed.max(shortened as u64).min(u32::MAX.into()) as i64,
            ..delivery.entry
        };
        delivery
    }

    /// Sees to it that what is queued is written soon. For after a client has gone.
    pub(crate) async fn settle(&self) {
        if !self.recorder.served.lock().is_empty() && !self.recorder.gathering.swap(true, Ordering::AcqRel) {
            tokio::time::sleep(GATHER).await;
            self.recorder.gathering.store(false, Ordering::Release);
            self.flush().await;
        }
    }

    /// Writes what is queued. What the store does not take is kept for the next time.
    pub(crate) async fn flush(&self) {
        let mut unwritten = self.recorder.unwritten.lock().await;
        let served: Vec<_> = self.recorder.served.lock().drain(..).collect();
        let failed_before = !unwritten.is_empty();
        unwritten.extend(served.into_iter().map(|served| self.delivery_of(served)));
        if unwritten.is_empty() {
            return;
        }
        // The job hands the events back if it fails. Were this future dropped, the job would still write them.
        let batch = Arc::new(std::mem::take(&mut *unwritten));
        let shared = batch.clone();
        let append =
            move |writing: &Writing| shared.iter().try_for_each(|one| writing.store.append_event(one).map(drop));
        match self.write(append).await {
            Ok(()) => self.recorder.written.send_replace(()),
            Err(cause) => {
                if !failed_before {
                    crate::log(format_args!("events wait in memory, as they cannot be stored: {cause}"));
                }
                unwritten.extend_from_slice(&batch[batch.len().saturating_sub(MAX_UNWRITTEN)..]);
            }
        }
    }

    /// Stores one event after all that are queued, unless it is a redelivery, and says whether it did.
    pub(crate) async fn store_event(&self, delivery: Delivery) -> Written<bool> {
        self.flush().await;
        let stored = self.write(move |writing| writing.store.append_event(&delivery)).await?;
        self.recorder.written.send_replace(());
        Ok(stored)
    }

    /// Removes what is too old to keep.
    pub(crate) async fn prune(&self) {
        while self.write(|writing| writing.store.prune(Timestamp::now())).await == Ok(true) {}
    }
}
