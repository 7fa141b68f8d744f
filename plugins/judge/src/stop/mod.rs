//! The search for harm: what a command would destroy or give away.

mod code;
mod databases;
mod environments;
mod files;
mod flows;
mod git;
mod places;

use barbless_sdk::shell::{Input, Part, Word};

use self::flows::Flows;
use crate::call::{Call, fits, listed};
use crate::tables::{self, Effect, Rule};
use crate::{Finding, Level, Line, gravest, leading};

/// How many arguments of an unknown program are tried as the start of a command.
const MAX_GUESSES: usize = 64;
const DANGEROUS: &str = "rm,rmtree,rmsync,dd,mkfs,shred,wipefs,drop,dropdb,truncate,delete,destroy,terminate,purge,prune,flushall,\
    uninstall,--force,--hard,--mirror,-delete,clean,restore,checkout,push,chmod,chown,curl,wget,sudo,eval,shutdown,reboot";

/// The first word of a raw line that hints at harm.
pub fn dangerous_word(line: &str) -> Option<String> {
    let line = line.replace(['\'', '"', '\\'], "");
    let mut words = line.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    let acts = |word: &str| effects(word).iter().any(|rule| rule.effect == Effect::Refuse && rule.pattern.is_empty());
    words.find(|word| (2..12).contains(&word.len()) && (fits(DANGEROUS, word) || acts(word))).map(Into::into)
}

/// The rules for a program, or else for its name without a version or variant: `python3.12`, `mkfs.ext4`.
fn effects(name: &str) -> &'static [Rule] {
    match tables::effects(name) {
        [] => {
            let name = name.to_ascii_lowercase();
            tables::effects(
                name.split(['.', '@'])
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(|letter: char| letter.is_ascii_digit()),
            )
        }
        rules => rules,
    }
}

fn shows_help(call: Call) -> bool {
    let Some((last, before)) = call.words.split_last() else { return false };
    let has_subcommands = listed("aws,az,gcloud,kubectl,helm,gh", call.name);
    let only_subcommands = has_subcommands && before.iter().all(|word| word.literal && !word.text.starts_with('-'));
    match last.text.as_str() {
        "--help" => before.len() <= 2 || only_subcommands,
        "-h" => only_subcommands,
        "help" => only_subcommands && call.name == "aws" && before.len() <= 2,
        _ => false,
    }
}

