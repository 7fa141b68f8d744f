//! How much each line matters.

use rustc_hash::FxHashMap;

use crate::kind::Kind;
use crate::log::Log;
use crate::{failures, odd, warnings};

/// Lower ranks are kept first. Within a rank, a lower depth is, so that every failure gets its first line of
/// trace before any gets its second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Kept whatever the budget.
    Fact,
    /// May be a failure in an unknown form.
    Odd,
    /// Kept within the budget.
    Useful(u8),
    /// Kept while the result is small beside the log.
    Context(u8),
    /// Accounted for, and not worth keeping.
    Spent,
    Unranked,
}

pub struct Plan {
    pub ranks: Vec<Rank>,
    /// For a line that stands for others: how many it stands for, itself included.
    pub counts: FxHashMap<usize, u64>,
    /// Whether the command may have failed though no line is known to say why.
    pub unexplained: bool,
    /// Whether the command passed, or some failure has a place. If not, the known ones may only be a wrapper's echo.
    pub placed: bool,
}

impl Plan {
    pub fn of(log: &Log, exit_code: Option<i32>) -> Self {
        let unexplained = exit_code != Some(0) && !log.lines.iter().any(|line| line.kind.fails());
        let mut plan = Self {
            ranks: vec![Rank::Unranked; log.lines.len()],
            counts: FxHashMap::default(),
            unexplained,
            placed: exit_code == Some(0),
        };
        warnings::rank(log, &mut plan);
        failures::rank(log, &mut plan, exit_code);
        odd::rank(log, &mut plan);
        plan.rank_ends(log);
        plan
    }

    pub fn raise(&mut self, index: usize, rank: Rank) {
        self.ranks[index] = self.ranks[index].min(rank);
    }

    /// The first and last lines, and the summary.
    fn rank_ends(&mut self, log: &Log) {
        let said = || (0..log.lines.len()).filter(|index| log.kind(*index) != Kind::Blank);
        for (index, rank) in said().zip([Rank::Fact, Rank::Context(0), Rank::Context(3)]) {
            self.raise(index, rank);
        }
        let last = [Rank::Fact, Rank::Useful(4), Rank::Context(0), Rank::Context(1), Rank::Context(3)];
        for (index, rank) in said().rev().zip(last) {
            if rank == Rank::Fact || self.ranks[index] != Rank::Spent && log.kind(index) != Kind::Advice {
                self.raise(index, rank);
            }
        }
        // A run of several suites has a summary for each, and often no total.
        let mut seen = FxHashMap::<u64, u8>::default();
        for (from_end, index) in said().rev().enumerate().filter(|(_, index)| log.kind(*index) == Kind::Summary) {
            let later = seen.entry(log.lines[index].shape.whole).or_default();
            let idle = !log
                .body(index)
                .split(|byte| *byte == b';')
                .next()
                .unwrap_or_default()
                .iter()
                .any(|byte| (b'1'..=b'9').contains(byte));
            match (*later, from_end) {
                _ if idle => self.raise(index, Rank::Context(4)),
                (0, ..20) => self.raise(index, Rank::Fact),
                (0, _) => self.raise(index, Rank::Useful(5)),
                (..4, _) => self.raise(index, Rank::Context(*later)),
                _ => {}
            }
            *later = later.saturating_add(u8::from(!idle));
        }
    }
}
