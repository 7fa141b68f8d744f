//! Seeded property tests of pairing and of the log, on real SQLite.

mod pairing;
mod tampering;

use barbless_store::{Half, Receipt, Store, Turn};
use jiff::{SignedDuration, Timestamp};
use proptest::test_runner::{Config, RngSeed};

const TTL: SignedDuration = SignedDuration::from_hours(24);

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() }
}

/// A home whose key is in a file, so that no real key store is touched.
fn scratch_home() -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    barbless_store::create_key_file(home.path()).unwrap();
    home
}

fn turn(session: &str, id: Option<String>, half: Half, text: &str) -> Turn {
    let (agent, session, echo) = ("claude".into(), session.into(), Some(text.into()));
    Turn { agent, session, id, time: Timestamp::now(), half, echo, pending_ttl: TTL, kept: Vec::new() }
}

fn receipts(store: &Store) -> Vec<Receipt> {
    store.latest_receipts(None, u32::MAX).unwrap().into_iter().rev().collect()
}