impl Line<'_> {
    /// For each command, why it must not simply run, if there is a reason.
    pub fn stops(&self) -> Vec<Option<Finding>> {
        let mut flows = Flows::default();
        let may_send = |word: &Word| {
            effects(word.text.rsplit('/').next().unwrap_or_default())
                .iter()
                .any(|rule| matches!(rule.effect, Effect::Send | Effect::Upload))
        };
        let sends = self
            .commands
            .iter()
            .skip(1)
            .any(|command| command.words.iter().any(may_send) || !command.redirects.is_empty());
        let stop = |(index, command)| {
            flows.begin(command);
            let redirects = self.redirects(command, &flows);
            let own = Call::new(index, command).and_then(|call| self.stop(call, &mut flows));
            if index + 1 < self.commands.len() && sends {
                flows.end(command);
            }
            gravest(own.into_iter().chain(redirects))
        };
        self.commands.iter().enumerate().map(stop).collect()
    }

    fn stop(&self, call: Call, flows: &mut Flows) -> Option<Finding> {
        let command = call.command;
        let written = leading(&self.settings.refuse, command.words.iter().map(|word| word.text.as_str()));
        if let Some(entry) =
            written.or_else(|| leading(&self.settings.refuse, command.plain.iter().map(String::as_str)))
        {
            return Some(
                Level::Refuse.because(format!("The owner's settings refuse `{entry}`. Leave it to the user.")),
            );
        }
        if let (Some(Input::Pipe(_)), Some(caller)) = (&command.input, command.wrapper)
            && self.commands[caller as usize].plain == command.plain
        {
            return Some(Level::Refuse.because("It starts copies of itself without end."));
        }
        let found = self.harm(call, flows);
        let rules = effects(call.name);
        let known = rules.iter().any(|rule| rule.effect != Effect::Check)
            || tables::reads(call.name).iter().any(|read| !fits("*version*,-v,*list", read.pattern));
        let may_launch = !known || rules.iter().any(|rule| rule.effect == Effect::Launch);
        let guessed =
            (found.is_none() && may_launch && !self.wraps(call.index)).then(|| self.guess(call, flows)).flatten();
        let runs_tasks = may_launch || listed("make,just", call.name);
        let aimed = (runs_tasks && !self.wraps(call.index)).then(|| self.aims_at_production(call)).flatten();
        gravest(found.into_iter().chain(guessed).chain(aimed).chain(flows.runs_fetched(call)))
    }

    fn harm(&self, call: Call, flows: &mut Flows) -> Option<Finding> {
        if shows_help(call) || self.resets_test_database(call) {
            return None;
        }
        let rules = effects(call.name).iter().filter(|rule| call.fits(rule.pattern).is_some());
        gravest(rules.filter_map(|rule| {
            match rule.effect {
                Effect::Refuse => Some(Level::Refuse.because(rule.note)),
                Effect::Ask => Some(Level::Ask.because(rule.note)),
                Effect::GitPush => self.git_push(call),
                Effect::GitDiscard => self.git_discard(call, rule.note),
                Effect::Sql => self.database(call),
                Effect::Interpret => gravest(
                    [self.interpret(call, flows), self.database_in_code(call), self.inline_code(call)]
                        .into_iter()
                        .flatten(),
                ),
                Effect::Download | Effect::Decode | Effect::Reveal => {
                    flows.note(self, call, rule.effect);
                    None
                }
                Effect::Send | Effect::Upload => flows.send(call, rule),
                Effect::Request => flows::request(call),
                Effect::Launch | Effect::Check | Effect::Text => None,
                _ => self.change(call, rule),
            }
        }))
    }

    /// Tries the arguments of a program that may be a wrapper as a command, and a program that is not known until it
    /// runs as the usual suspects. Being a guess, it asks at most.
    fn guess(&self, call: Call, flows: &mut Flows) -> Option<Finding> {
        let program = &call.command.words[0];
        let hidden = program.parts.iter().any(|part| !matches!(part, Part::Text(_) | Part::Folder(_)));
        let suspects =
            ["rm", "git"].into_iter().filter(|name| hidden && (*name != "rm" || call.fits("-r,-R").is_some()));
        let mut guesses: Vec<_> = suspects.map(|name| Call { name, ..call }).collect();
        for (at, word) in call.words.iter().enumerate().take(MAX_GUESSES) {
            let (name, words) = (word.text.rsplit('/').next().unwrap_or_default(), &call.words[at + 1..]);
            let is_file = name.contains('.') && !listed("manage.py", name) && !name.starts_with("mkfs.");
            if is_file || effects(name).is_empty() || words.is_empty() && !listed("sh,bash,zsh,env,printenv", name) {
                continue;
            }
            // Options may stand before a subcommand, and it is not known which of them take a value.
            let options =
                if words.first().is_some_and(|word| word.text.starts_with('-')) { words.len().min(8) } else { 1 };
            guesses.extend((0..options).map(|skipped| Call {
                name,
                options: &words[..skipped],
                words: &words[skipped..],
                ..call
            }));
            if listed("echo,printf", name) {
                break;
            }
        }
        let most = if call.words.len() > 4 * MAX_GUESSES { 4 } else { MAX_GUESSES };
        let found = gravest(guesses.into_iter().take(most).filter_map(|guess| self.harm(guess, flows)))?;
        let launches = effects(call.name).iter().any(|rule| rule.effect == Effect::Launch);
        Some(if launches {
            found
        } else {
            Level::Ask.because(format!("It may run its arguments as a command. {}", found.reason))
        })
    }
}
