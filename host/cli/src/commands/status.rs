//! `barbless status`. It only reads. To add a line, name its function in [`SECTIONS`].

use anyhow::Result;
use barbless_channel::Endpoint;
use barbless_install::service::Manager;
use barbless_install::{Installation, check};
use barbless_store::{Capture, KeyPlace, Store, Switch};
use serde_json::{Map, Value, json};

use crate::context::{Context, folder};
use crate::output;

/// One line of the status: in words, and for `--json`.
type Section = fn(&Context) -> Result<(String, Value)>;

const SECTIONS: &[(&str, Section)] = &[
    // In the order in which they are shown.
    ("home", home),
    ("daemon", daemon),
    ("service", service),
    ("mounts", mounts),
    ("receipts", receipts),
    ("key", key),
    ("capture", capture),
    ("trimmed", trimmed),
    ("failures", failures),
];

pub fn run(context: &Context) -> Result<()> {
    let mut all = Map::new();
    for (name, section) in SECTIONS {
        let unknown = |error| (format!("unknown: {error:#}"), json!({ "error": format!("{error:#}") }));
        let (words, value) = section(context).unwrap_or_else(unknown);
        if !context.json {
            say!("{name:<10}{}", words.replace('\n', "\n          "));
        }
        all.insert((*name).to_owned(), value);
    }
    if context.json { output::json(&all) } else { Ok(()) }
}

fn home(Context { home, .. }: &Context) -> Result<(String, Value)> {
    let path = home.path().to_string_lossy();
    Ok((format!("{path}{}", if home.path().is_dir() { "" } else { " (not created yet)" }), json!(path)))
}

fn daemon(Context { home, .. }: &Context) -> Result<(String, Value)> {
    Ok(match Endpoint::read(home)?.filter(|endpoint| home.daemon_pid() == Some(endpoint.pid)) {
        Some(Endpoint { address, pid }) => (
            format!("running on {address} (process {pid})"),
            json!({ "state": "running", "address": address.ip(), "port": address.port(), "pid": pid }),
        ),
        None if home.is_off() => ("off, until `barbless daemon start`".into(), json!({ "state": "off" })),
        None => ("not running; the next event starts it".into(), json!({ "state": "stopped" })),
    })
}

fn service(context: &Context) -> Result<(String, Value)> {
    let installed = Manager::NATIVE.is_current(&Installation::of(&context.home)?)? == Some(true);
    Ok((if installed { Manager::NATIVE.noun() } else { "none" }.into(), json!({ "installed": installed })))
}

fn mounts(context: &Context) -> Result<(String, Value)> {
    let mounts = check::mounted(&Installation::of(&context.home)?, &folder(None)?);
    let pairs = mounts.iter().map(|mount| (mount.agent().name(), mount.file.to_string_lossy()));
    let lines: Vec<_> = pairs.clone().map(|(agent, file)| format!("{agent} in {}", output::one_line(&file))).collect();
    let words = if lines.is_empty() { "none; run `barbless setup`".into() } else { lines.join("\n") };
    Ok((words, pairs.map(|(agent, file)| json!({ "agent": agent, "file": file })).collect()))
}

fn receipts(Context { home, .. }: &Context) -> Result<(String, Value)> {
    let store = Store::exists(home.path()).then(|| Store::open(home.path())).transpose()?;
    let (count, waiting) = match store {
        Some(store) => (store.receipt_count()?, store.inbox_count()?),
        None => (0, 0),
    };
    let words = match waiting {
        0 => count.to_string(),
        _ => format!("{count}, and more that wait for the custody key; run `barbless doctor`"),
    };
    Ok((words, json!({ "count": count, "waiting_for_key": waiting })))
}

fn key(Context { home, .. }: &Context) -> Result<(String, Value)> {
    let place = KeyPlace::of(home.path())?;
    Ok((place.map_or("none yet".into(), |place| format!("in {place}")), json!(place)))
}

fn capture(Context { home, .. }: &Context) -> Result<(String, Value)> {
    let capture = Capture::read(home.path());
    let on: Vec<_> =
        Switch::ALL.into_iter().filter(|switch| capture.settings.is_on(*switch)).map(Switch::name).collect();
    let state = if on.is_empty() { "off".into() } else { on.join(", ") };
    Ok(([state].into_iter().chain(capture.notice()).collect::<Vec<_>>().join("\n"), json!(capture)))
}

fn trimmed(context: &Context) -> Result<(String, Value)> {
    let saved = barbless_daemon::Saved::read(&context.home);
    Ok((format!("{} bytes saved on {} outputs", saved.bytes, saved.outputs), json!(saved)))
}

fn failures(context: &Context) -> Result<(String, Value)> {
    let records = context.home.failures();
    Ok((
        if records.is_empty() { "none".into() } else { format!("{}; run `barbless doctor`", records.len()) },
        json!(records),
    ))
}
