//! Checks of the custody key, the log of receipts, and capture.

use barbless_pipeline::Place;
use barbless_store::{Capture, Error, Omission, Store, Tally};

use super::{Finding, Patient};

/// A longer log takes too long to walk in passing.
const MAX_VERIFIED: u64 = 100_000;

/// Whether the store opens, its key with it, and its log verifies; and what it has counted as left out.
pub(super) fn store(patient: &Patient) -> Vec<Finding> {
    if !Store::exists(patient.home.path()) {
        return Vec::new();
    }
    let remedy = "Check that the disk has room. If a file is damaged or gone, put it back from a backup of the home.";
    let examined = Store::open(patient.home.path()).and_then(|store| {
        let mut findings = if store.has_key()? { vec![key(&store)?, log(&store)?] } else { Vec::new() };
        let here = Place::of(&patient.folder).root;
        let ledger = store.ledger()?;
        let custody = (!ledger.is_empty()).then(|| store.custody().ok()).flatten();
        let here = custody.map(|custody| hex::encode(custody.project(&here.to_string_lossy())));
        findings.extend(ledger.iter().map(|tally| omission(tally, here.as_deref())));
        Ok(findings)
    });
    examined.unwrap_or_else(|error: Error| vec![Finding::problem("store", error.to_string(), remedy)])
}

fn key(store: &Store) -> Result<Finding, Error> {
    match store.custody() {
        Ok(_) => Ok(Finding::ok("store", format!("store.db opens with its custody key, in {}", store.key_place()?))),
        Err(error @ Error::KeyStore(_)) => Ok(Finding::warning(
            "store",
            format!("{error}. Events that wait for it, encrypted: {}", store.inbox_count()?),
            "Unlock the key store, and then run `barbless daemon stop` and `barbless daemon start` in that session.",
        )),
        Err(error) => Err(error),
    }
}

fn log(store: &Store) -> Result<Finding, Error> {
    let count = store.receipt_count()?;
    if count > MAX_VERIFIED {
        return Ok(Finding::note("receipts", format!("{count}, not verified now"), "Run `barbless receipts verify`."));
    }
    let remedy =
        "Put store.db back from a backup, or stop the daemon and move store.db* and checkpoint out of the home.";
    Ok(match store.verify()?.problem {
        None => Finding::ok("receipts", format!("{count}, and the log verifies")),
        Some(problem) => Finding::problem("receipts", problem, remedy),
    })
}

fn omission(Tally { reason, source, project, count, last }: &Tally, here: Option<&str>) -> Finding {
    let counted = format!("{count}, the last at {last:.0}");
    match reason {
        Omission::CaptureOff => {
            let project = match project.as_deref() {
                project if project == here => "this project".into(),
                project => format!("project {:.8}", project.unwrap_or_default()),
            };
            Finding::note(
                "capture",
                format!("events of {source} in {project} that BARBLESS_CAPTURE=off suppressed: {counted}"),
                "If you did not set it, look for it in the `env` of that project's agent settings.",
            )
        }
        Omission::Lane => Finding::ok("capture", format!("events suppressed in the lane {source}: {counted}")),
        Omission::RefusedUrl => {
            Finding::ok("capture", format!("URLs from {source} with a credential, not fetched: {counted}"))
        }
    }
}

/// What waits for the owner: an edit of the settings, or transcripts.
pub(super) fn capture(Patient { home, .. }: &Patient) -> Vec<Finding> {
    let (capture, noted) = (Capture::read(home.path()), home.noted_imports().len());
    let edit = capture
        .notice()
        .map(|notice| Finding::warning("capture", notice, "`barbless capture` shows what is in force."));
    let imports = (capture.settings.archive && noted > 0).then(|| {
        Finding::note(
            "capture",
            format!("sessions that wait to be archived: {noted}"),
            "Run `barbless import --pending`.",
        )
    });
    edit.into_iter().chain(imports).collect()
}
