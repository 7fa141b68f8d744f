-- The sessions of which a turn was forgotten. Their transcripts would bring it back, so they are not archived.
CREATE TABLE forgotten (
    session BLOB PRIMARY KEY
) STRICT, WITHOUT ROWID;
