//! What `barbless sessions` asks, answered the same way with or without a daemon.

use barbless_store::Result;
use serde::{Deserialize, Serialize};

use super::{Detail, Entry, Order, Session, Sessions};

/// A question about sessions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// A session's id, or how it begins. With none, they are listed.
    pub id: Option<String>,
    /// How many of the latest sessions or events to give.
    pub limit: u32,
}

/// The answer to a [`Question`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Found {
    /// The sessions, the latest first.
    List(Vec<Session>),
    /// The session that was meant, and its latest events, oldest first.
    One(Box<Detail>, Vec<Entry>),
    /// The ids that could be meant: none, or several.
    Candidates(Vec<String>),
}

impl Sessions {
    /// Answers a question.
    pub fn answer(&self, Question { id, limit }: &Question) -> Result<Found> {
        let Some(id) = id else { return self.list(None, *limit).map(Found::List) };
        let detail = match self.detail(id)? {
            Some(detail) => detail,
            None => match <[_; 1]>::try_from(self.stored(|store| store.sessions_like(id, 5))?) {
                Ok([row]) => self.describe(row)?,
                Err(rows) => return Ok(Found::Candidates(rows.into_iter().map(|row| row.id).collect())),
            },
        };
        let mut events = self.stored(|store| store.timeline(&detail.session.id, Order::Newest, None, *limit))?;
        events.reverse();
        Ok(Found::One(detail.into(), events))
    }
}
