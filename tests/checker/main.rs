//! A checker in another language agrees with `receipts check`. `BARBLESS_TEST_PYTHON` names a Python that has the
//! `cryptography` package.

#[path = "../support/mod.rs"]
mod support;

use crate::support::{World, run, write};

const CHECKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/checker/check_proof.py");

#[test]
fn both_checkers_agree_on_true_and_on_forged_proofs() {
    let python = std::env::var("BARBLESS_TEST_PYTHON").expect("BARBLESS_TEST_PYTHON is set");
    let world = World::new();
    let verdicts = |proof: &str, key: &str| {
        write(&world.project.join("proof.json"), proof);
        let theirs = run(world.command(&python).args([CHECKER, "proof.json", key]), "");
        [theirs, world.barbless(&["receipts", "check", "proof.json", "--key", key])].map(|done| done.code == Some(0))
    };
    let (key, other_key) = (world.capture("content").public_key(), World::new().public_key());
    for size in 1..=7 {
        world.turn(&format!("prompt {size}\r\n\"é\" \u{1f3a3}"), "an answer");
        for (position, receipt) in world.receipts().iter().enumerate() {
            let proof = world.barbless(&["receipts", "prove", receipt["id"].as_str().unwrap()]).ok().stdout;
            assert_eq!(verdicts(&proof, &key), [true; 2], "{proof}");
            let (old, new) = [
                ("\u{1f3a3}".to_owned(), "\u{1f3a4}".to_owned()),
                ("an answer".into(), "an answer ".into()),
                ("\\nid\\n0".into(), "\\nid\\n1".into()),
                (format!("\\n{size}\\n{}", root(&proof)), format!("\\n{}\\n{}", size + 1, root(&proof))),
                ("\"path\": [".into(), format!("\"path\": [\"{}\"{}", "0".repeat(64), if size > 1 { "," } else { "" })),
            ][(size + position) % 5]
                .clone();
            assert_eq!(verdicts(&proof.replace(&old, &new), &key), [false; 2], "{old} in {proof}");
        }
    }
    assert_eq!(verdicts(&world.barbless(&["receipts", "prove", "last"]).ok().stdout, &other_key), [false; 2]);
}

fn root(proof: &str) -> String {
    let proof: serde_json::Value = serde_json::from_str(proof).unwrap();
    proof["checkpoint"].as_str().unwrap().lines().nth(2).unwrap().to_owned()
}
