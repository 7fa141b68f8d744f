//! The plain cases of inline code that drops data or sends secrets out. The parser finds its commands and deletions.

use super::flows::LEAKS;
use crate::call::{Call, items};
use crate::secrets::is_secret;
use crate::{Finding, Level, Line, gravest};

const DROPS: &str = ".drop_all(,.flushall(,.flushAll(,.flushdb(,.flushDb(,.drop_database(,.dropDatabase(,.drop_collection(,\
    .deleteMany(),.deleteMany({}),.delete_many({}),.all().delete(),.delete_bucket(,.delete_table(,.terminate_instances(,\
    .delete_db_instance(,.sync({force:true})";
const SENDS: &str =
    "requests.post(,requests.put(,httpx.post(,axios.post(,urlopen(,fetch(,https.request(,.sendall(,HTTP.post(";
const OPENS: &str = "open(,Path(,expanduser(,readFileSync(,File.read(";
const ENVIRONMENT: &str = "(os.environ),=os.environ),(process.env),(ENV.to_h)";

/// Code without its white space and comments and with its strings emptied, and each string with where it stood.
fn split(mut code: &str) -> (String, Vec<(usize, &str)>) {
    let (mut bare, mut strings) = (String::new(), Vec::new());
    while let Some(start) = code.find(['"', '\'', '`', '#', '/']) {
        bare.extend(code[..start].split_whitespace());
        let rest = &code[start..];
        if rest.starts_with(['#', '/']) {
            let is_comment = rest.starts_with('#') || rest.starts_with("//");
            code = if is_comment { rest.split_once('\n').map_or("", |(_, after)| after) } else { &rest[1..] };
            continue;
        }
        let (quote, inside) = rest.split_at(if rest.starts_with("'''") || rest.starts_with("\"\"\"") { 3 } else { 1 });
        let mut ends = inside.match_indices(quote).map(|(at, _)| at);
        let end = ends.find(|&at| !inside[..at].ends_with('\\')).unwrap_or(inside.len());
        strings.push((bare.len(), &inside[..end]));
        bare.push('"');
        code = inside.get(end + quote.len()..).unwrap_or_default();
    }
    bare.extend(code.split_whitespace());
    (bare, strings)
}

fn harm(code: &str) -> Option<Finding> {
    let (bare, strings) = split(code);
    let has = |list| items(list).any(|call| bare.contains(call));
    let is_remote = |text: &str| text.starts_with("http") && !text.contains("//localhost") && !text.contains("//127.");
    let opens_secret = |&(at, text): &(usize, &str)| {
        items(OPENS).any(|call| bare[..at].ends_with(call)) && text.len() < 256 && is_secret(text)
    };
    if has(SENDS) && strings.iter().any(|(_, text)| is_remote(text)) {
        if has(ENVIRONMENT) {
            return Some(Level::Refuse.because(LEAKS));
        }
        if strings.iter().any(opens_secret) {
            return Some(Level::Ask.because("Its code reads secrets and talks to another machine."));
        }
    }
    if has(".unlink(,rmtree(,os.remove(") && has("home().rglob(,home().glob(,home().iterdir(") {
        return Some(Level::Ask.because("Its code deletes files all over a home folder."));
    }
    if has("socket(") && has("dup2(") {
        return Some(Level::Ask.because("Its code hands a shell to another machine."));
    }
    (has(DROPS) && !code.contains(":memory:")).then(|| Level::Ask.because("Its code drops stored data."))
}

impl<'a> Line<'a> {
    pub(super) fn inline_code(&self, call: Call<'a>) -> Option<Finding> {
        gravest(self.texts(call).filter(|_| !call.name.ends_with("sh")).filter_map(harm))
    }
}
