//! The SQLite store: custody key, receipts and secrets.
