//! Which TCP ports the program and all that it started listen on. This reads procfs, so it finds them on Linux only.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;

use crate::commands::emit::SESSION_VARIABLE;

pub(super) struct Ports {
    /// The variable that each process of the session inherits, even one that leaves its parent.
    mark: String,
    /// Whether each process that runs is the session's.
    processes: HashMap<u32, bool>,
    open: BTreeSet<u16>,
}

fn parent_of(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}

/// The inodes of a process's sockets.
fn sockets(pid: u32) -> impl Iterator<Item = String> {
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(|descriptor| {
        let target = descriptor.path().read_link().ok()?;
        Some(target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned())
    })
}

/// The port and the inode in a line of the kernel's TCP table, if that socket listens.
fn listener(line: &str) -> Option<(u16, &str)> {
    let [_, local, _, "0A", _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok()?, inode))
}

impl Ports {
    pub(super) fn new(session: &str) -> Self {
        Self { mark: format!("{SESSION_VARIABLE}={session}"), processes: HashMap::new(), open: BTreeSet::new() }
    }

    /// Names the program's own process.
    pub(super) fn follow(&mut self, pid: u32) {
        self.processes.insert(pid, true);
    }

    fn is_ours(&mut self, pid: u32) -> bool {
        if let Some(known) = self.processes.get(&pid) {
            return *known;
        }
        self.processes.insert(pid, false);
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        let is_marked = environment.split(|byte| *byte == 0).any(|variable| variable == self.mark.as_bytes());
        let is_ours = is_marked || parent_of(pid).is_some_and(|parent| self.is_ours(parent));
        self.processes.insert(pid, is_ours);
        is_ours
    }

    /// The ports that were opened since the last look.
    pub(super) fn opened(&mut self) -> Vec<u16> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let running: HashSet<u32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        self.processes.retain(|pid, _| running.contains(pid));
        let inodes: HashSet<_> = running.into_iter().filter(|pid| self.is_ours(*pid)).flat_map(sockets).collect();
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].iter().filter(|_| !inodes.is_empty());
        let table: String = tables.filter_map(|path| fs::read_to_string(path).ok()).collect();
        let ours = table.lines().filter_map(listener).filter(|(_, inode)| inodes.contains(*inode));
        let before = std::mem::replace(&mut self.open, ours.map(|(port, _)| port).collect());
        self.open.difference(&before).copied().collect()
    }
}
