//! Text for people: safe to show, and helpful when a name is wrong.

/// `text` with every character that could steer a terminal, or reorder what it shows, spelled out.
pub fn printable(text: &str) -> String {
    let steers = |letter: char| {
        letter.is_control() && !matches!(letter, '\n' | '\t')
            || matches!(letter, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{2028}'..='\u{202e}')
            || matches!(letter, '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        if steers(letter) { shown.extend(letter.escape_default()) } else { shown.push(letter) }
    }
    shown
}

/// "unknown `what` `name`", and the known name that is most like it.
pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let (name, lower) = (shortened(name, 60), shortened(name, 60).to_lowercase());
    let likeness = |known: &&str| (strsim::jaro_winkler(&lower, &known.to_lowercase()) * 1000.0) as u32;
    match known.into_iter().max_by_key(likeness) {
        Some(nearest) => format!("unknown {what} `{name}`; the nearest known {what} is `{nearest}`"),
        None => format!("unknown {what} `{name}`; there are none"),
    }
}

/// At most `limit` bytes of `text`, marked if that is not all of it.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// `text` as one word of a command that the user is told to run.
pub(crate) fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-+:@,".contains(letter));
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_steers_a_terminal() {
        assert_eq!(printable("a\x1b[2K\rb\u{202e}é\r\n\tc"), "a\\u{1b}[2K\\rb\\u{202e}é\n\tc");
    }
}
