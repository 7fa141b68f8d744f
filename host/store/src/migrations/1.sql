CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- The log. A row is never changed. `hashes` is the row's RFC 6962 leaf hash, and then the hash of each full subtree
-- that ends with it, smallest first.
CREATE TABLE receipts (
    position INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    time INTEGER NOT NULL,
    session BLOB NOT NULL,
    pairing TEXT NOT NULL,
    segment INTEGER NOT NULL,
    prompt_commitment BLOB,
    answer_commitment BLOB,
    hashes BLOB NOT NULL
) STRICT;

-- What opens a receipt's commitments, encrypted, and apart from the log so that it can be destroyed.
CREATE TABLE turns (
    position INTEGER PRIMARY KEY,
    sealed BLOB NOT NULL
) STRICT;

-- Prompts that wait for an answer (`segments` is 0), or for a further one if the turn is continued. `asked` and
-- `answered` are keyed references to the prompt and its last answer, by which a second delivery is known.
CREATE TABLE prompts (
    serial INTEGER PRIMARY KEY,
    session BLOB NOT NULL,
    turn BLOB,
    time INTEGER NOT NULL,
    segments INTEGER NOT NULL,
    commitment BLOB NOT NULL,
    asked BLOB,
    answered BLOB,
    sealed BLOB
) STRICT;
CREATE INDEX prompts_by_session ON prompts (session);
CREATE INDEX prompts_by_time ON prompts (time);

-- What arrived while the custody key was out of reach, encrypted to its public half.
CREATE TABLE inbox (
    serial INTEGER PRIMARY KEY,
    sealed BLOB NOT NULL
) STRICT;

-- What the capture settings keep. `commitment` ties it to a prompt or an answer. `about` is null until it is whole.
CREATE TABLE kept (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    time INTEGER NOT NULL,
    session BLOB,
    commitment BLOB,
    about BLOB
) STRICT;
CREATE INDEX kept_by_session ON kept (session, commitment);

CREATE TABLE chunks (
    kept INTEGER NOT NULL REFERENCES kept ON DELETE CASCADE,
    number INTEGER NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (kept, number)
) STRICT;

-- How often something was not recorded. `project` is a keyed reference, or empty.
CREATE TABLE ledger (
    reason TEXT NOT NULL,
    source TEXT NOT NULL,
    project BLOB NOT NULL,
    count INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (reason, source, project)
) STRICT, WITHOUT ROWID;

-- Commands that the owner registered. `sealed` is the argv, encrypted and bound to the name.
CREATE TABLE commands (
    name TEXT PRIMARY KEY,
    sealed BLOB NOT NULL
) STRICT, WITHOUT ROWID;
