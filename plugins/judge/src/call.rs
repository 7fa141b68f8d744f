//! A program with its arguments, and the patterns of the tables.

use barbless_sdk::path;
use barbless_sdk::shell::{Command, Word};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub index: usize,
    pub command: &'a Command,
    pub name: &'a str,
    /// The options before a subcommand.
    pub options: &'a [Word],
    /// The words from the subcommand on.
    pub words: &'a [Word],
}

/// Words sorted into flags and operands.
#[derive(Default)]
pub struct Arguments<'a> {
    pub flags: Vec<Flag<'a>>,
    pub operands: Vec<&'a Word>,
}

pub struct Flag<'a> {
    /// Without its dashes.
    pub name: &'a str,
    pub long: bool,
    /// The value's text, and the word that it is all or the end of.
    pub value: Option<(&'a str, &'a Word)>,
}

pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|item| !item.is_empty())
}

pub fn listed(list: &str, word: &str) -> bool {
    items(list).any(|item| item == word)
}

/// Whether `word` matches one of a list of patterns, in any letter case.
pub fn fits(list: &str, word: &str) -> bool {
    let lower = || word.to_ascii_lowercase();
    items(list)
        .any(|item| if item.contains('*') { path::matches(item, &lower()) } else { item.eq_ignore_ascii_case(word) })
}

impl Flag<'_> {
    pub fn is(&self, list: &str) -> bool {
        items(list).any(|item| item.strip_prefix(if self.long { "--" } else { "-" }) == Some(self.name))
    }

    /// Like `is`, but a long flag may be cut short, as most programs allow.
    pub fn may_be(&self, list: &str) -> bool {
        let shortens = |item: &str| item.strip_prefix("--").is_some_and(|item| item.starts_with(self.name));
        self.is(list) || self.long && items(list).any(shortens)
    }
}

impl<'a> Arguments<'a> {
    /// Sorts `words`. The flags in `valued` take a value. With `wrapper`, the first operand ends the flags.
    pub fn new(words: &'a [Word], valued: &[&str], wrapper: bool) -> Self {
        let (mut sorted, mut words) = (Self::default(), words.iter());
        let takes_value = |flag: &Flag| valued.iter().any(|list| flag.is(list));
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if text == "--" {
                break;
            } else if let Some(long) = text.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some((value, word))));
                sorted.flags.push(Flag { name, long: true, value });
            } else if text.len() > 1 && text.starts_with('-') {
                for (at, letter) in text.char_indices().skip(1) {
                    let (name, rest) = text[at..].split_at(letter.len_utf8());
                    let mut flag = Flag { name, long: false, value: None };
                    let ends = takes_value(&flag);
                    flag.value = (ends && !rest.is_empty()).then_some((rest, word));
                    sorted.flags.push(flag);
                    if ends {
                        break;
                    }
                }
            } else {
                sorted.operands.push(word);
                if wrapper {
                    break;
                }
                continue;
            }
            if let Some(flag) = sorted.flags.last_mut().filter(|flag| flag.value.is_none() && takes_value(flag)) {
                flag.value = words.next().map(|word| (word.text.as_str(), word));
            }
        }
        sorted.operands.extend(words);
        sorted
    }

    pub fn has(&self, list: &str) -> bool {
        self.flags.iter().any(|flag| flag.may_be(list))
    }

    pub fn values(&self, list: &str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |flag| flag.may_be(list)).filter_map(|flag| Some(flag.value?.0))
    }
}

impl<'a> Call<'a> {
    pub fn new(index: usize, command: &'a Command) -> Option<Self> {
        let (name, arguments) = (command.plain.first()?, &command.words[1..]);
        // `docker compose` has options of its own in the middle, which stay among the words.
        let composes = command.plain.get(1).is_some_and(|word| word == "compose");
        let compose = arguments.iter().position(|word| word.text == "compose").filter(|_| composes);
        let (options, words) = arguments.split_at(compose.unwrap_or(command.words.len() - command.plain.len()));
        Some(Self { index, command, name, options, words })
    }

    pub fn arguments(&self, valued: &str) -> Arguments<'a> {
        Arguments::new(self.words, &[valued], false)
    }

    /// If the call fits a pattern of the tables, how many operands the pattern's subcommands took.
    pub fn fits(&self, pattern: &str) -> Option<usize> {
        let texts = || self.words.iter().map(|word| word.text.as_str());
        // Between the words of `docker compose` and its subcommand there may be options, which `plain` has dropped.
        let plain = &self.command.plain;
        let composes = plain.get(1).is_some_and(|word| word == "compose") && plain[0] == self.name;
        let (plain, own) = (plain[1..].iter().map(String::as_str).filter(|_| composes), texts().filter(|_| !composes));
        let mut operands = plain.chain(own).filter(|text| !text.starts_with('-'));
        let mut taken = 0;
        for condition in pattern.split(' ').filter(|condition| !condition.is_empty()) {
            let holds = match condition.split_at(1) {
                ("!", list) => !items(list).any(|item| {
                    self.has(item, false)
                        || texts()
                            .any(|text| text == item && item == "--" || !item.starts_with('-') && fits(item, text))
                }),
                ("~", list) => texts().any(|text| fits(list, text)),
                ("-", _) => items(condition).any(|flag| self.has(flag, true)),
                _ => {
                    taken += 1;
                    operands.next().is_some_and(|operand| fits(condition, operand))
                }
            };
            if !holds {
                return None;
            }
        }
        Some(taken)
    }

    /// Whether a flag is there, alone or in a cluster. If `loosely`, also cut short or with a value that turns it off.
    fn has(&self, flag: &str, loosely: bool) -> bool {
        let mut texts = self.words.iter().map(|word| word.text.as_str()).take_while(|text| *text != "--");
        flag.starts_with('-')
            && texts.any(|text| {
                let (name, value) = text.split_once('=').unwrap_or((text, ""));
                if text == flag || name == flag {
                    loosely || !listed("none,false", value)
                } else if let Some(long) = name.strip_prefix("--") {
                    loosely && long.len() > 1 && flag.starts_with(name) && !flag.contains('=')
                } else {
                    let cluster = text
                        .strip_prefix('-')
                        .unwrap_or_default()
                        .split(|letter: char| !letter.is_ascii_alphabetic())
                        .next();
                    // A long cluster is a flag with its value, as in `-bfeature`.
                    let letters = cluster
                        .map(|letters| if letters.len() > 5 { &letters[..1 + usize::from(loosely)] } else { letters });
                    flag.len() == 2 && letters.is_some_and(|letters| letters.contains(&flag[1..]))
                }
            })
    }
}
