//! Whether a script for sed, awk or jq only reads its input. Where the dialects differ, the answer is no.

use crate::call::listed;

const MAX_AWK: usize = 4096;

pub fn sed_only_reads(script: &str) -> bool {
    sed(script.as_bytes()).is_some()
}

fn skip(text: &[u8], over: impl Fn(u8) -> bool) -> &[u8] {
    &text[text.iter().take_while(|&&byte| over(byte)).count()..]
}

fn sed(mut script: &[u8]) -> Option<()> {
    while let [command, rest @ ..] = script {
        script = match command {
            b'0'..=b'9'
            | b'$'
            | b','
            | b'~'
            | b'+'
            | b'!'
            | b'{'
            | b'}'
            | b';'
            | b' '
            | b'\t'
            | b'\n'
            | b'I'
            | b'M' => rest,
            b'p' | b'P' | b'd' | b'D' | b'q' | b'Q' | b'n' | b'N' | b'g' | b'G' | b'h' | b'H' | b'x' | b'l' | b'='
            | b'z' | b'F' => rest,
            b'/' => delimited(rest, b'/', true)?,
            b'\\' => delimited(rest.get(1..)?, rest[0], true)?,
            b's' | b'y' => {
                let (&delimiter, rest) = rest.split_first()?;
                let flags = delimited(delimited(rest, delimiter, *command == b's')?, delimiter, false)?;
                let rest = skip(flags, |byte| byte.is_ascii_digit() || b"gpiImM ".contains(&byte));
                rest.first().is_none_or(|byte| b";}\n".contains(byte)).then_some(rest)?
            }
            b':' | b'b' | b't' | b'T' => {
                skip(skip(rest, |byte| byte == b' '), |byte| byte.is_ascii_alphanumeric() || byte == b'_')
            }
            // Text up to the end of the line. If it went on from there, the next line would be misread.
            b'a' | b'i' | b'c' | b'#' => {
                let after = skip(rest, |byte| byte != b'\n');
                (!rest[..rest.len() - after.len()].ends_with(b"\\")).then_some(after)?
            }
            _ => return None,
        };
    }
    Some(())
}

/// What follows the next `delimiter` that is neither escaped nor, in a regex, inside brackets.
fn delimited(mut text: &[u8], delimiter: u8, regex: bool) -> Option<&[u8]> {
    if !delimiter.is_ascii_punctuation() || b"\\[]".contains(&delimiter) {
        return None;
    }
    loop {
        text = match text {
            [] | [b'\n', ..] => return None,
            [byte, rest @ ..] if *byte == delimiter => return Some(rest),
            [b'\\', _, rest @ ..] => rest,
            [b'[', rest @ ..] if regex => bracket(rest)?,
            [_, rest @ ..] => rest,
        };
    }
}

/// What follows the `]` of a bracket expression.
fn bracket(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_prefix(b"^").unwrap_or(text);
    let mut text = text.strip_prefix(b"]").unwrap_or(text);
    loop {
        text = match text {
            [] | [b'[', b'.' | b'=', ..] => return None,
            [b']', rest @ ..] => return Some(rest),
            [b'[', b':', rest @ ..] => skip(rest, |byte| byte.is_ascii_alphabetic()).strip_prefix(b":]")?,
            [_, rest @ ..] => rest,
        };
    }
}

pub fn awk_only_reads(program: &str) -> bool {
    let calls_system = program.split("system").skip(1).any(|after| after.trim_start().starts_with(['(', '\\']));
    let indirect = program.split('@').skip(1).any(|after| {
        let rest = after
            .trim_start()
            .trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "_:".contains(letter));
        rest.starts_with('(') || ["load", "include"].iter().any(|word| after.trim_start().starts_with(word))
    });
    program.len() <= MAX_AWK
        && !calls_system
        && !indirect
        && !program.contains("\\\n")
        && !["getline", "ENVIRON", "ARGV", "SYMTAB", "extension"].iter().any(|word| program.contains(word))
        && program.match_indices("print").all(|(at, _)| prints_to_output(&program.as_bytes()[at..]))
}

/// Whether the statement at the start of `text` has no redirection.
fn prints_to_output(statement: &[u8]) -> bool {
    let mut text = statement;
    // After a `/` that may start a regex, quotes and brackets can no longer be trusted.
    let (mut depth, mut sure, mut previous) = (0, true, b' ');
    loop {
        let current = text.first().copied().unwrap_or_default();
        text = match text {
            [] => return true,
            [b'|', b'|', rest @ ..] | [b'>', b'=', rest @ ..] => rest,
            [b'|', ..] => return false,
            [b'>', ..] if depth <= 0 || !sure => return false,
            [b';' | b'}', ..] if sure => return true,
            [b'\n', ..] if sure && depth == 0 && (previous.is_ascii_alphanumeric() || b"\")]".contains(&previous)) => {
                return true;
            }
            [b'"', rest @ ..] if sure => match delimited(rest, b'"', false) {
                Some(rest) => rest,
                None => {
                    sure = false;
                    rest
                }
            },
            [byte, rest @ ..] => {
                depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
                let before = statement[..statement.len() - text.len()].trim_ascii_end();
                let after_operand =
                    before.last().is_some_and(|last| last.is_ascii_alphanumeric() || b")]".contains(last));
                let divides =
                    after_operand && !["print", "printf", "in"].iter().any(|word| before.ends_with(word.as_bytes()));
                sure &= *byte != b'#' && (*byte != b'/' || divides);
                rest
            }
        };
        previous = current;
    }
}

/// Also for yq. A name after a dot is a field, and harmless.
pub fn jq_only_reads(filter: &str) -> bool {
    const FUNCTIONS: &str = "env,ENV,strenv,envsubst,load,strload,eval,system,modulemeta,get_search_list";
    let imports = ["import", "include"]
        .iter()
        .any(|word| filter.split(word).skip(1).any(|after| after.trim_start().starts_with(['"', '#'])));
    // A string is only text, unless an escape or a comment could hide where it ends.
    let step = if filter.contains(['\\', '#', '\'']) { 1 } else { 2 };
    let code = filter.split('"').step_by(step).collect::<Vec<_>>().join(" ");
    let mut previous = "";
    !imports
        && code.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').all(|piece| {
            let name = piece.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            let before = std::mem::replace(&mut previous, piece);
            before.ends_with('.') || !listed(FUNCTIONS, name) && !name.starts_with("load_")
        })
}
