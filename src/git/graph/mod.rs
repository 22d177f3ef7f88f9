//! The commit graph of several tips, read once so that queries about them spawn no process.
//!
//! Commits are identified internally by their index in [`Graph::oids`]. A query panics if it is
//! given a commit that is not in the graph.

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Oid, Repo};

/// With more tips, finding their common history takes longer than reading it.
const MAX_TIPS_FOR_MERGE_BASE: usize = 16;

/// The commits that are reachable from some tips, and their parents.
///
/// The history that all tips share may be omitted. That changes no difference between two tips.
#[derive(Default)]
pub struct Graph {
    oids: Vec<Oid>,
    index_by_oid: HashMap<Oid, usize>,
    parents: Vec<Vec<usize>>,
    /// The memoized number of commits that are reachable from a commit, including itself.
    ancestor_counts: HashMap<usize, usize>,
    /// The memoized ancestry of each list of bases.
    ancestry_by_bases: HashMap<Vec<usize>, Ancestry>,
}

/// The commits that are reachable from a list of bases.
struct Ancestry {
    is_reachable: Vec<bool>,
    commit_count: usize,
    /// The first-parent histories of the bases.
    mainline: HashSet<usize>,
}

/// How the history of a commit differs from that of a base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    /// The number of commits that only the commit contains.
    pub ahead: usize,
    /// The number of commits that only the base contains.
    pub behind: usize,
    /// The best common ancestor, or `None` if the histories are unrelated.
    pub merge_base: Option<Oid>,
    /// Whether the commit is in the first-parent history of the base, as opposed to merged into it.
    pub is_on_mainline: bool,
}

impl Repo {
    /// Reads the graph of `tips`.
    pub fn read_graph(&self, tips: &[&Oid]) -> Result<Graph> {
        let boundary = match tips.len() {
            0 => return Ok(Graph::default()),
            1..=MAX_TIPS_FOR_MERGE_BASE => self.find_merge_base(tips)?,
            _ => None,
        };

        let exclusion = boundary.as_ref().map(|commit| format!("^{commit}"));
        let revisions = tips.iter().map(|tip| tip.as_str());
        let listing = self
            .git()
            .args(["rev-list", "--parents", "--stdin"])
            .stdin_lines(revisions.chain(exclusion.as_deref()))?
            .read_text()?;
        Ok(Graph::parse(&listing, boundary.as_ref().map(Oid::as_str)))
    }
}

impl Graph {
    /// Parses the output of `git rev-list --parents`, which excludes the history of `boundary`.
    fn parse(listing: &str, boundary: Option<&str>) -> Self {
        let mut graph = Self::default();
        let mut listed_commits = HashSet::new();
        for line in listing.lines() {
            let mut indices: Vec<usize> =
                line.split(' ').map(|oid| graph.intern_oid(oid)).collect();
            let commit = indices.remove(0);
            graph.parents[commit] = indices;
            listed_commits.insert(commit);
        }

        // A parent that is not listed is an ancestor of the boundary, and so of every tip.
        if let Some(boundary) = boundary {
            let boundary = graph.intern_oid(boundary);
            graph.parents[boundary] = (0..graph.oids.len())
                .filter(|commit| *commit != boundary && !listed_commits.contains(commit))
                .collect();
        }
        graph
    }

    /// Compares `tip` with the union of the histories of `bases`.
    pub fn compute_divergence(&mut self, tip: &Oid, bases: &[&Oid]) -> Divergence {
        let tip = self.index_by_oid[tip];
        let ancestry_key = self.memoize_ancestry(bases);
        let ancestry = &self.ancestry_by_bases[&ancestry_key];

        let mut ahead_commits = HashSet::new();
        let mut common_ancestors = Vec::new();
        let mut stack = vec![tip];
        while let Some(commit) = stack.pop() {
            if ancestry.is_reachable[commit] {
                if !common_ancestors.contains(&commit) {
                    common_ancestors.push(commit);
                }
            } else if ahead_commits.insert(commit) {
                stack.extend(&self.parents[commit]);
            }
        }

        let is_on_mainline = ancestry.mainline.contains(&tip);
        let base_commit_count = ancestry.commit_count;
        let common_commit_count = match common_ancestors[..] {
            [commit] => self.count_ancestors(commit),
            _ => self.count_reachable(&common_ancestors),
        };
        let merge_base = common_ancestors
            .into_iter()
            .max_by_key(|commit| self.count_ancestors(*commit));
        Divergence {
            ahead: ahead_commits.len(),
            behind: base_commit_count - common_commit_count,
            merge_base: merge_base.map(|commit| self.oids[commit].clone()),
            is_on_mainline,
        }
    }

    /// Returns the single-parent commits of `base` that at least one of `tips` does not contain.
    pub fn list_commits_missing_from_any(&self, base: &Oid, tips: &[&Oid]) -> Vec<&Oid> {
        let mut is_in_all_tips = vec![true; self.oids.len()];
        let unique_tips: HashSet<&Oid> = tips.iter().copied().collect();
        for tip in unique_tips {
            let is_in_tip = self.mark_reachable(&[self.index_by_oid[tip]]);
            for (is_in_all, is_in_this) in is_in_all_tips.iter_mut().zip(is_in_tip) {
                *is_in_all &= is_in_this;
            }
        }

        let is_in_base = self.mark_reachable(&[self.index_by_oid[base]]);
        (0..self.oids.len())
            .filter(|commit| is_in_base[*commit] && !is_in_all_tips[*commit])
            .filter(|commit| self.parents[*commit].len() == 1)
            .map(|commit| &self.oids[commit])
            .collect()
    }

