//! Hands arrivals to the store's writer, in order. What a full or busy store does not take stays here for the next try.

use std::collections::VecDeque;

use barbless_store::{Arrival, Writing, Written};
use tokio::sync::oneshot;

use crate::Gateway;

/// How many arrivals wait in memory. Past that, the latest are lost, and their users are told so.
const MAX_QUEUED: usize = 10_000;

#[derive(Default)]
pub(super) struct Queue {
    arrivals: VecDeque<Arrival>,
    /// How many of them, from the front, are in the writer's open transaction.
    in_flight: usize,
}

impl Gateway {
    /// Queues an arrival, unless there is no room. This wakes nobody.
    pub(super) fn queue(&self, arrival: Arrival) -> bool {
        let mut queue = self.capture.queue.lock();
        let has_room = queue.arrivals.len() < MAX_QUEUED;
        if has_room {
            queue.arrivals.push_back(arrival);
        }
        has_room
    }

    /// Sees to it that what is queued is written soon. For after a client has gone.
    pub(crate) fn enter_soon(&self) {
        if self.has_queued() {
            let _ = self.capture.written.try_send(());
        }
    }

    fn has_queued(&self) -> bool {
        !self.capture.queue.lock().arrivals.is_empty()
    }

    /// Commits all that is queued. If that has to wait in the store's inbox, this gives the reason.
    pub(crate) async fn enter_queued(&self) -> Written<Option<String>> {
        if !self.has_queued() {
            return Ok(None);
        }
        // Both of these run on the writer's thread, the second only after the commit.
        let (queue, same_queue) = (self.capture.queue.clone(), self.capture.queue.clone());
        let enter = move |writing: &Writing| {
            let arrivals: Vec<_> = {
                let queue = queue.lock();
                queue.arrivals.range(queue.in_flight..).cloned().collect()
            };
            let delay = writing.enter(&arrivals)?;
            queue.lock().in_flight += arrivals.len();
            Ok((arrivals.len(), delay))
        };
        let (done, written) = oneshot::channel();
        self.writer.submit(enter, move |result| {
            let mut queue = same_queue.lock();
            queue.in_flight = 0;
            drop(done.send(result.map(|(count, delay)| {
                queue.arrivals.drain(..count);
                delay
            })));
        });
        written.await.unwrap_or_else(|_| Err("the store's writer has stopped".into()))
    }

    /// Commits one arrival, after those that are queued.
    pub(super) async fn enter(&self, arrival: Arrival) -> Written<Option<String>> {
        let is_queued = self.queue(arrival);
        let written = self.enter_queued().await;
        let _ = self.capture.written.try_send(());
        match written {
            Err(cause) if is_queued => Err(format!("{cause}. It is tried again while the daemon runs")),
            Ok(_) if !is_queued => Err("too much was waiting to be stored".into()),
            written => written,
        }
    }
}
