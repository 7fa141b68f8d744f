//! The RFC 6962 tree, built from the hashes of its full subtrees, so that no job holds or reads all of it.

use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::Result;

pub(crate) type Hash = [u8; 32];

pub(super) fn leaf_hash(leaf: &str) -> Hash {
    Sha256::new().chain_update([0]).chain_update(leaf).finalize().into()
}

fn parent(left: &Hash, right: &Hash) -> Hash {
    Sha256::new().chain_update([1]).chain_update(left).chain_update(right).finalize().into()
}

/// The right edge of a tree: all that is needed to add to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Edge {
    pub size: u64,
    /// One full subtree for each bit that is set in `size`, largest first.
    pub peaks: Vec<Hash>,
}

impl Edge {
    /// Adds a full subtree of `1 << level` leaves, and gives its hash and that of each subtree that it completes.
    pub(super) fn push(&mut self, level: u32, mut hash: Hash) -> Vec<Hash> {
        let mut completed = vec![hash];
        let merges = (self.size >> level).trailing_ones() as usize;
        for left in self.peaks.drain(self.peaks.len() - merges..).rev() {
            hash = parent(&left, &hash);
            completed.push(hash);
        }
        self.peaks.push(hash);
        self.size += 1 << level;
        completed
    }

    pub(super) fn root(&self) -> Hash {
        let root = self.peaks.iter().rev().copied().reduce(|right, left| parent(&left, &right));
        root.unwrap_or_else(|| Sha256::digest([]).into())
    }
}

/// Where the hashes of full subtrees are kept.
pub(super) trait Subtrees {
    /// The hash of the `1 << level` leaves of which `last` is the last.
    fn subtree(&self, last: u64, level: u32) -> Result<Hash>;

    /// Adds the leaves in `range` to `edge`, in the largest subtrees that fit.
    fn extend(&self, edge: &mut Edge, range: Range<u64>) -> Result<()> {
        let mut start = range.start;
        while start < range.end {
            let level = start.trailing_zeros().min((range.end - start).ilog2());
            start += 1 << level;
            edge.push(level, self.subtree(start - 1, level)?);
        }
        Ok(())
    }

    /// The audit path of a leaf in the tree of `size` leaves, from the leaf upward.
    fn audit_path(&self, leaf: u64, size: u64) -> Result<Vec<Hash>> {
        let (mut range, mut path) = (0..size, Vec::new());
        while range.end - range.start > 1 {
            let middle = range.start + (1 << (range.end - range.start - 1).ilog2());
            let (left, right, mut sibling) = (range.start..middle, middle..range.end, Edge::default());
            let (own, other) = if leaf < middle { (left, right) } else { (right, left) };
            self.extend(&mut sibling, other)?;
            path.insert(0, sibling.root());
            range = own;
        }
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use ct_merkle::mem_backed_tree::MemoryBackedTree;

    use super::*;

    impl Subtrees for Vec<Vec<Hash>> {
        fn subtree(&self, last: u64, level: u32) -> Result<Hash> {
            Ok(self[last as usize][level as usize])
        }
    }

    #[test]
    fn roots_and_paths_are_those_of_another_implementation() {
        let (mut theirs, mut edge, mut rows) = (MemoryBackedTree::<Sha256, String>::new(), Edge::default(), Vec::new());
        assert_eq!(edge.root()[..], theirs.root().as_bytes()[..]);
        for size in 1..=70 {
            theirs.push(size.to_string());
            rows.push(edge.push(0, leaf_hash(&size.to_string())));
            assert_eq!(edge.root()[..], theirs.root().as_bytes()[..]);
            for leaf in 0..size {
                assert_eq!(
                    rows.audit_path(leaf, size).unwrap().concat(),
                    theirs.prove_inclusion(leaf as usize).as_bytes()
                );
                let mut rebuilt = Edge::default();
                rows.extend(&mut rebuilt, 0..leaf).and_then(|()| rows.extend(&mut rebuilt, leaf..size)).unwrap();
                assert_eq!(rebuilt, edge);
            }
        }
    }
}
