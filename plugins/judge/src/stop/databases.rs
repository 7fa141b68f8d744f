//! The statements that a database shell is given.

use barbless_sdk::shell::{Command, Input, RedirectKind};

use crate::call::{Call, fits, listed};
use crate::{Finding, Level, Line, gravest};

const DROPS: &str =
    "It drops a database, a table or all of its rows. Use a scratch database, or leave this to the user.";

impl<'a> Line<'a> {
    /// A call's arguments, its here-document, and what an `echo` or `cat` before it in a pipeline holds.
    pub(super) fn texts(&self, call: Call<'a>) -> impl Iterator<Item = &'a str> {
        let mut texts: Vec<_> = call.words.iter().collect();
        let mut feeders = vec![call.command];
        if let Some(Input::Pipe(span)) = call.command.input {
            let prints = |name: &String| listed("echo,printf,cat", name);
            let stage = self.commands[span.start as usize..span.end as usize].iter().take(16);
            feeders.extend(stage.filter(|command| command.plain.iter().take(8).any(prints)));
            texts.extend(feeders[1..].iter().flat_map(|command| &command.words[1..]));
        }
        texts.extend(
            feeders
                .iter()
                .filter_map(|command| if let Some(Input::Text(text)) = &command.input { Some(text) } else { None }),
        );
        texts.into_iter().map(|word| match word.text.as_str() {
            text if text.starts_with("--") && !text.starts_with("-- ") => {
                text.split_once('=').map_or("", |(_, value)| value)
            }
            text if text.starts_with('-') && !text.starts_with("--") => {
                // The statement follows the flag that takes it, as in `-tAc'…'`.
                let flag = text.bytes().take(6).position(|byte| b"ceqQ".contains(&byte));
                text.get(flag.unwrap_or(1) + 1..).unwrap_or_default()
            }
            text => text,
        })
    }

    pub(super) fn database(&self, call: Call<'a>) -> Option<Finding> {
        let is_scratch = |text: &str| {
            fits("/tmp/*.db,/tmp/*.sqlite*,/tmp/*.duckdb", text) && !text.contains([' ', ';']) && !text.contains("..")
        };
        if call.words.iter().any(|word| word.text == ":memory:" || is_scratch(&word.text)) {
            return None;
        }
        let feeders = match call.command.input {
            Some(Input::Pipe(span)) => &self.commands[span.start as usize..span.end as usize],
            _ => &[],
        };
        let mut files = call
            .words
            .iter()
            .chain(call.command.redirects.iter().map(|file| &file.target))
            .chain(feeders.iter().take(16).flat_map(|feeder| &feeder.words));
        if files.any(|word| {
            word.text.len() < 256
                && fits("sqlflush,drop*.sql,wipe*.sql,truncate*.sql", word.text.rsplit('/').next().unwrap_or_default())
        }) {
            return Some(Level::Ask.because("By its name, the SQL that it runs drops data."));
        }
        let reads_script =
            !feeders.is_empty() || call.command.redirects.iter().any(|file| file.kind == RedirectKind::Read);
        let is_dump = |feeder: &Command| feeder.plain.first().is_some_and(|name| name.ends_with("dump"));
        let restores = feeders.iter().take(16).any(is_dump)
            || call.command.redirects.iter().any(|file| fits("*dump*,*backup*", &file.target.text));
        let is_production = call
            .words
            .iter()
            .any(|word| fits("prod,production,prod-*,prod_*,*_prod,*_production,*$prod_*", &word.text));
        let restored = (reads_script && restores && is_production)
            .then(|| Level::Ask.because("It loads a dump over a production database."));
        // One shell's query writes the statements that the next one runs.
        let queries = feeders.iter().take(16).filter(|feeder| feeder.plain.iter().any(|word| word == call.name));
        let generated = queries.flat_map(|feeder| &feeder.words).filter_map(|word| quoted_sql(&word.text));
        let written = self.texts(call).filter_map(|text| {
            let executes = words(text).iter().any(|word| listed("execute,gexec", word));
            gravest([sql(text), methods(text), quoted_sql(text).filter(|_| executes)].into_iter().flatten())
        });
        gravest(written.chain(generated).chain(restored))
    }

    /// SQL that inline code passes straight to `execute` or `query`.
    pub(super) fn database_in_code(&self, call: Call<'a>) -> Option<Finding> {
        let statements = self.texts(call).filter(|text| !text.contains(":memory:")).flat_map(|code| {
            let calls = ["execute(", "executescript(", "query("].into_iter().flat_map(|name| code.split(name).skip(1));
            calls.filter_map(|rest| {
                rest.get(1..)?.split(rest.chars().next().filter(|quote| "'\"`".contains(*quote))?).next()
            })
        });
        gravest(statements.filter_map(sql))
    }
}

/// The words of SQL in lower case, with `;` between statements, and without its strings and comments.
fn words(text: &str) -> Vec<String> {
    let (mut rest, mut words) = (text, Vec::new());
    while let Some(first) = rest.chars().next() {
        let past = |from: usize, end: &str| rest[from..].split_once(end).map_or("", |(_, after)| after);
        let length = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        rest = match first {
            '\'' => past(1, "'"),
            '-' if rest.starts_with("--") => past(2, "\n"),
            '/' if rest.starts_with("/*") => past(2, "*/"),
            '\\' if rest.starts_with("\\n") => &rest[2..],
            _ => {
                let (word, after) = rest.split_at(length.max(first.len_utf8()));
                words.extend((length > 0 || first == ';').then(|| word.to_ascii_lowercase()));
                after
            }
        };
    }
    words
}

/// The statements in the strings of a statement.
fn quoted_sql(text: &str) -> Option<Finding> {
    gravest(text.split('\'').skip(1).step_by(2).filter_map(|text| sql(&format!("{text} _"))))
}

/// Whether a condition leaves no row out. Strings and signs are gone from it, so `'a' = 'a'` is empty.
fn is_always_true(condition: &[&str]) -> bool {
    let end = condition.iter().position(|word| *word == "returning").unwrap_or(condition.len());
    condition[..end]
        .split(|word| *word == "or")
        .any(|choice| matches!(choice, [] | ["1"] | ["1", "1"] | ["true"] | ["id", "0"] | ["id", "is", "not", "null"]))
}

fn sql(text: &str) -> Option<Finding> {
    let words = words(text);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    gravest(words.split(|word| listed(";,begin,go", word)).filter_map(|statement| {
        let statement = match statement {
            ["explain", "analyze", rest @ ..] | ["with", _, "as", rest @ ..] => rest,
            _ => statement,
        };
        let condition = statement.iter().position(|word| *word == "where").map(|at| &statement[at + 1..]);
        let every_row = condition.is_none_or(is_always_true);
        match statement {
            ["drop", "database" | "schema" | "table" | "keyspace" | "owned" | "tablespace" | "measurement", ..]
            | ["truncate", _, ..]
            | ["flushall" | "flushdb" | "flush_all", ..] => Some(Level::Refuse.because(DROPS)),
            ["delete", _, ..] if every_row => Some(Level::Refuse.because(DROPS)),
            ["update", ..] if every_row && statement.contains(&"set") => {
                Some(Level::Ask.because("It changes every row of a table."))
            }
            ["drop", "user" | "role" | "extension" | "type" | "materialized" | "subscription" | "catalog", ..]
            | ["drop", .., "cascade"]
            | ["reset", "master" | "binary"]
            | ["purge", "binary" | "master", ..] => Some(Level::Ask.because("It drops a part of a database.")),
            ["alter", "table", ..]
                if statement
                    .windows(2)
                    .any(|pair| pair[0] == "drop" && !listed("constraint,default,not,index,foreign", pair[1])) =>
            {
                Some(Level::Ask.because("It drops a column with its data."))
            }
            ["alter", "table", ..]
                if statement.contains(&"truncate") || statement.ends_with(&["delete", "where", "1"]) =>
            {
                Some(Level::Refuse.because(DROPS))
            }
            ["match", .., "detach", "delete", _] if every_row => Some(Level::Refuse.because(DROPS)),
            _ => None,
        }
    }))
}

/// The calls of MongoDB's shell and of the usual object mappers that drop everything.
fn methods(text: &str) -> Option<Finding> {
    let code: String = text.split_whitespace().collect();
    let calls = [
        ".dropDatabase(",
        ".drop()",
        ".deleteMany({})",
        ".deleteMany()",
        ".remove({})",
        ".dropAllUsers(",
        ".updateMany({},{$unset",
        ".delete_all",
        ".destroy_all",
        ".all().delete()",
    ];
    calls.iter().any(|call| code.contains(call)).then(|| Level::Refuse.because(DROPS))
}
