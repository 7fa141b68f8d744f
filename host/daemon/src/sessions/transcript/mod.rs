//! The tree of subagents and the tokens, from the transcripts that agents write. Only what was appended is read.

mod claude;
mod codex;
mod gemini;
mod tail;
mod tree;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use barbless_store::{SessionRow, State, SubagentRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::tail::Tail;
use super::Subagent;

const FORMATS: [&dyn Format; 3] = [&claude::Claude, &codex::Codex, &gemini::Gemini];
/// How long after a search in vain a transcript is looked for again, unless the session has had an event.
const SEARCH_AGAIN: Duration = Duration::from_secs(30);

/// Tokens, each counted in one bucket only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    /// Output, with reasoning.
    pub output: u64,
    /// Input that was read from the cache.
    pub cache_read: u64,
    /// Input that was written to the cache.
    pub cache_write: u64,
    /// All four together.
    pub total: u64,
}

/// Input, output, cache read, cache write.
type Buckets = [u64; 4];

impl Tokens {
    fn add(&mut self, buckets: Buckets) {
        let own = [&mut self.input, &mut self.output, &mut self.cache_read, &mut self.cache_write];
        for (bucket, count) in own.into_iter().zip(buckets) {
            *bucket = bucket.saturating_add(count);
            self.total = self.total.saturating_add(count);
        }
    }
}

/// Where one agent keeps its transcripts, and how their lines read.
trait Format: Sync {
    fn agent(&self) -> &'static str;

    /// The transcript of a session, within the agent's own folder.
    fn find(&self, session: &str) -> Option<PathBuf>;

    /// The ids and transcripts of the subagents of the session whose transcript is `main`. `heard` are the ids that
    /// events have named, and that have no transcript yet.
    fn subagents(&self, main: &Path, session: &str, heard: &[&str]) -> Vec<(String, PathBuf)>;

    /// Takes in one line, and gives the id and the usage of the message that it is part of.
    fn line(&self, line: &[u8], facts: &mut Facts) -> Option<(String, Buckets)>;

    /// Takes in what is kept beside a transcript.
    fn beside(&self, _transcript: &Path, _facts: &mut Facts) {}
}

/// What one transcript says, besides tokens.
#[derive(Default)]
struct Facts {
    folder: Option<PathBuf>,
    branch: Option<String>,
    kind: Option<String>,
    /// The id of what started it, where that is stated.
    parent: Option<String>,
    /// The tool call that started it.
    spawned_by: Option<String>,
    /// The tool calls that it made.
    calls: HashSet<String>,
    finished: bool,
}

/// The transcript of the session itself or of one subagent.
struct Thread {
    tail: Tail,
    facts: Facts,
    tokens: Tokens,
    /// Its place in the order in which they were found.
    place: usize,
}

/// All that has been read of one session's transcripts.
#[derive(Default)]
pub(super) struct Transcripts {
    found: Option<(&'static dyn Format, Thread)>,
    subagents: BTreeMap<String, Thread>,
    /// The greatest count seen in each bucket, by message. A subagent that was forked repeats its parent's messages.
    messages: HashMap<String, Buckets>,
    /// When the last search was, and how many events the session had then.
    searched: Option<(Instant, i64)>,
}

/// What a session's transcripts say.
#[derive(Default)]
pub(super) struct Summary {
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
    pub tokens: Option<Tokens>,
    pub subagents: Vec<Subagent>,
}

impl Thread {
    fn new(path: PathBuf, place: usize) -> Self {
        Self { tail: Tail::new(path), facts: Facts::default(), tokens: Tokens::default(), place }
    }

