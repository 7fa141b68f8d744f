//! Hashes under which lines that differ only in their numbers and ids are the same.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

pub fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub fn exact(text: &[u8]) -> u64 {
    FxBuildHasher.hash_one(text)
}

pub fn tokens(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty())
}

const LETTER: u8 = 1;
const DIGIT: u8 = 2;
const SPACE: u8 = 4;
static CLASS: [u8; 256] = {
    let mut class = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        class[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => LETTER,
            b'0'..=b'9' => DIGIT,
            b' ' | b'\t' => SPACE,
            _ => 0,
        };
        byte += 1;
    }
    class
};

/// Views of a line in which a word that holds a digit is any such word, and spacing and the length of a row of
/// dots do not count.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub whole: u64,
    /// The first few tokens.
    pub start: [u64; 4],
    pub last: u64,
    /// The punctuation alone.
    pub marks: u64,
}

impl Shape {
    pub fn of(text: &[u8]) -> Self {
        let mut shape = Self::default();
        let (mut token, mut previous, mut at) = (0, b' ', 0);
        while let Some(&byte) = text.get(at) {
            let mut class = CLASS[usize::from(byte)];
            at += 1;
            if class & (LETTER | DIGIT) != 0 {
                let mut word = u64::from(byte);
                while let Some(&next) = text.get(at)
                    && CLASS[usize::from(next)] & (LETTER | DIGIT) != 0
                {
                    class |= CLASS[usize::from(next)];
                    word = word.rotate_left(7) ^ u64::from(next);
                    at += 1;
                }
                token = mix(token, if class & DIGIT == 0 { word } else { 0 });
            } else if class == SPACE {
                shape.add(std::mem::take(&mut token));
            } else if byte != previous {
                token = mix(token, byte.into());
                if byte != b'_' {
                    shape.marks = mix(shape.marks, byte.into());
                }
            }
            previous = byte;
        }
        shape.add(token);
        shape
    }

    fn add(&mut self, token: u64) {
        if token != 0 {
            if let Some(free) = self.start.iter_mut().find(|slot| **slot == 0) {
                *free = token;
            }
            self.last = token;
            self.whole = mix(self.whole, token);
        }
    }
}

/// Whether a token is a time, a duration or a share: something that differs from run to run and means nothing.
pub fn is_measure(token: &[u8]) -> bool {
    let token = trim_marks(token);
    let digits = token.iter().take_while(|byte| byte.is_ascii_digit() || b".:,-".contains(byte)).count();
    let (number, unit) = token.split_at(digits);
    match unit {
        b"" => token.is_empty() || number.contains(&b'.') || number.contains(&b':') || number.contains(&b'-'),
        b"s" | b"ms" | b"us" | b"ns" | b"sec" | b"secs" | b"seconds" | b"%" => true,
        _ => digits == 10 && unit[0] == b'T',
    }
}

/// A token without the brackets and stops around it.
pub fn trim_marks(mut token: &[u8]) -> &[u8] {
    while let [b'(' | b'[' | b'<' | b'"' | b'\'' | b'*' | b'.', rest @ ..] = token {
        token = rest;
    }
    while let [rest @ .., b')' | b']' | b'>' | b'"' | b'\'' | b'*' | b'.' | b',' | b';' | b':' | b'!'] = token {
        token = rest;
    }
    token
}
