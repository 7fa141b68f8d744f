//! Events' payloads. They are encrypted to the custody key's public half, so keeping one never waits for a key store.

use crate::{About, Capture, Custody, Error, Kept, Kind, Result, Store};

impl Capture {
    /// What to store of an event's payload. `redacted` is called only if events are captured.
    pub fn seal_payload(&self, redacted: impl FnOnce() -> Option<String>) -> Option<Vec<u8>> {
        self.public.filter(|_| self.settings.events)?.seal(redacted()?.as_bytes()).ok()
    }
}

impl Store {
    /// Hands over each kept payload whose serial is within `serials`.
    pub(super) fn each_payload(
        &self,
        custody: &Custody,
        serials: (i64, i64),
        mut each: impl FnMut(Kept, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut select = self.connection.prepare_cached(
            "SELECT serial, received / 1000, agent || ' ' || coalesce(session, '-') || ' ' || native_event, sealed
             FROM events JOIN timeline USING (serial) WHERE sealed NOT NULL AND serial BETWEEN ? AND ?",
        )?;
        for row in select.query_map(serials, |row| row.try_into())? {
            let (serial, time, source, sealed): (i64, _, _, Vec<u8>) = row?;
            let payload = custody.open_letter(&sealed);
            let payload =
                payload.ok_or_else(|| Error::Invalid(format!("the payload of event {serial} was changed")))?;
            each(Kept::new(serial, time, About::of(Kind::Event, source, &payload), None), &payload)?;
        }
        Ok(())
    }
}