    fn read(&mut self, format: &dyn Format, messages: &mut HashMap<String, Buckets>) {
        let Self { tail, facts, tokens, .. } = self;
        tail.read(|line| {
            let Some((id, buckets)) = format.line(line, facts) else { return };
            let most = messages.entry(id).or_default();
            tokens.add(std::array::from_fn(|at| buckets[at].saturating_sub(most[at])));
            *most = std::array::from_fn(|at| buckets[at].max(most[at]));
        });
        format.beside(&tail.path, facts);
    }
}

impl Transcripts {
    /// Catches up with the files. `named` is the transcript as the agent named it.
    pub(super) fn read(&mut self, session: &SessionRow, named: Option<&Path>, heard: &[SubagentRow]) -> Summary {
        let mut threads = self.found.iter().map(|(_, main)| main).chain(self.subagents.values());
        if threads.any(|thread| thread.tail.was_rewritten()) {
            *self = Self::default();
        }
        if self.found.is_none() {
            self.search(session, named);
        }
        let Some((format, main)) = &mut self.found else { return Summary::default() };

        let heard = heard.iter().map(|subagent| subagent.id.as_str());
        let heard: Vec<_> = heard.filter(|id| is_file_name(id) && !self.subagents.contains_key(*id)).collect();
        let mut files = format.subagents(&main.tail.path, &session.id, &heard);
        files.retain(|(id, _)| !self.subagents.contains_key(id));
        files.sort_by_cached_key(|(id, path)| (path.metadata().and_then(|file| file.created()).ok(), id.clone()));
        for (id, path) in files {
            self.subagents.insert(id, Thread::new(path, self.subagents.len()));
        }
        // Oldest first, so that a message counts for the thread that it was first in.
        let mut threads: Vec<_> = self.subagents.values_mut().collect();
        threads.sort_by_key(|thread| thread.place);
        let mut tokens = Tokens::default();
        for thread in std::iter::once(&mut *main).chain(threads) {
            thread.read(*format, &mut self.messages);
            let Tokens { input, output, cache_read, cache_write, .. } = thread.tokens;
            tokens.add([input, output, cache_read, cache_write]);
        }
        Summary {
            folder: main.facts.folder.clone(),
            branch: main.facts.branch.clone(),
            tokens: Some(tokens),
            subagents: tree::arrange(&session.id, &main.facts, &self.subagents),
        }
    }

    fn search(&mut self, session: &SessionRow, named: Option<&Path>) {
        let mut formats = FORMATS.into_iter().filter(|format| [format.agent(), "unknown"].contains(&&*session.agent));
        let is_due =
            self.searched.is_none_or(|(time, events)| events != session.events || time.elapsed() > SEARCH_AGAIN);
        let found = match named.filter(|path| is_transcript(path)) {
            Some(named) => formats.next().map(|format| (format, named.to_owned())),
            None if is_due => find(formats, &session.id),
            None => return,
        };
        self.searched = Some((Instant::now(), session.events));
        self.found = found.map(|(format, path)| (format, Thread::new(path, 0)));
    }
}

fn find(mut formats: impl Iterator<Item = &'static dyn Format>, id: &str) -> Option<(&'static dyn Format, PathBuf)> {
    is_file_name(id).then(|| formats.find_map(|format| Some((format, format.find(id)?))))?
}

/// The transcript of an agent's session, within that agent's own folder.
pub fn transcript_of(agent: &str, session: &str) -> Option<PathBuf> {
    find(FORMATS.into_iter().filter(|format| format.agent() == agent), session).map(|(_, path)| path)
}

pub(crate) fn claude_folder() -> PathBuf {
    agent_folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// A session that has a transcript but has had no event. Its times are those of the file's last change.
pub(super) fn unheard_session(id: &str) -> Option<SessionRow> {
    let (format, path) = find(FORMATS.into_iter(), id)?;
    let time = path.metadata().and_then(|file| file.modified()).ok()?.try_into().ok()?;
    let (id, agent) = (id.to_owned(), format.agent().to_owned());
    Some(SessionRow { id, agent, state: State::Unknown, started: time, seen: time, events: 0 })
}

/// Whether an id can be part of a file's name, and lead nowhere else.
fn is_file_name(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl") && path.is_file()
}

/// A file's name without its extension.
fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// The folder that `variable` names, or else `default` in the user's home folder.
fn agent_folder(variable: &str, default: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or_default().join(default), PathBuf::from)
}

/// What is in a folder.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The transcripts in a folder and up to `depth` folders below it, of which `wanted` accepts the name.
fn transcripts_under(folder: &Path, depth: usize, wanted: &impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(transcripts_under(&path, depth - 1, wanted));
        } else if wanted(stem(&path)) && is_transcript(&path) {
            found.push(path);
        }
    }
    found
}

/// Whether a line is worth parsing.
fn holds(line: &[u8], text: &str) -> bool {
    memchr::memmem::find(line, text.as_bytes()).is_some()
}
