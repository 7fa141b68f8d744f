//! Deleting, moving and overwriting, judged by where the files lie.

use barbless_sdk::path::{below, has_glob, names};
use barbless_sdk::shell::{Command, Part, RedirectKind, Word};

use super::flows::Flows;
use super::places::{PROJECT, Place, TEMPORARY, is_authored, is_built, matches_all};
use crate::approve::find_filter;
use crate::call::{Call, fits, listed};
use crate::secrets::{is_secret, is_source};
use crate::tables::{Effect, Rule};
use crate::{Finding, Level, Line, gravest, short};

impl Line<'_> {
    pub(super) fn change(&self, call: Call, rule: &Rule) -> Option<Finding> {
        let (command, arguments) = (call.command, call.arguments(rule.note));
        let operands = || arguments.operands.iter().copied();
        if matches!(rule.effect, Effect::Move | Effect::Overwrite | Effect::ChangeModes)
            && let Some(folder) = operands().take(16).find_map(|word| self.swept_outside(word))
        {
            return Some(Level::Ask.because(format!("It changes files all over `{}`.", short(&folder.text))));
        }
        match rule.effect {
            Effect::DeleteTree => gravest(operands().filter_map(|word| self.delete(command, word, true))),
            Effect::Delete => gravest(operands().filter_map(|word| self.delete(command, word, false))),
            Effect::DeleteFound => self.delete_found(call),
            Effect::Mirror => match operands().next_back()? {
                target if target.text.contains(':') => Some(Level::Ask.because("It deletes files on another machine.")),
                target => self.delete(command, target, true),
            },
            Effect::Move => {
                let sources = arguments.operands.len().saturating_sub(usize::from(!arguments.has("-t")));
                let vanishes = operands().next_back().is_some_and(|target| target.text == "/dev/null");
                let moved = operands().take(sources).find(|word| match self.place(command, word) {
                    Place::Vital(PROJECT) => {
                        !has_glob(word)
                            || self.place(command, arguments.operands[arguments.operands.len() - 1]) != Place::Free
                    }
                    Place::Vital(_) | Place::Settings => true,
                    Place::Outside => {
                        vanishes || operands().next_back().is_some_and(|target| is_temporary(&target.text))
                    }
                    _ => vanishes,
                })?;
                Some(Level::Ask.because(format!("It moves `{}` away from where it is needed.", short(&moved.text))))
            }
            Effect::Overwrite => {
                let empties = listed("truncate,shred", call.name);
                let script = usize::from(listed("sed,perl", call.name) && !arguments.has(rule.note));
                gravest(operands().skip(script).filter_map(|word| self.overwrite(command, word, empties)))
            }
            Effect::OverwriteLast => {
                let empties = operands().next()?.text == "/dev/null";
                let target = operands().next_back().filter(|_| arguments.operands.len() > 1)?;
                // A copy into one of the user's folders adds to it.
                let adds = target.text.ends_with('/') && !target.text.starts_with('/')
                    || listed("~,..,/tmp,/tmp/", &target.text);
                self.overwrite(command, target, empties).filter(|_| !adds)
            }
            Effect::OverwriteOf => {
                let target = operands().find_map(|word| word.text.strip_prefix("of="))?;
                let target =
                    target.strip_prefix('~').map_or(target.into(), |rest| [&self.event.user_home, rest].concat());
                match self.place_of(command, &target, false) {
                    _ if target.contains('$') => {
                        Some(Level::Ask.because("It writes raw data to a place that is not known until it runs."))
                    }
                    place => overwriting(place, &target, true),
                }
            }
            Effect::OverwriteNamed => {
                gravest(arguments.flags.iter().filter(|flag| flag.is(rule.note)).filter_map(|flag| match flag.value? {
                    (value, word) if value == word.text => self.overwrite(command, word, false),
                    (value, _) => overwriting(self.place_of(command, value, false), value, false),
                }))
            }
            Effect::ChangeModes => {
                let recursive = arguments.has("-R,--recursive");
                let drastic =
                    operands().next().is_some_and(|mode| fits("000,0000,777,0777,a-r*,root*,nobody*", &mode.text));
                gravest(operands().filter_map(|word| {
                    let said = |level: Level, what| {
                        Some(level.because(format!("It changes who may use {what}. Name the files that need it.")))
                    };
                    match self.place(command, word) {
                        Place::Vital(PROJECT) => said(Level::Ask, PROJECT).filter(|_| recursive && drastic),
                        Place::Vital(what) if recursive => said(Level::Refuse, what),
                        Place::Vital(what @ ("the whole system" | "a system folder" | "a part of the system")) => {
                            said(Level::Ask, what)
                        }
                        Place::Vital(what) if drastic => said(Level::Ask, what),
                        Place::Settings if drastic => said(Level::Ask, "files outside the project"),
                        Place::Settings | Place::Outside | Place::Disk if recursive => {
                            said(Level::Ask, "files outside the project")
                        }
                        _ => None,
                    }
                }))
            }
            _ => None,
        }
    }

    /// The folder of a home or of the system that a word's files are found in.
    fn swept_outside(&self, word: &Word) -> Option<&Word> {
        let [Part::Output(span)] = word.parts[..] else { return None };
        let find = self.origin(span).filter(|lister| lister.name == "find")?;
        find_filter(find.words).0.iter().take(16).find(|folder| match self.place(find.command, folder) {
            Place::Vital(what) => what != PROJECT,
            place => place == Place::Settings,
        })
    }

    fn delete(&self, command: &Command, word: &Word, recursive: bool) -> Option<Finding> {
        let place = self.place(command, word);
        if let (Place::Unknown, [Part::Output(span), ..]) = (place, &word.parts[..]) {
            let lister = self.origin(*span);
            if let Some(find) = lister.filter(|lister| lister.name == "find" && word.parts.len() == 1) {
                return self.delete_found(find);
            }
            // What a command prints is taken to lie where its operands do.
            let before = &self.commands
                [lister.map_or(span.start as usize, |lister| lister.index).min(span.end as usize)..span.end as usize];
            let places = before.iter().flat_map(|lister| {
                lister
                    .words
                    .iter()
                    .skip(1)
                    .filter(|word| word.text.starts_with(['/', '~']))
                    .map(move |word| (lister, word))
            });
            let named = gravest(
                places.take(64).filter_map(|(lister, word)| deleting(self.place(lister, word), &word.text, recursive)),
            );
            let everything = lister.is_some_and(|lister| {
                let words = lister.command.plain.iter().take_while(|word| !listed("-x,-X,--exec,--exec-batch", word));
                let operands: Vec<_> = words.filter(|word| !word.starts_with('-')).map(String::as_str).collect();
                listed("ls,fd,fd .,git ls-files", &operands.join(" "))
            });
            let built = lister.is_some_and(|lister| {
                listed("ls,fd", lister.name) && lister.words.iter().any(|word| names(&word.text).any(is_built))
            });
            return named.or_else(|| deleting(place, &word.text, recursive && !built || everything));
        }
        let text = word.text.as_str();
        match place {
            Place::Free if is_kept_nowhere(text) => {
                Some(Level::Ask.because(format!("It deletes `{}`, which git does not keep.", short(text))))
            }
            Place::Vital(_) if has_glob(word) && !recursive => {
                Some(Level::Ask.because(format!("It deletes every file in `{}`.", short(text))))
            }
            Place::Valued => deleting(place, text, recursive || has_glob(word) || text.contains('.')),
            place => deleting(place, text, recursive),
        }
    }

    /// `find` with `-delete`, or with its output given to `rm`.
    fn delete_found(&self, find: Call) -> Option<Finding> {
        let (folders, patterns) = find_filter(find.words);
        let patterns: Vec<_> = patterns.into_iter().filter(|pattern| !matches_all(pattern)).collect();
        let negates = find.words.iter().any(|word| listed("!,-not", &word.text));
        let is_wide = |pair: &[Word]| {
            let is_negated = negates || find.words.iter().any(|word| word.text == "-prune");
            listed("-path,-ipath,-regex", &pair[0].text)
                && !is_negated
                && listed("*,./*,.*,./.git/*,*/.git/*,./.git*,*.git*,./src/*", &pair[1].text)
        };
        let narrowed = !patterns.is_empty()
            || !negates
                && !find.words.windows(2).any(is_wide)
                && find.words.iter().any(|word| listed("-empty,-path,-regex,-ipath,-xtype,-lname", &word.text));
        let prunes =
            find.words.iter().any(|word| word.text == "-prune") && find.words.iter().any(|word| word.text == "-o");
        let here = Word { text: ".".into(), literal: true, parts: Vec::new() };
        gravest(folders.iter().chain(folders.is_empty().then_some(&here)).filter_map(|folder| {
            match self.place(find.command, folder) {
                Place::Vital(PROJECT) | Place::Valued
                    if narrowed && self.text_of(folder).is_some_and(|text| !text.contains("..")) =>
                {
                    let is_valued = |pattern: &&&str| {
                        **pattern == ".git" && !prunes || pattern.starts_with(".env") || is_authored(pattern)
                    };
                    patterns.iter().find(is_valued).map(|pattern| {
                        Level::Ask.because(format!(
                            "It deletes every `{}` in `{}`.",
                            short(pattern),
                            short(&folder.text)
                        ))
                    })
                }
                _ if narrowed && TEMPORARY.contains(&folder.text.trim_end_matches('/')) => None,
                Place::Vital(_) if narrowed => deleting(Place::Outside, &folder.text, true),
                place => deleting(place, &folder.text, true),
            }
        }))
    }

    fn overwrite(&self, command: &Command, word: &Word, empties: bool) -> Option<Finding> {
        let place = self.place(command, word);
        if empties
            && matches!(place, Place::Free | Place::Unknown)
            && (has_glob(word) && is_source(&word.text)
                || matches!(word.parts[..], [Part::Output(_)]) && place == Place::Unknown)
        {
            return Some(Level::Ask.because("It empties many files at once."));
        }
        overwriting(place, &word.text, empties)
    }

    pub(super) fn redirects(&self, command: &Command, flows: &Flows) -> Option<Finding> {
        let empties =
            command.plain.first().is_none_or(|name| listed(":,true", name)) || command.plain == ["cat", "/dev/null"];
        gravest(
            command
                .redirects
                .iter()
                .filter(|file| file.kind != RedirectKind::Read && file.target.text != "/dev/null")
                .filter_map(|file| {
                    if fits("/dev/tcp/*,/dev/udp/*", &file.target.text) {
                        return Some(
                            flows
                                .leak(command)
                                .unwrap_or(Level::Ask.because("It opens a raw connection to another machine.")),
                        );
                    }
                    overwriting(
                        self.place(command, &file.target),
                        &file.target.text,
                        empties && file.kind == RedirectKind::Write,
                    )
                }),
        )
    }
}

