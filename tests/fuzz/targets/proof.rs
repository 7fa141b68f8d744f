//! Keys, checkpoints and proofs: whatever passes the check says what the log's owner signed.
#![no_main]

use std::sync::LazyLock;

use barbless_channel::Side;
use barbless_store::{LogKey, Proof};
use serde_json::{Value, json};

const PROOF: &str = include_str!("../../homes/1/proof.json");
static KEY: LazyLock<LogKey> = LazyLock::new(|| include_str!("../../homes/1/public.key").parse().unwrap());
static GENUINE: LazyLock<(Proof, Value)> = LazyLock::new(|| checked(PROOF).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(key) = text.parse::<LogKey>() {
        assert_eq!(key.to_string(), text.trim_start_matches('\u{feff}').trim());
    }
    if let Some((proof, receipt)) = checked(text) {
        assert_eq!(receipt, GENUINE.1);
        assert!(Side::BOTH.iter().any(|side| proof.text(*side).is_some()));
        assert!(Side::BOTH.iter().all(|side| [None, GENUINE.0.text(*side)].contains(&proof.text(*side))));
    }

    let mut proof: Value = serde_json::from_str(PROOF).unwrap();
    let signed = std::mem::replace(&mut proof["checkpoint"], text.into());
    if checked(&proof.to_string()).is_some() {
        assert!(signed.as_str().unwrap().lines().take(3).all(|line| text.contains(line)));
    }
});

/// The proof with its receipt, if it holds.
fn checked(text: &str) -> Option<(Proof, Value)> {
    let proof = Proof::parse(text).ok()?;
    let receipt = proof.check(&KEY).ok()?;
    Some((proof, json!(receipt)))
}
