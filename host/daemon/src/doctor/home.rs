//! Checks of the home and of what runs in it.

use std::collections::BTreeMap;

use barbless_channel::{Code, Connection, Endpoint, Home, Record};

use super::{Finding, Patient, failed};

/// Where the home lies, and whether it is the one that is found.
pub(super) fn place(Patient { home, folder, .. }: &Patient) -> Vec<Finding> {
    let (mut findings, path) = (Vec::new(), home.path().display());
    findings
        .extend(home.check_place(&[folder]).and(home.check_variable()).err().map(|failure| failed("home", &failure)));
    findings.push(match Home::locate(None) {
        Err(failure) => failed("pointer", &failure),
        Ok(found) if !home.is(found.path()) => Finding::note(
            "pointer",
            format!("without --home, barbless uses {} rather than {path}", found.path().display()),
            "To make this the one, run `barbless setup` with the same --home.",
        ),
        Ok(_) if home.path().is_dir() => Finding::ok("home", path.to_string()),
        Ok(_) => Finding::warning("home", format!("{path} does not exist"), "Run `barbless setup`."),
    });
    findings
}

/// Whether other users are kept out.
#[cfg(unix)]
pub(super) fn modes(Patient { home, .. }: &Patient) -> Vec<Finding> {
    use std::os::unix::fs::MetadataExt;
    // The bits that each may not have, and the mode to give it.
    const PRIVATE: [(&str, u32, &str); 6] = [
        ("", 0o077, "700"),
        ("gateway.token", 0o077, "600"),
        ("custody.key", 0o077, "600"),
        ("hooks.json", 0o002, "644"),
        ("actions", 0o002, "700"),
        ("cache", 0o002, "700"),
    ];
    let fault = |(name, open, mode): &(&str, u32, &str)| {
        let (path, user) = (home.join(name), rustix::process::geteuid().as_raw());
        let (metadata, path) = (path.metadata().ok()?, path.display());
        if metadata.uid() != user && *open == 0o077 {
            let remedy = format!("Run barbless as its owner, or `chown {user} {path}`.");
            return Some(Finding::problem("modes", format!("{path} belongs to user {}", metadata.uid()), remedy));
        }
        let message = format!("{path} is open to other users (mode {:o})", metadata.mode() & 0o777);
        (metadata.mode() & open != 0).then(|| Finding::problem("modes", message, format!("Run `chmod {mode} {path}`.")))
    };
    let mut findings: Vec<_> = PRIVATE.iter().filter_map(fault).collect();
    if findings.is_empty() && home.path().exists() {
        findings.push(Finding::ok("modes", "the home is closed to other users"));
    }
    findings
}

/// Files under the user's profile are private by inheritance.
#[cfg(not(unix))]
pub(super) fn modes(_: &Patient) -> Vec<Finding> {
    Vec::new()
}

/// Whether a daemon runs and proves itself. None is started.
pub(super) fn channel(Patient { home, .. }: &Patient) -> Vec<Finding> {
    const START: &str = "Run `barbless daemon start`.";
    vec![match (Connection::to(home), Endpoint::read(home)) {
        (Err(failure), _) => failed("channel", &failure),
        (Ok(Some(connection)), _) if connection.is_outdated() => {
            Finding::note("channel", "the daemon is older than this program; the next event replaces it", START)
        }
        (Ok(Some(_)), Ok(Some(Endpoint { address, pid }))) => {
            Finding::ok("channel", format!("the daemon (process {pid}) proved itself on {address}"))
        }
        _ if home.is_off() => {
            Finding::warning("channel", "barbless is off, so no hook runs: the daemon was stopped", START)
        }
        _ => Finding::note("channel", "no daemon runs; the next event starts one", START),
    }]
}

/// The failure records, by code.
pub(super) fn failures(Patient { home, .. }: &Patient) -> Vec<Finding> {
    let mut by_code = BTreeMap::<String, (usize, Record)>::new();
    for record in home.failures() {
        let count = by_code.get(&record.code).map_or(0, |(count, _)| *count);
        by_code.insert(record.code.clone(), (count + 1, record));
    }
    if by_code.is_empty() {
        return vec![Finding::ok("failures", "none is recorded")];
    }
    let finding = |(count, Record { agent, event, session, code, time, .. }): (usize, Record)| {
        let time =
            jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::from_microsecond(time).unwrap_or_default());
        let session = if session.is_empty() { session } else { format!("in session {session}") };
        let facts = [agent, event, session, time.strftime("at %Y-%m-%d %H:%M:%S").to_string()];
        let latest = facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" ");
        let remedy = Code::remedy_for(&code).unwrap_or("Update barbless.");
        let times = if count == 1 { "once:".to_owned() } else { format!("{count} times, the latest") };
        Finding::problem(
            "failures",
            format!("{code} {times} {latest}"),
            format!("{remedy} `barbless doctor --ack` clears this."),
        )
    };
    by_code.into_values().map(finding).collect()
}