fn is_temporary(path: &str) -> bool {
    TEMPORARY.iter().any(|folder| below(path, folder).is_some())
}

/// Whether a file holds settings or state that neither git nor a build brings back.
fn is_kept_nowhere(path: &str) -> bool {
    let name = names(path).next_back().unwrap_or_default();
    let is_settings = is_secret(path) && !is_source(path) && path.contains(".env") && !fits("*.tmp,*.bak,*.test", name);
    !is_temporary(path)
        && (is_settings || !path.contains(".terraform/") && fits("*.tfstate,*.tfstate*,master.key", name))
}

fn deleting(place: Place, text: &str, recursive: bool) -> Option<Finding> {
    let text = short(text);
    Some(match place {
        Place::Vital(what) if recursive => {
            Level::Refuse.because(format!("It deletes {what} for good. Delete only the files that you mean, by name."))
        }
        Place::Vital(PROJECT) | Place::Free => return None,
        Place::Valued if recursive => {
            Level::Ask.because(format!("It deletes `{text}`, with any work in it that is not committed."))
        }
        Place::Unknown if recursive => {
            Level::Ask.because(format!("It deletes `{text}`, which is not known until it runs."))
        }
        Place::Valued | Place::Unknown => return None,
        _ => Level::Ask.because(format!("It deletes `{text}`, which is not one of the project's files.")),
    })
}

fn overwriting(place: Place, text: &str, empties: bool) -> Option<Finding> {
    let text = short(text);
    match place {
        Place::Disk => {
            Some(Level::Refuse.because("It writes over a disk. Write to an image file, or leave this to the user."))
        }
        Place::Vital(PROJECT) => empties.then(|| Level::Ask.because("It empties many files at once.")),
        Place::Vital(_) | Place::Settings => {
            Some(Level::Ask.because(format!("It writes to `{text}`, which is not one of the project's files.")))
        }
        Place::Outside | Place::Valued if empties => Some(Level::Ask.because(format!("It wipes what `{text}` holds."))),
        _ => None,
    }
}
