//! Changes a shell line before it runs.

use barbless_sdk::{Action, Event, Result, Verdict, replace_placeholders};
use regex_lite::{Captures, Regex, RegexBuilder};

const MAX_REGEX_BYTES: usize = 1 << 20;

struct Rewrite;

#[derive(serde::Deserialize)]
struct Settings {
    find: String,
    replace: String,
}

impl Action for Rewrite {
    type Settings = Settings;

    fn check(settings: Settings) -> Result<()> {
        settings.compile().map(drop)
    }

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let (find, replace) = settings.compile()?;
        let Some(command) = event.command().filter(|command| find.is_match(command)) else {
            return Ok(Verdict::pass());
        };
        let (replace, masks) = (fill(event, &replace)?, Regex::new(r"__masked_[a-z_]+?_\d+__")?);
        let masks: Vec<_> = masks.find_iter(command).map(|mask| mask.range()).collect();
        let cuts_a_mask =
            |at: usize| masks.get(masks.partition_point(|mask| mask.end <= at)).is_some_and(|mask| mask.start < at);
        Ok(Verdict::rewrite(find.replace_all(command, |found: &Captures| {
            // A mask's name is not part of the command.
            if found.get(0).is_some_and(|whole| cuts_a_mask(whole.start()) || cuts_a_mask(whole.end())) {
                return found[0].to_owned();
            }
            let mut replaced = String::new();
            found.expand(&replace, &mut replaced);
            replaced
        })))
    }
}

impl Settings {
    /// The regex, and `replace` with only real groups left as references. The library would read `$1x` as the group
    /// `1x` and put nothing for it or for `$HOME`, which turns `rm -r $HOME/x` into another command altogether.
    fn compile(&self) -> Result<(Regex, String)> {
        let find = RegexBuilder::new(&self.find).size_limit(MAX_REGEX_BYTES).build();
        let find = find.map_err(|error| format!("`find` is not a valid regex: {error}"))?;
        let mut missing = None;
        let reference = Regex::new(r"\$(?:\$|(\d+)|\{(\w+)\}|(\w+))?")?;
        let replace = reference.replace_all(&self.replace, |found: &Captures| {
            let Some(name) = found.iter().skip(1).flatten().next().map(|name| name.as_str()) else {
                return "$$".to_owned();
            };
            match name.parse::<usize>() {
                Ok(number) if number >= find.captures_len() => missing = Some(number),
                Err(_) if !find.capture_names().any(|group| group == Some(name)) => return format!("${}", &found[0]),
                _ => {}
            }
            format!("${{{name}}}")
        });
        match missing {
            Some(number) => Err(format!("`replace` uses ${number}, but `find` has no group {number}").into()),
            None => Ok((find, replace.into_owned())),
        }
    }
}

/// Fills in placeholders. The line's quoting is unknown here, so only values that mean the same in any are taken.
fn fill(event: &Event, replace: &str) -> Result<String> {
    let mut unsafe_name = None;
    let filled = replace_placeholders(replace, |name, at| {
        let value = event.placeholder(name).filter(|_| !replace[..at].ends_with('$'))?;
        if !value.chars().all(|letter| letter.is_alphanumeric() || "_-./@+,:".contains(letter)) {
            unsafe_name = Some(name.to_owned());
        }
        Some(value)
    });
    match unsafe_name {
        Some(name) => Err(format!("{{{name}}} holds shell syntax, so it cannot go into a command").into()),
        None => Ok(filled),
    }
}

barbless_sdk::export!(Rewrite);

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(event: &Event, find: &str, replace: &str) -> Result<Option<String>> {
        Ok(Rewrite::handle(event, Settings { find: find.into(), replace: replace.into() })?.command)
    }

    #[test]
    fn groups_are_filled_and_shell_variables_are_kept() {
        for (find, replace, expected) in [
            (r"\bnpm (\w+)", "pnpm $1", "pnpm ci && pnpm test"),
            (r"^npm (\w+)", "x $1_y", "x ci_y && npm test"),
            (r"^npm (?<verb>\w+)", "$verb ${verb}", "ci ci && npm test"),
            ("^npm", "$HOME/n ${PWD} $(pwd) $$1", "$HOME/n ${PWD} $(pwd) $1 ci && npm test"),
            ("^npm", "on {branch}", "on main ci && npm test"),
        ] {
            let command = rewrite(&Event::sample_shell("npm ci && npm test"), find, replace).unwrap();
            assert_eq!(command.as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_line_that_does_not_match_is_left() {
        assert_eq!(rewrite(&Event::sample_shell("ls"), "npm", "pnpm").unwrap(), None);
    }

    #[test]
    fn a_match_within_a_mask_is_left() {
        let event = Event::sample_shell("T=__masked_github_token_1__ gh github.com");
        assert_eq!(rewrite(&event, "github", "x").unwrap().unwrap(), "T=__masked_github_token_1__ gh x.com");
    }

    #[test]
    fn a_missing_group_is_an_error() {
        let error = Rewrite::check(Settings { find: "(a)".into(), replace: "$2".into() }).unwrap_err();
        assert!(error.to_string().contains("no group 2"));
    }

    #[test]
    fn a_value_never_becomes_syntax() {
        let mut event = Event::sample_shell("git push");
        event.project.branch = Some("x;id".into());
        assert!(rewrite(&event, "push", "push origin {branch}").is_err());
    }
}
