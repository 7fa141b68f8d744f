//! Spends the budget on the lines that matter most, and writes them out with their gaps.

use std::fmt::Write;

use crate::kind::Kind;
use crate::log::Log;
use crate::plan::{Plan, Rank};

/// What a gap's marker and a count's marker are reckoned to take.
const GAP_BYTES: usize = 18;
const COUNT_BYTES: usize = 40;
/// Odd lines get this much even when the facts have used up the budget.
const ODD_BYTES: usize = 1000;
/// Context may use the whole budget for a log of this size, and its share of that for a smaller one.
const LARGE_LOG: u64 = 200_000;

/// The kept lines, and how many of the log's lines are not among them.
pub struct Cut {
    pub text: String,
    pub lines_cut: u64,
}

/// `total` is the log's size in lines and bytes. `reserved` bytes of the budget are for the last line.
pub fn render(log: &Log, plan: &Plan, total: (u64, u64), budget: usize, reserved: usize) -> Cut {
    let kept = choose(log, plan, total.1, budget, reserved);
    let mut cut = Cut { text: String::new(), lines_cut: 0 };
    let (mut last, mut count) = (0, 0);
    for index in (0..kept.len()).filter(|index| kept[*index]) {
        let number = log.lines[index].number;
        let gap = number.saturating_sub(last + 1);
        // Empty lines are shorter than their marker.
        let between = index.saturating_sub(gap as usize)..index;
        let empty = gap <= 2
            && between
                .clone()
                .all(|index| log.follows(index + 1) && log.text(index).len() < 8 && log.kind(index) == Kind::Blank);
        cut.mark(if empty { 0 } else { gap }, count);
        for index in between.filter(|_| empty).chain([index]) {
            cut.line(log.text(index));
        }
        (last, count) = (number, plan.counts.get(&index).copied().unwrap_or(0));
    }
    cut.mark(total.0.saturating_sub(last), count);
    cut
}

fn choose(log: &Log, plan: &Plan, bytes: u64, budget: usize, reserved: usize) -> Vec<bool> {
    let mut order: Vec<usize> = (0..plan.ranks.len()).filter(|index| plan.ranks[*index] < Rank::Spent).collect();
    order.sort_by_key(|index| plan.ranks[*index]);
    let share = if plan.unexplained { 2 * bytes } else { bytes }.clamp(LARGE_LOG / 6, LARGE_LOG);
    let allowance = (budget as u64).saturating_mul(share) / LARGE_LOG;

    let mut kept = vec![false; plan.ranks.len()];
    let (mut used, mut facts) = (reserved + GAP_BYTES, 0);
    for index in order {
        let joins = [
            index > 0 && kept[index - 1] && log.follows(index),
            kept.get(index + 1) == Some(&true) && log.follows(index + 1),
        ];
        let counted = plan.counts.get(&index).is_some_and(|count| *count > 1);
        let text = String::from_utf8_lossy(log.text(index)).len();
        let after = used + text + 1 + GAP_BYTES + usize::from(counted) * COUNT_BYTES;
        let after = after - joins.iter().filter(|joins| **joins).count() * GAP_BYTES;
        let fits = match plan.ranks[index] {
            Rank::Fact => {
                facts = after;
                true
            }
            Rank::Odd => after <= budget || facts > budget && after <= facts + ODD_BYTES,
            Rank::Useful(_) => after <= budget,
            _ => after as u64 <= allowance,
        };
        if fits {
            (kept[index], used) = (true, after);
        }
    }
    kept
}

impl Cut {
    fn line(&mut self, text: &[u8]) {
        for letter in String::from_utf8_lossy(text).chars() {
            match letter {
                '\x08' if !self.text.ends_with('\n') => drop(self.text.pop()),
                _ if letter.is_control() && letter != '\t' => {}
                _ => self.text.push(letter),
            }
        }
        self.text.push('\n');
    }

    /// Marks a gap of `lines`, after a line that stands for `count` like it.
    fn mark(&mut self, lines: u64, count: u64) {
        self.lines_cut += lines;
        let gap = (lines > 0).then(|| format!("{lines} line{} cut", if lines == 1 { "" } else { "s" }));
        let count = (count > 1).then(|| format!("{count} like the above in all"));
        let parts: Vec<String> = gap.into_iter().chain(count).collect();
        if !parts.is_empty() {
            let _ = writeln!(self.text, "[{}]", parts.join("; "));
        }
    }
}