    /// Returns those of `commits` that `base` contains and `tip` does not.
    pub fn filter_missing_from_tip<'a>(
        &self,
        base: &Oid,
        tip: &Oid,
        commits: &[&'a Oid],
    ) -> Vec<&'a Oid> {
        let is_in_base = self.mark_reachable(&[self.index_by_oid[base]]);
        let is_in_tip = self.mark_reachable(&[self.index_by_oid[tip]]);
        commits
            .iter()
            .copied()
            .filter(|oid| {
                let commit = self.index_by_oid[*oid];
                is_in_base[commit] && !is_in_tip[commit]
            })
            .collect()
    }

    /// Returns the commits that the branch at `tip` contributed to `target`.
    ///
    /// These are its first-parent history back to one of `start_commits`, or to the mainline of
    /// `target`. After a fast-forward from an unknown start, only `tip` is known to be its own.
    pub fn list_own_commits(
        &mut self,
        tip: &Oid,
        target: &Oid,
        start_commits: &[Oid],
    ) -> HashSet<Oid> {
        let ancestry_key = self.memoize_ancestry(&[target]);
        let mainline = &self.ancestry_by_bases[&ancestry_key].mainline;
        let tip_index = self.index_by_oid[tip];
        let is_fast_forwarded = mainline.contains(&tip_index);
        if is_fast_forwarded && start_commits.is_empty() {
            return HashSet::from([tip.clone()]);
        }

        self.walk_first_parents(tip_index)
            .take_while(|commit| is_fast_forwarded || !mainline.contains(commit))
            .map(|commit| self.oids[commit].clone())
            .take_while(|oid| !start_commits.contains(oid))
            .collect()
    }

    /// Returns the parents of `commit` other than the first.
    pub fn list_merged_parents(&self, commit: &Oid) -> impl Iterator<Item = &Oid> {
        self.parents[self.index_by_oid[commit]]
            .iter()
            .skip(1)
            .map(|parent| &self.oids[*parent])
    }

    /// Returns the newest commit in the first-parent history of `tip` that is not a merge.
    pub fn find_last_non_merge_commit(&self, tip: &Oid) -> &Oid {
        let mut commit = self.index_by_oid[tip];
        while let [first_parent, _, ..] = self.parents[commit][..] {
            commit = first_parent;
        }
        &self.oids[commit]
    }

    /// Returns the index of `oid`, which is added without parents if it is new.
    fn intern_oid(&mut self, oid: &str) -> usize {
        if let Some(index) = self.index_by_oid.get(oid) {
            return *index;
        }
        let index = self.oids.len();
        self.index_by_oid.insert(Oid::new(oid), index);
        self.oids.push(Oid::new(oid));
        self.parents.push(Vec::new());
        index
    }

    /// Returns, for each commit, whether it is reachable from one of `tips`.
    fn mark_reachable(&self, tips: &[usize]) -> Vec<bool> {
        let mut is_reachable = vec![false; self.oids.len()];
        let mut stack = tips.to_vec();
        while let Some(commit) = stack.pop() {
            if !is_reachable[commit] {
                is_reachable[commit] = true;
                stack.extend(&self.parents[commit]);
            }
        }
        is_reachable
    }

    fn count_reachable(&self, tips: &[usize]) -> usize {
        count_marked(&self.mark_reachable(tips))
    }

    /// Returns the number of commits that are reachable from `tip`, including itself.
    ///
    /// Along a chain of single-parent commits, each count is one more than the parent's. So one
    /// traversal gives the counts of the whole chain, and all are memoized.
    fn count_ancestors(&mut self, tip: usize) -> usize {
        let mut chain = Vec::new();
        let mut chain_root = tip;
        while !self.ancestor_counts.contains_key(&chain_root)
            && let [parent] = self.parents[chain_root][..]
        {
            chain.push(chain_root);
            chain_root = parent;
        }

        let mut count = match self.ancestor_counts.get(&chain_root) {
            Some(count) => *count,
            None => self.count_reachable(&[chain_root]),
        };
        self.ancestor_counts.insert(chain_root, count);
        for commit in chain.into_iter().rev() {
            count += 1;
            self.ancestor_counts.insert(commit, count);
        }
        count
    }

    fn walk_first_parents(&self, tip: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(tip), |commit| self.parents[*commit].first().copied())
    }

    /// Computes the ancestry of `bases` if needed, and returns its key in `ancestry_by_bases`.
    fn memoize_ancestry(&mut self, bases: &[&Oid]) -> Vec<usize> {
        let base_indices: Vec<usize> = bases.iter().map(|base| self.index_by_oid[*base]).collect();
        if !self.ancestry_by_bases.contains_key(&base_indices) {
            let is_reachable = self.mark_reachable(&base_indices);
            let ancestry = Ancestry {
                commit_count: count_marked(&is_reachable),
                is_reachable,
                mainline: base_indices
                    .iter()
                    .flat_map(|base| self.walk_first_parents(*base))
                    .collect(),
            };
            self.ancestry_by_bases
                .insert(base_indices.clone(), ancestry);
        }
        base_indices
    }
}

fn count_marked(marks: &[bool]) -> usize {
    marks.iter().filter(|is_marked| **is_marked).count()
}
