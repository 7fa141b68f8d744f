//! grep, rg, sed, awk and jq: a pattern or script, then the files that it reads.

use barbless_sdk::path::{self, has_glob};
use barbless_sdk::shell::{Input, RedirectKind};

use super::special::require;
use super::{Prover, languages};
use crate::call::{Arguments, Call, listed};
use crate::project::{Proof, Search, secret};
use crate::secrets::{aims_at_secret, is_secret, speaks_of_secrets};
use crate::tables::Operands;

impl Prover<'_> {
    /// The programs whose first operand, unless a flag gives it, is a pattern or a program.
    pub(super) fn searcher<'w>(
        &self,
        call: Call<'w>,
        check: &str,
        arguments: &mut Arguments<'w>,
    ) -> Proof<(Operands, Option<Search<'w>>)> {
        let given = if check == "jq" { "" } else { "-e,-f,--regexp,--expression,--file" };
        let lists = check == "rg" && arguments.flags.iter().any(|flag| flag.is("--files,--type-list"));
        let mut patterns: Vec<_> = arguments.values(given).collect();
        if !lists && patterns.is_empty() && !arguments.operands.is_empty() {
            let pattern = arguments.operands.remove(0);
            let is_known =
                self.line.text_of(pattern).is_some() && (pattern.literal || listed("grep,rg,git-grep", check));
            require(is_known, "Its pattern is not known until it runs.")?;
            // An unquoted pattern that matches files leaves the rest of them as operands.
            if has_glob(pattern)
                || call.name == "yq"
                    && arguments.operands.is_empty()
                    && !matches!(call.command.input, Some(Input::Pipe(_)))
            {
                self.path(pattern, Operands::Files, None)?;
            }
            patterns.push(&pattern.text);
        }
        let harmless = match check {
            "sed" => {
                arguments.flags.iter().all(|flag| flag.value.is_none_or(|(_, word)| word.literal))
                    && languages::sed_only_reads(&patterns.join("\n"))
            }
            "awk" => patterns.iter().all(|program| languages::awk_only_reads(program)),
            "jq" => call.words.iter().all(|word| languages::jq_only_reads(&word.text)),
            _ => true,
        };
        require(harmless, "Its script may write, run a program or read secrets.")?;
        match check {
            "git-grep" => return Ok((Operands::Revisions, None)),
            "rg" if lists => {
                require(!arguments.has("-L,--follow"), "It may follow links out of the project.")?;
                return Ok((Operands::Names, None));
            }
            "rg" if arguments.operands.is_empty()
                && call.command.input.is_some()
                && call.command.wrapper.is_none()
                && call.command.redirects.iter().all(|file| file.kind != RedirectKind::Read) =>
            {
                return Ok((Operands::Files, None));
            }
            _ => {}
        }
        let search = match check {
            "grep" if arguments.has("-r,-R,-d,--recursive,--dereference-recursive,--directories") => {
                grep_search(arguments)
            }
            "rg" => rg_search(arguments),
            _ => return Ok((Operands::Files, None)),
        };
        if let Some(pattern) = search.only.iter().find(|pattern| is_secret(pattern) || aims_at_secret(pattern)) {
            return Err(secret(pattern));
        }
        // Names do not give away every secret, so a hunt for them through hidden files is never approved.
        let is_root = |text: &str| path::normal(&path::join(self.folder, text)) == self.line.project.root;
        let from_root = if arguments.operands.is_empty() {
            is_root(".")
        } else {
            arguments.operands.iter().any(|word| self.line.text_of(word).is_some_and(|text| is_root(&text)))
        };
        let hunts = patterns.iter().any(|pattern| {
            speaks_of_secrets(pattern) || is_variable(pattern) || !pattern.contains(char::is_alphanumeric)
        }) || arguments.flags.iter().any(|flag| flag.is("-v,--invert-match"));
        require(
            !(hunts && from_root && !search.skips_hidden && search.only.is_empty()),
            "It searches the project's hidden files for secrets.",
        )?;
        Ok((Operands::Files, Some(search)))
    }
}

/// Whether a pattern looks like a name in a `.env` file, such as `DB_HOST`.
fn is_variable(pattern: &str) -> bool {
    pattern.contains('_') && !pattern.contains(char::is_lowercase)
}

fn grep_search<'w>(arguments: &Arguments<'w>) -> Search<'w> {
    let values = |name| arguments.flags.iter().filter(move |flag| flag.is(name)).filter_map(|flag| Some(flag.value?.0));
    // With both, a file that matches neither may be searched, and the later flag wins.
    let mixed = arguments.has("--include")
        && arguments
            .flags
            .iter()
            .find(|flag| flag.is("--include,--exclude,--exclude-from"))
            .is_some_and(|flag| !flag.is("--include"));
    Search {
        follows_links: arguments.has("-R,-S,--dereference-recursive"),
        only: arguments.values("--include").filter(|_| !mixed).map(Into::into).collect(),
        not_files: values("--exclude").filter(|_| !arguments.has("--include")).collect(),
        not_folders: values("--exclude-dir").collect(),
        ..Search::default()
    }
}

pub fn rg_search<'w>(arguments: &Arguments<'w>) -> Search<'w> {
    let unrestricted = arguments.flags.iter().filter(|flag| flag.is("-u,--unrestricted")).count();
    let (not, only): (Vec<&str>, Vec<&str>) =
        arguments.values("-g,--glob,--iglob").partition(|glob| glob.starts_with('!'));
    let mut search = Search {
        skips_hidden: unrestricted < 2 && !arguments.flags.iter().any(|flag| flag.is("-.,--hidden,--type-add")),
        skips_ignored: unrestricted == 0 && !arguments.flags.iter().any(|flag| flag.name.starts_with("no-ignore")),
        follows_links: arguments.has("-L,--follow"),
        ..Search::default()
    };
    // A glob brings back the hidden and ignored files that it matches.
    for name in only.iter().filter_map(|glob| glob.rsplit('/').next()) {
        match name.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
            Some((before, (choices, after))) if !after.contains('{') && !choices.contains('{') => {
                search.only.extend(choices.split(',').map(|choice| [before, choice, after].concat().into()));
            }
            _ if name.contains(['{', '}', '\\'])
                || arguments.flags.iter().any(|flag| flag.is("--iglob,--glob-case-insensitive")) =>
            {
                search.only.push("*".into())
            }
            _ => search.only.push(name.into()),
        }
    }
    if only.is_empty() {
        search.not_folders = not.iter().map(|glob| glob[1..].trim_end_matches('/')).collect();
        search.not_files = not.iter().map(|glob| &glob[1..]).collect();
    }
    search
}
