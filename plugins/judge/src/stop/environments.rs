//! What a command says of the environment that it is aimed at: production, or the tests' own.

use barbless_sdk::shell::Command;

use crate::call::{Call, fits, listed};
use crate::{Finding, Level, Line, short};

const DESTROYS: &str = "destroy,drop,wipe,nuke,teardown,truncate,reset,delete,terminate,flush";

impl Line<'_> {
    /// The variables set in front of a command and of its wrappers.
    fn variables<'c>(&'c self, command: &'c Command) -> impl Iterator<Item = (&'c str, &'c str)> {
        let chain = std::iter::successors(Some(command), |inner| Some(&self.commands[inner.wrapper? as usize]));
        chain.flat_map(|command| command.assignments.iter().take(16)).map(|(name, value)| (&**name, &*value.text))
    }

    /// Whether a framework's task works on the database that its tests make anew.
    pub(super) fn resets_test_database(&self, call: Call) -> bool {
        if !listed("rails,rake,mix", call.name) || call.command.remote {
            return false;
        }
        let given = call.words.iter().filter_map(|word| word.text.split_once('='));
        let variables: Vec<_> = self.variables(call.command).chain(given).collect();
        let mut environments = variables.iter().filter(|(name, _)| listed("RAILS_ENV,MIX_ENV", name)).peekable();
        environments.peek().is_some()
            && environments.all(|(_, value)| *value == "test")
            && !variables.iter().any(|(name, _)| fits("*_url,disable_*", name))
            && !call.words.iter().any(|word| word.text.ends_with(":all") || fits("runner,dbshell", &word.text))
    }

    /// A script or task that nobody has looked inside, whose words name both production and a deed that destroys.
    pub(super) fn aims_at_production(&self, call: Call) -> Option<Finding> {
        // The names of files say nothing, but for that of the script itself.
        let runs_script = fits("*sh,python*,node,tsx,ts-node,bun,ruby,php", call.name);
        let words = call.words.iter().take(32).map(|word| word.text.as_str()).enumerate();
        let words =
            words.filter(|(at, text)| *at == 0 && runs_script || !text.contains(['.', '/'])).map(|(_, text)| text);
        let own = std::iter::once(call.name).chain(words);
        let pieces: Vec<_> = own
            .filter(|text| text.len() < 256 && !text.contains(' '))
            .flat_map(|text| text.split(|letter: char| !letter.is_ascii_alphabetic()))
            .collect();
        let deed = pieces.iter().find(|piece| fits(DESTROYS, piece))?;
        let mut places = pieces.iter().copied().chain(self.variables(call.command).map(|(_, value)| value));
        let builds = pieces.iter().any(|piece| fits("test,tests,spec,build,install,add,dry,help,console", piece));
        (!builds && places.any(|place| fits("prod,production", place)))
            .then(|| Level::Ask.because(format!("By its words, it does a `{}` in production.", short(deed))))
    }
}
