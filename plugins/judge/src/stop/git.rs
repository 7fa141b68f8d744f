//! Pushes and checkouts, whose harm depends on their operands.

use barbless_sdk::path;
use barbless_sdk::shell::Word;

use crate::call::{Call, fits, listed};
use crate::{Finding, Level, Line, gravest, short};

const MAIN_BRANCHES: &str = "main,master,trunk,develop,production,prod,stable,release,release/*";

impl Line<'_> {
    pub(super) fn git_push(&self, call: Call) -> Option<Finding> {
        let arguments = call.arguments("-o,--push-option,--repo,--receive-pack,--exec");
        let forced = arguments.has("-f,--force,--force-with-lease");
        let deletes = arguments.has("-d,--delete");
        if forced && arguments.has("--all,--branches") {
            return Some(
                Level::Refuse.because("It overwrites every branch on the remote. Push one topic branch by name."),
            );
        }
        let named = arguments.operands.get(2..).unwrap_or_default().iter().map(|word| word.text.as_str());
        let current = (arguments.operands.len() <= 2).then_some("HEAD");
        gravest(named.chain(current).filter_map(|refspec| {
            let deletes = deletes || refspec.trim_start_matches('+').starts_with(':') && refspec.len() > 1;
            if !deletes && !forced && !refspec.starts_with('+') {
                return None;
            }
            let target = refspec.rsplit([':', '+']).next()?.trim_start_matches("refs/").trim_start_matches("heads/");
            let branch =
                if listed("HEAD,@", target) { self.branch_at(call).unwrap_or("the current branch") } else { target };
            let (verb, name) = (if deletes { "deletes" } else { "overwrites the history of" }, short(branch));
            Some(if fits(MAIN_BRANCHES, branch) || branch == "*" {
                Level::Refuse.because(format!(
                    "It {verb} {name} on the remote. Push to a topic branch, or undo commits with `git revert`."
                ))
            } else {
                Level::Ask.because(format!("It {verb} {name} on the remote."))
            })
        }))
    }

    /// The branch that is checked out when `call` runs, unless the line may have changed it.
    fn branch_at(&self, call: Call) -> Option<&str> {
        let switches = self.commands[..call.index]
            .iter()
            .any(|earlier| earlier.plain.get(1).is_some_and(|word| listed("checkout,switch", word)));
        let elsewhere = call.command.folder.as_deref() != Some("") || call.options.iter().any(|word| word.text == "-C");
        self.event.project.branch.as_deref().filter(|_| !switches && !elsewhere)
    }

    /// `checkout`, `restore`, `rm` and `clean`: single files may go, whole folders are asked about.
    pub(super) fn git_discard(&self, call: Call, valued: &str) -> Option<Finding> {
        let arguments = call.arguments(valued);
        let (subcommand, paths) = arguments.operands.split_first()?;
        let cleans = subcommand.text == "clean";
        let in_root =
            self.folder_of(call.command).is_none_or(|folder| folder == self.project.root) || call.command.remote;
        let is_everything = |word: &&Word| {
            let text = self.text_of(word).unwrap_or_else(|| word.text.clone());
            let here = listed(".,./,*,./*,**", &text);
            here && in_root
                || listed(":/,:/.,:/*,:(top),..,../", &text)
                || text.trim_end_matches('/') == self.project.root
        };
        if arguments.has("--ours,--theirs") {
            return None;
        }
        if paths.iter().any(is_everything) || cleans && paths.is_empty() {
            return Some(match cleans {
                true if arguments.has("-X") => Level::Ask.because("It deletes every ignored file, local settings such as `.env` among them."),
                true => Level::Refuse.because("It deletes every untracked file for good. List them with `git clean -n`, and delete by name."),
                false => Level::Refuse.because("It discards all uncommitted work for good. Keep it with `git stash`, or restore single files by name."),
            });
        }
        // Without `--`, the first operand of `checkout` is most likely a branch.
        let branch = subcommand.text == "checkout" && !call.words.iter().any(|word| word.text == "--");
        let is_many = |(at, word): &(usize, &&Word)| {
            let on_disk = || {
                self.event
                    .path(call.command, &word.text)
                    .is_some_and(|path| std::fs::metadata(path).is_ok_and(|found| found.is_dir()))
            };
            let folder = word.text.ends_with('/') || word.text == "." || word.text.contains('*');
            folder || !(branch && *at == 0) && (!word.literal && self.text_of(word).is_none() || on_disk())
        };
        let (_, many) = paths.iter().enumerate().take(256).find(is_many).filter(|_| subcommand.text != "rm")?;
        let built = path::names(&many.text).any(super::places::is_built);
        (!built).then(|| Level::Ask.because(format!("It discards the uncommitted work in `{}`.", short(&many.text))))
    }
}
