//! Any change to any receipt is found and named, and any receipt of any log can be proved.

use barbless_channel::{Commitment, Side};
use barbless_store::{Half, Proof, Store};
use proptest::prelude::*;
use rusqlite::types::Value;

use crate::{receipts, scratch_home, seeded, turn};

const COLUMNS: [&str; 8] =
    ["id", "time", "session", "pairing", "segment", "prompt_commitment", "answer_commitment", "hashes"];

/// Appends turns whose prompt and answer are both their position.
fn fill(store: &Store, positions: std::ops::Range<usize>) {
    let halves = positions.map(|position| position.to_string()).flat_map(|text| {
        let answer = Half::Answer { answer: Some(Commitment::new(Side::Answer, &text)), continued: false };
        [Half::Prompt(Commitment::new(Side::Prompt, &text)), answer].map(|half| turn("s", Some(text.clone()), half, ""))
    });
    store.record(&store.custody().unwrap(), &halves.collect::<Vec<_>>()).unwrap();
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn one_changed_bit_names_its_receipt(size in 1..24usize, at: prop::sample::Index, column in 0..8usize, bit: u16) {
        let home = scratch_home();
        let store = Store::open(home.path()).unwrap();
        fill(&store, 0..size);
        let (at, column, bit) = (at.index(size), COLUMNS[column], usize::from(bit));
        let raw = rusqlite::Connection::open(home.path().join("store.db")).unwrap();
        let select = format!("SELECT {column} FROM receipts WHERE position = {at}");
        let changed = match raw.query_row(&select, [], |row| row.get(0)).unwrap() {
            Value::Integer(number) => Value::Integer(number ^ 1 << (bit % 64)),
            Value::Blob(mut bytes) => {
                let byte = bit / 8 % bytes.len();
                bytes[byte] ^= 1 << (bit % 8);
                Value::Blob(bytes)
            }
            _ => Value::Text("fifo".into()),
        };
        raw.execute(&format!("UPDATE receipts SET {column} = ? WHERE position = {at}"), [changed]).unwrap();

        let verified = store.verify().unwrap();
        prop_assert_eq!(verified.sound, at as u64);
        let named = format!("receipt {at} ");
        prop_assert!(verified.problem.unwrap().starts_with(&named));
    }

    #[test]
    fn a_proof_holds_until_one_byte_of_it_changes(old in 1..20usize, added in 0..20usize, at: prop::sample::Index, bytes: [u16; 8]) {
        let home = scratch_home();
        let store = Store::open(home.path()).unwrap();
        fill(&store, 0..old);
        let earlier = store.checkpoint().unwrap();
        store.anchor().unwrap();
        fill(&store, old..old + added);
        store.anchor().unwrap();
        prop_assert_eq!(store.verify_against(earlier.as_deref(), |_| {}).unwrap().problem, None);

        let (at, key) = (at.index(old + added), store.log_key().unwrap());
        let mut prover = store.prover(receipts(&store).remove(at), &Side::BOTH).unwrap();
        Side::BOTH.into_iter().for_each(|side| prover.take_file(side, &at.to_string()).unwrap());
        let proof = serde_json::to_string(&prover.finish().unwrap()).unwrap();
        let check = |json: &[u8]| Proof::parse(&String::from_utf8_lossy(json))?.check(&key);
        prop_assert_eq!(check(proof.as_bytes()).unwrap().position, at as u64);
        for byte in bytes {
            let mut forged = proof.clone().into_bytes();
            forged[usize::from(byte) % proof.len()] ^= 1;
            prop_assert!(check(&forged).is_err(), "{}", String::from_utf8_lossy(&forged));
        }
    }
}
