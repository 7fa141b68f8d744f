//! The `check`s of `tables/reads.txt`: programs whose flags alone do not tell what they do.

use barbless_sdk::path::has_glob;
use barbless_sdk::shell::{Part, Word};

use super::{Prover, languages};
use crate::call::{Arguments, Call, fits, listed};
use crate::project::{Proof, Search};
use crate::secrets::{is_plain_variable, speaks_of_secrets};
use crate::short;
use crate::tables::{Operands, Read};

const FIND_PLAIN: &str = "(,),!,-not,-a,-and,-o,-or,-print,-print0,-prune,-quit,-ls,-empty,-depth,-xdev,-mount,-true,-false,\
    -readable,-writable,-executable,-nouser,-nogroup,-daystart,-noleaf,-d";
const FIND_VALUED: &str = "-name,-iname,-path,-ipath,-wholename,-iwholename,-regex,-iregex,-regextype,-lname,-type,-xtype,-size,\
    -perm,-user,-group,-uid,-gid,-links,-inum,-maxdepth,-mindepth,-mtime,-mmin,-atime,-amin,-ctime,-cmin,-newermt,-newerat,-newerct,-ilname,-fstype,-printf";
const GO_PLAIN: &str = "GOPATH,GOROOT,GOOS,GOARCH,GOMOD,GOWORK,GOVERSION,GOBIN,GOCACHE,GOMODCACHE,GOFLAGS,CGO_ENABLED";

pub fn require(holds: bool, doubt: &'static str) -> Proof {
    if holds { Ok(()) } else { Err(doubt.into()) }
}

/// The words of `fd` before the command that it runs.
pub fn before_exec(words: &[Word]) -> &[Word] {
    &words[..words.iter().take_while(|word| !listed("-x,-X,--exec,--exec-batch", &word.text)).count()]
}

