//! The statements that a database shell is given.

use barbless_sdk::shell::Input;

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
            feeders.extend(stage.filter(|command| command.plain.first().is_some_and(prints)));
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
            text if text.starts_with('-') && !text.starts_with("--") => text.get(2..).unwrap_or_default(),
            text => text,
        })
    }

    pub(super) fn database(&self, call: Call<'a>) -> Option<Finding> {
        if call.words.iter().any(|word| word.text == ":memory:") {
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
        gravest(self.texts(call).filter_map(|text| gravest(sql(text).into_iter().chain(methods(text)))))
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

fn sql(text: &str) -> Option<Finding> {
    let words = words(text);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    gravest(words.split(|word| listed(";,begin,go", word)).filter_map(|statement| {
        let condition = statement.iter().position(|word| *word == "where").map(|at| &statement[at + 1..]);
        let every_row = matches!(condition, None | Some(["1"] | ["1", "1"] | ["true"]));
        match statement {
            ["drop", "database" | "schema" | "table" | "keyspace" | "owned" | "tablespace" | "measurement", ..]
            | ["truncate", _, ..]
            | ["flushall" | "flushdb", ..] => Some(Level::Refuse.because(DROPS)),
            ["delete", _, ..] if every_row => Some(Level::Refuse.because(DROPS)),
            ["update", ..] if every_row && statement.contains(&"set") => {
                Some(Level::Ask.because("It changes every row of a table."))
            }
            ["drop", "user" | "role" | "extension" | "type", ..] => {
                Some(Level::Ask.because("It drops a part of a database."))
            }
            ["alter", "table", ..]
                if statement
                    .windows(2)
                    .any(|pair| pair[0] == "drop" && !listed("constraint,default,not,index,foreign", pair[1])) =>
            {
                Some(Level::Ask.because("It drops a column with its data."))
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
        ".delete_all",
        ".destroy_all",
        ".all().delete()",
    ];
    calls.iter().any(|call| code.contains(call)).then(|| Level::Refuse.because(DROPS))
}
