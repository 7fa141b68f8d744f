//! Finds lines that are unlike their neighbours, which is how a failure in an unknown form shows.
//!
//! Lines fall into families by a token that many share. A line with no family is strange. So is one that differs
//! from its family at a position where the family hardly ever differs.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::kind::Kind;
use crate::log::Log;
use crate::place;
use crate::plan::{Plan, Rank};
use crate::shape::{Shape, exact, is_measure, mix, tokens};
use crate::warnings::is_underlined;

/// The fewest lines that make a family.
const FAMILY: usize = 8;
/// More mildly odd lines than this are a trait of the log.
const COMMON: usize = 15;
/// A line longer than this is odd by its length alone, as a link command is.
const WIDE: usize = 1000;
/// How many tokens from each end of a line are compared.
const FROM_START: usize = 8;
const FROM_END: usize = 3;
/// Views: the whole line, its kind, its length, then each compared token's shape, then each one's exact text.
const SHAPES: usize = 3;
const TEXTS: usize = SHAPES + FROM_START + FROM_END;
const VIEWS: usize = TEXTS + FROM_START + FROM_END;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Standing {
    Usual,
    /// One of a small minority.
    Uncommon,
    Strange,
}

struct Member {
    index: usize,
    family: u64,
    standing: Standing,
}

pub fn rank(log: &Log, plan: &mut Plan) {
    let open = |index: &usize| {
        let telling = !matches!(log.kind(*index), Kind::Blank | Kind::Advice | Kind::Source | Kind::Note);
        telling
            && plan.ranks[*index] >= Rank::Context(0)
            && (plan.ranks[*index] == Rank::Unranked || is_loose(log, *index))
    };
    let mut members = families(log, (0..log.lines.len()).filter(open).collect());
    let mut by_family = FxHashMap::<u64, Vec<usize>>::default();
    members.iter().enumerate().for_each(|(at, member)| by_family.entry(member.family).or_default().push(at));
    for family in by_family.values() {
        judge(log, &mut members, family);
    }
    for member in &mut members {
        if log.lines[member.index].novel {
            member.standing = Standing::Strange;
        }
    }

    let mut seen = FxHashSet::default();
    let (mut start, mut mild) = (0, Vec::new());
    for run in members.chunk_by(|a, b| (a.standing == Standing::Usual) == (b.standing == Standing::Usual)) {
        let (before, after) = (members[..start].last(), members.get(start + run.len()));
        start += run.len();
        if run[0].standing == Standing::Usual {
            continue;
        }
        // It breaks into the run's routine, unlike a banner or a closing report.
        let interrupts = before.zip(after).is_some_and(|(before, after)| {
            let resumes = members[start..].iter().take(6).any(|next| next.family == before.family);
            resumes || after.index - before.index <= 3
        });
        for (nth, member) in run.iter().enumerate().filter(|(_, member)| seen.insert(exact(log.body(member.index)))) {
            let (text, kind) = (log.body(member.index), log.kind(member.index));
            let troubled = matches!(kind, Kind::Doubt | Kind::Located) || kind != Kind::Pass && place::is_own(text);
            let depth = nth.min(200) as u8;
            let rank = match member.standing {
                Standing::Strange if interrupts && nth < 3 || log.lines[member.index].novel => Rank::Odd,
                Standing::Strange if interrupts && nth < 8 || troubled => Rank::Useful(depth.min(7)),
                Standing::Strange if run.len() <= 2 && plan.ranks[member.index] == Rank::Unranked => Rank::Useful(7),
                Standing::Strange if plan.unexplained || nth < 4 || nth + 2 >= run.len() => {
                    Rank::Context(depth.saturating_add(2))
                }
                _ if run.len() >= FAMILY => continue,
                _ if !plan.placed || troubled => Rank::Useful(9),
                _ => Rank::Context(10),
            };
            if member.family != 0 && rank < Rank::Context(0) || text.len() > WIDE && !troubled {
                mild.push((member.index, rank));
            } else {
                plan.raise(member.index, rank);
            }
        }
    }
    // Where many lines stray a little from their families, straying means little.
    let common = mild.len() > COMMON && plan.placed;
    for (index, rank) in mild {
        let faint = common && !(rank == Rank::Odd && log.kind(index) == Kind::Doubt) || log.body(index).len() > WIDE;
        plan.raise(index, if faint { rank.max(Rank::Context(5)) } else { rank });
    }
    // A failed command that seems all routine may be listing its complaints in a form of its own.
    if plan.unexplained {
        let complaints = members.iter().filter(|member| matches!(log.kind(member.index), Kind::Doubt | Kind::Frame));
        for member in complaints.filter(|member| seen.insert(exact(log.body(member.index)))) {
            plan.raise(member.index, Rank::Useful(10));
        }
    }
}

