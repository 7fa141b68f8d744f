//! Tells a home from a folder that holds something else, since `--home` can name any folder.

use std::fs;

use barbless_channel::Home;

/// What barbless keeps in a home. With a final dot, any name that begins so.
const OURS: &[&str] = &[
    "actions",
    "archive.lock",
    "background",
    "cache",
    "capture.",
    "checkpoint",
    "checkpoint.",
    "custody.",
    "daemon.log",
    "daemon.log.",
    "data",
    "edit.lock",
    "environment.sealed",
    "failures.",
    "gateway.",
    "hooks.json",
    "imports",
    "last-good-actions",
    "last-good-hooks",
    "logon-task.xml",
    "mounts.json",
    "off",
    "open-page.html",
    "otlp.sealed",
    "proposals",
    "relay.sh",
    "saved.json",
    "secrets.sealed",
    "start.lock",
    "store.db",
    "store.db-journal",
    "store.db-shm",
    "store.db-wal",
    "trust",
];
/// What a system leaves in any folder.
const LITTER: &[&str] = &[".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"];

/// Whether barbless has already worked in this home.
pub fn is_in_use(home: &Home) -> bool {
    ["gateway.token", "store.db", "mounts.json"].iter().any(|name| home.join(name).exists())
}

/// The first name in a home that is not barbless's. A folder named `.barbless` is barbless's with all that it holds.
pub fn foreign_entry(home: &Home) -> Option<String> {
    let real = home.path().canonicalize().ok().filter(|real| !real.ends_with(".barbless"))?;
    let names = fs::read_dir(real).ok()?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let is_known = |name: &str| {
        OURS.iter().chain(LITTER).any(|known| name == *known || known.ends_with('.') && name.starts_with(known))
    };
    names.filter(|name| !is_known(name)).min()
}