/// The folders that `find` starts from, and patterns of which every name that it prints matches one, if there are any.
pub fn find_filter(words: &[Word]) -> (&[Word], Vec<&str>) {
    let words = &words[words.iter().take_while(|word| listed("-H,-L,-P,-E", &word.text)).count()..];
    let (folders, tests) =
        words.split_at(words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
    let (mut names, mut bounded, mut negated, mut acted) = (Vec::new(), false, false, false);
    let mut tests = tests.iter().map(|word| word.text.as_str());
    while let Some(test) = tests.next() {
        match test {
            "-name" | "-iname" if !negated && !acted => {
                names.extend(tests.next());
                bounded = true;
            }
            "-o" | "-or" | "," if !bounded => return (folders, Vec::new()),
            "-o" | "-or" | "," => (bounded, acted) = (false, false),
            "-prune" => bounded = true,
            "(" if negated => return (folders, Vec::new()),
            "-print" | "-print0" | "-exec" | "-execdir" | "-delete" => acted = true,
            _ if listed(FIND_VALUED, test) => drop(tests.next()),
            _ => {}
        }
        negated = matches!(test, "!" | "-not");
    }
    (folders, if bounded { names } else { Vec::new() })
}

impl Prover<'_> {
    /// Proves the programs whose arguments are not flags and operands.
    pub(super) fn own_grammar(&self, call: Call, check: &str) -> Option<Proof> {
        let texts = || call.words.iter().map(|word| word.text.as_str());
        let literal = call.words.iter().all(|word| word.literal);
        Some(match check {
            "find" => self.find(call),
            "test" => self.test(call),
            "version" => require(
                call.words.len() == 1 && listed("-version,-dumpversion,-dumpmachine", &call.words[0].text),
                "It is not known to be read-only.",
            ),
            "date" if literal && texts().all(|text| listed("-u,-Idate,-Ihours,-Iminutes,-Iseconds,-Ins", text)) => {
                Ok(())
            }
            "set" => {
                let plain = |text: &str| {
                    listed("pipefail,errexit,nounset,xtrace", text)
                        || text.len() > 1
                            && text.starts_with(['-', '+'])
                            && text[1..].trim_matches(['e', 'u', 'x', 'o']).is_empty()
                };
                require(
                    literal && !call.words.is_empty() && texts().all(plain),
                    "It shows or changes the shell's settings.",
                )
            }
            "tar"
                if literal
                    && texts().next().is_some_and(|mode| {
                        listed("tf,tvf,tzf,tvzf,tzvf,ztf,ztvf,tjf,tJf,tvjf,tvJf,tjvf,tJvf", mode)
                    }) =>
            {
                let plain = texts().all(|text| !text.starts_with('-') && !text.contains(':'));
                require(plain, "It is not known to be read-only.")
                    .and_then(|()| call.words[1..].iter().try_for_each(|word| self.path(word, Operands::Files, None)))
            }
            _ => return None,
        })
    }

    fn find(&self, call: Call) -> Proof {
        let (folders, _) = find_filter(call.words);
        let options = call.words.iter().take_while(|word| listed("-P,-E", &word.text)).count();
        let call = Call { words: &call.words[options..], ..call };
        require(
            call.words.first().is_none_or(|word| !listed("-H,-L", &word.text)),
            "It may follow links out of the project.",
        )?;
        if folders.is_empty() {
            self.literal_path(".", Operands::Names, None)?;
        }
        let known =
            |word: &Word| require(self.line.text_of(word).is_some(), "One of its words is not known until it runs.");
        folders.iter().try_for_each(|word| known(word).and_then(|()| self.path(word, Operands::Names, None)))?;
        call.words.iter().try_for_each(known)?;
        let mut tests = call.words[folders.len()..].iter();
        while let Some(test) = tests.next() {
            match test.text.as_str() {
                "-exec" => {
                    // The command has an entry of its own.
                    let mut previous = "";
                    tests.find(|word| {
                        word.text == ";" || std::mem::replace(&mut previous, &word.text) == "{}" && word.text == "+"
                    });
                }
                "-newer" | "-anewer" | "-cnewer" | "-samefile" => {
                    tests.next().map_or(Ok(()), |word| self.path(word, Operands::Names, None))?
                }
                test if listed(FIND_VALUED, test) => tests.next().map_or(Ok(()), |word| self.text(word))?,
                test if listed(FIND_PLAIN, test) => {}
                test => return Err(format!("With `{}` it is not known to be read-only.", short(test)).into()),
            }
        }
        Ok(())
    }

    fn test(&self, call: Call) -> Proof {
        // The shell evaluates subscripts, which can hold commands, in the operands of `-v` and of `[[`'s comparisons.
        let compares = call.name == "[[" && call.words.iter().any(|word| listed("-eq,-ne,-lt,-le,-gt,-ge", &word.text));
        let compares_files = call.words.iter().any(|word| listed("-nt,-ot,-ef", &word.text));
        let mut previous = "";
        for word in call.words {
            let number =
                word.literal && !word.text.contains(|letter: char| letter.is_ascii_alphabetic() || letter == '_');
            let prints_anything = |part: &Part| matches!(part, Part::Output(span) if !self.line.commands[..span.end as usize].last().and_then(|last| last.plain.first()).is_some_and(|name| listed("git,uname,wc,whoami,id,command,which,nproc", name)));
            let bracket = word.text.contains('[') || call.name != "[[" && word.parts.iter().any(prints_anything);
            require(
                !listed("-v,-R", &word.text)
                    && !bracket
                    && (!compares || number || word.text.starts_with('-') && word.text.len() <= 3),
                "It evaluates its operands.",
            )?;
            let tests_file = previous.len() == 2 && previous.starts_with('-') && !listed("-n,-z,-a,-o", previous);
            if tests_file || compares_files && !word.text.starts_with(['-', ']']) {
                self.path(word, Operands::Names, None)?;
            } else if !(call.name == "[[" && has_glob(word) && self.line.text_of(word).is_some()) {
                self.text(word)?;
            }
            previous = &word.text;
        }
        Ok(())
    }

    /// Runs a program's check. Leaves in `arguments` the operands that are still to prove, and says what they are.
    pub(super) fn special<'w>(
        &self,
        call: Call<'w>,
        read: &Read,
        arguments: &mut Arguments<'w>,
    ) -> Proof<(Operands, Option<Search<'w>>)> {
        if read.operands == Operands::Search {
            return self.searcher(call, read.check, arguments);
        }
        let operands = || arguments.operands.iter().map(|word| word.text.as_str());
        let unknown = "It is not known to be read-only.";
        match read.check {
            "" => {}
            "diff" => return Ok((read.operands, Some(Search { follows_links: true, ..Search::default() }))),
            "fd" => {
                require(!arguments.has("-x,-X,--exec,--exec-batch,-l,--list-details"), unknown)?;
                require(
                    !self.line.wraps(call.index)
                        || !call
                            .words
                            .iter()
                            .any(|word| word.text == ";" || word.text.contains("{/") || word.text.contains("{.")),
                    unknown,
                )?;
                if !arguments.operands.is_empty() {
                    let pattern = arguments.operands.remove(0);
                    require(
                        pattern.literal && !(self.line.wraps(call.index) && speaks_of_secrets(&pattern.text)),
                        unknown,
                    )?;
                }
            }
            "cd" => {
                require(!arguments.operands.is_empty(), "It leaves the project.")?;
                require(operands().all(|text| !text.starts_with('+')), unknown)?;
            }
            "tar" => require(
                arguments.has("-t,--list")
                    && call.words[0].text.starts_with('-')
                    && arguments.values("-f,--file").all(|file| !file.contains(':')),
                unknown,
            )?,
            "bat" => require(operands().next() != Some("cache"), unknown)?,
            "no-response-file" => require(operands().all(|text| !text.starts_with(['@', '+'])), unknown)?,
            "no-global-options" => require(call.options.is_empty(), unknown)?,
            "go-env" => require(call.options.is_empty() && operands().all(|name| listed(GO_PLAIN, name)), "It may show secrets.")?,
            "printf" => {
                let format = call
                    .words
                    .first()
                    .filter(|word| word.literal && !word.text.starts_with("-v") && !word.text.contains("%n"));
                require(format.is_some(), "It may set a variable.")?;
            }
            "date" => require(operands().all(|text| text.starts_with('+')), "It may set the clock.")?,
            "ps" => require(
                operands().all(|text| !text.contains('e')) && arguments.values("-o").all(|text| !text.contains("env")),
                "It shows the environment of processes.",
            )?,
            "printenv" => require(
                operands().next().is_some()
                    && operands().all(|name| is_plain_variable(name) || listed("HOME,PWD", name)),
                "It may show secrets.",
            )?,
            "read" => operands().try_for_each(|name| {
                require(!name.contains('['), unknown).and_then(|()| self.assignment(name, "", false))
            })?,
            "export" => {
                require(operands().next().is_some(), "It shows the environment.")?;
                for (name, value) in operands().map(|text| text.split_once('=').unwrap_or((text, "?"))) {
                    require(!name.contains(['[', '$']), unknown)?;
                    self.assignment(name, value, call.name == "export")?;
                }
            }
            "shell" => {
                let known = |part: &Part| matches!(part, Part::Text(_) | Part::Folder(_));
                require(
                    arguments.has("-c")
                        && arguments.operands.first().is_some_and(|script| script.parts.iter().all(known)),
                    "Its script is not known until it runs.",
                )?;
                // The parser fills in the line's own variables, which a child shell only gets if they are exported.
                let sets = self.line.commands[..call.index]
                    .iter()
                    .any(|command| command.words.is_empty() && !command.assignments.is_empty());
                require(!sets || !arguments.operands[0].text.contains('$'), "Its script is not known until it runs.")?;
            }
            "git-config" => require(
                operands().next().is_some()
                    && operands().all(|key| !key.contains('|') && fits("user.*,^user*,alias*,^alias*,core.*,init.*,branch.*,pull.*,push.*,commit.*,remote.origin.url,remote.upstream.url,merge.*,diff.*,rebase.*,fetch.*", key)),
                "It may show secrets.",
            )?,
            "gh" => {
                let names_host = operands().any(|text| text.contains(['.', ':']) && text.contains('/'));
                require(
                    call.options.is_empty() && !names_host && call.words.iter().all(|word| word.literal),
                    "It may send data elsewhere.",
                )?;
                require(arguments.values("-q,--jq").all(languages::jq_only_reads), "Its filter may read secrets.")?;
            }
            "kubectl" => {
                require(
                    Arguments::new(call.options, &["-n,--namespace"], false)
                        .flags
                        .iter()
                        .all(|flag| flag.is("-n,--namespace")),
                    unknown,
                )?;
                require(arguments.values("-o").all(|format| listed("wide,name", format)), "It may show secrets.")?;
            }
            _ => return Err(unknown.into()),
        }
        Ok((read.operands, None))
    }
}
