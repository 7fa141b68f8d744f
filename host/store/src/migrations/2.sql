-- Every delivery. `received` is when the daemon got it, in microseconds. `key` tells a redelivery over HTTP.
-- `sealed` is the redacted payload, encrypted, under `capture events`. A serial is never used twice.
CREATE TABLE events (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    received INTEGER NOT NULL,
    key BLOB,
    sealed BLOB
) STRICT;
CREATE UNIQUE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;
CREATE TRIGGER events_are_append_only BEFORE UPDATE ON events
WHEN NEW.sealed IS NOT NULL OR NEW.serial != OLD.serial OR NEW.received != OLD.received OR NEW.key IS NOT OLD.key
BEGIN
    SELECT RAISE(ABORT, 'an event cannot be changed, only its payload forgotten');
END;

-- Each event's identifiers and counts. `state` is set where the event changed that of its session or subagent.
CREATE TABLE timeline (
    serial INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    session TEXT,
    agent TEXT NOT NULL,
    source TEXT NOT NULL,
    event TEXT NOT NULL,
    native_event TEXT NOT NULL,
    subagent TEXT,
    tool TEXT,
    decision TEXT,
    microseconds INTEGER,
    trimmed_bytes INTEGER NOT NULL,
    state TEXT
) STRICT;
CREATE INDEX timeline_by_session ON timeline (session);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    state TEXT NOT NULL,
    started INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    events INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_seen ON sessions (seen);

-- What events said of each subagent. `early` is set while its end is all that was seen of it.
CREATE TABLE subagents (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    early INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX subagents_asking ON subagents (session) WHERE state = 'permission';

-- Totals for each local date, which outlive the events.
CREATE TABLE days (
    day TEXT PRIMARY KEY,
    events INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    approved INTEGER NOT NULL,
    asked INTEGER NOT NULL,
    refused INTEGER NOT NULL,
    trimmed_bytes INTEGER NOT NULL,
    hook_microseconds INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Grants that are not used yet. `id` is a keyed hash of the grant; `sealed` says what it permits, and until when.
CREATE TABLE grants (
    id BLOB PRIMARY KEY,
    expires INTEGER NOT NULL,
    sealed BLOB NOT NULL
) STRICT, WITHOUT ROWID;