/// Whether a line that fell within a failure's or warning's reach may have nothing to do with it.
fn is_loose(log: &Log, index: usize) -> bool {
    matches!(log.kind(index), Kind::Plain | Kind::Doubt)
        && log.indent(index) == 0
        && !is_underlined(log, index)
        && !place::is_in(log.body(index))
        && log.lines.get(index + 1).is_none_or(|next| next.kind != Kind::Frame)
}

/// The tokens of a line that are not times or shares. A line without spaces may be a row of fields.
fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let row = !text.trim_ascii().contains(&b' ');
    tokens(text)
        .flat_map(move |token| token.split(move |byte| row && b",;|".contains(byte)))
        .filter(|token| !is_measure(token) && !token.ends_with(b"%]"))
        .filter(|token| !(token[0] == b'(' && token.len() > 1 && token[1..].iter().all(u8::is_ascii_digit)))
}

/// Puts each line in the family of its first token, last token or second token, or else of its punctuation: of
/// the first of those that enough lines share.
fn families(log: &Log, lines: Vec<usize>) -> Vec<Member> {
    let keys = |index: usize| {
        let shape = |token: Option<&[u8]>| token.map_or(index as u64, |token| Shape::of(token).whole);
        let (text, line) = (log.body(index), &log.lines[index]);
        let marks = mix(line.shape.marks, log.indent(index) as u64);
        [
            mix(1, line.shape.start[0]),
            mix(2, shape(words(text).next_back())),
            mix(3, shape(words(text).nth(1))),
            mix(4, marks),
        ]
    };
    let keys: Vec<[u64; 4]> = lines.iter().map(|index| keys(*index)).collect();
    let mut members: Vec<Member> =
        lines.iter().map(|&index| Member { index, family: 0, standing: Standing::Usual }).collect();
    for choice in 0..4 {
        let mut counts = FxHashMap::<u64, usize>::default();
        let homeless = members.iter().zip(&keys).filter(|(member, _)| member.family == 0);
        homeless.for_each(|(_, keys)| *counts.entry(keys[choice]).or_default() += 1);
        for (member, keys) in members.iter_mut().zip(&keys).filter(|(member, _)| member.family == 0) {
            if counts[&keys[choice]] >= FAMILY {
                member.family = keys[choice];
            }
        }
    }
    members
}

fn views(log: &Log, index: usize) -> [u64; VIEWS] {
    let text = log.body(index);
    let mut views = [0; VIEWS];
    views[1] = log.kind(index) as u64;
    let from_start = words(text).enumerate().inspect(|_| views[2] += 1).filter(|(at, _)| *at < FROM_START);
    let compared: Vec<_> = from_start.chain((FROM_START..).zip(words(text).rev().take(FROM_END))).collect();
    for (at, token) in compared {
        (views[SHAPES + at], views[TEXTS + at]) = (Shape::of(token).whole, exact(token));
    }
    views[0] = words(text).fold(0, |hash, token| mix(hash, Shape::of(token).whole));
    views
}

/// Sets the standing of each member of one family, given as offsets into `members`.
fn judge(log: &Log, members: &mut [Member], family: &[usize]) {
    if members[family[0]].family == 0 {
        let strangers =
            family.iter().filter(|at| !matches!(log.kind(members[**at].index), Kind::Pass | Kind::Progress));
        return strangers
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|at| members[at].standing = Standing::Strange);
    }
    let size = family.len();
    let minority = size * 8 <= members.len();
    let views: Vec<_> = family.iter().map(|at| views(log, members[*at].index)).collect();
    // A few lines that share a comment sign and little else are no routine.
    let motley = minority && size <= 40 && views.iter().map(|views| views[2]).collect::<FxHashSet<_>>().len() >= 4;
    let mut counts = FxHashMap::<u64, usize>::default();
    for view in 0..VIEWS {
        counts.clear();
        views.iter().for_each(|views| *counts.entry(views[view]).or_default() += 1);
        let lines_up_to = |most: usize| counts.values().filter(|count| **count <= most).sum::<usize>();
        let (strange, uncommon) = ((size / 20).clamp(1, 5), size / 8);
        // A number is telling only where it is nearly always the same one.
        let steady = view < TEXTS || counts.len() <= 4;
        let strange_is_rare = steady && lines_up_to(strange) <= (size / 25).max(1);
        let uncommon_is_rare = steady && lines_up_to(uncommon) <= size / 6;
        for (at, views) in family.iter().zip(&views) {
            let (count, member) = (counts[&views[view]], &mut members[*at]);
            let standing = match log.kind(member.index) {
                // A passing test's name is free text, so only a lone break from an otherwise fixed form counts.
                Kind::Pass | Kind::Progress if size >= 50 && count == 1 && counts.len() == 2 && view < TEXTS => {
                    Standing::Strange
                }
                Kind::Pass | Kind::Progress => Standing::Usual,
                _ if motley => Standing::Strange,
                _ if strange_is_rare && count <= strange => Standing::Strange,
                _ if uncommon_is_rare && count <= uncommon || minority => Standing::Uncommon,
                _ => Standing::Usual,
            };
            if standing > member.standing {
                member.standing = standing;
            }
        }
    }
}
