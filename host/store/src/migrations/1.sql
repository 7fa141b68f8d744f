CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- The log. A row is never changed. `hash` is the RFC 6962 leaf hash of the row, which covers the hash before it.
CREATE TABLE receipts (
    position INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    time INTEGER NOT NULL,
    session BLOB NOT NULL,
    pairing TEXT NOT NULL,
    segment INTEGER NOT NULL,
    prompt_commitment BLOB,
    answer_commitment BLOB,
    hash BLOB NOT NULL
) STRICT;

-- What opens a receipt's commitments, encrypted, and apart from the log so that it can be destroyed.
CREATE TABLE turns (
    position INTEGER PRIMARY KEY REFERENCES receipts,
    sealed BLOB NOT NULL
) STRICT;

-- Prompts that wait for an answer (`segments` is 0), or for a further one if the turn is continued.
CREATE TABLE prompts (
    serial INTEGER PRIMARY KEY,
    session BLOB NOT NULL,
    turn BLOB,
    time INTEGER NOT NULL,
    segments INTEGER NOT NULL,
    commitment BLOB NOT NULL,
    sealed_salt BLOB NOT NULL
) STRICT;
CREATE INDEX prompts_by_session ON prompts (session);
CREATE INDEX prompts_by_time ON prompts (time);

-- Commands that the owner registered. `sealed` is the argv, encrypted and bound to the name.
CREATE TABLE commands (
    name TEXT PRIMARY KEY,
    sealed BLOB NOT NULL
) STRICT, WITHOUT ROWID;
