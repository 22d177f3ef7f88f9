//! Locates branches in the commit graph: against their base, their upstream, and each branch into
//! which they may have been merged.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::branch_status::{BaseTip, UpstreamStatus};
use crate::git::{Branch, Divergence, Graph, Oid, Repo};
use crate::store::Cache;
use crate::worktrees::base::ResolvedBase;
use crate::worktrees::{BranchEntry, RepoSnapshot};

/// Reads the commit graph on demand, so that a fully cached status spawns no process for it.
pub(super) struct GraphLoader<'a> {
    repo: &'a Repo,
    loaded: Option<LoadedGraph>,
}

struct LoadedGraph {
    tips: BTreeSet<Oid>,
    graph: Graph,
}

impl<'a> GraphLoader<'a> {
    /// Returns a loader that has read nothing yet.
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, loaded: None }
    }

    /// Returns a graph that contains `tips`. The previous graph is reused if it contains them all.
    pub fn load_graph<'b>(&mut self, tips: impl Iterator<Item = &'b Oid>) -> Result<&mut Graph> {
        let tips: BTreeSet<Oid> = tips.cloned().collect();
        let loaded = match self.loaded.take() {
            Some(loaded) if tips.is_subset(&loaded.tips) => loaded,
            _ => {
                let graph = self.repo.read_graph(&Vec::from_iter(&tips))?;
                LoadedGraph { tips, graph }
            }
        };
        Ok(&mut self.loaded.insert(loaded).graph)
    }
}

/// The divergences of one branch from all the branches that matter to its status.
pub(super) struct BranchPosition<'a> {
    pub entry: &'a BranchEntry,
    pub base: Option<&'a ResolvedBase>,
    /// The divergence from the base and its fetched upstream together.
    pub to_base: Divergence,
    /// The name and tip of the base and of its upstream, each if it has commits that the branch
    /// lacks.
    pub diverged_bases: Vec<BaseTip>,
    /// The name of the branch's own upstream, and the divergence from it.
    pub upstream: Option<UpstreamStatus>,
    /// The divergence from each branch into which the work may have been merged.
    pub to_targets: Vec<TargetDivergence<'a>>,
}

/// The divergence of a branch from the merge target at `tip`.
pub(super) struct TargetDivergence<'a> {
    pub tip: &'a Oid,
    pub divergence: Divergence,
}

impl<'a> BranchPosition<'a> {
    /// Iterates over the targets that contain all commits of the branch.
    pub fn iter_containing_targets(&self) -> impl Iterator<Item = &TargetDivergence<'a>> {
        self.to_targets
            .iter()
            .filter(|target| target.divergence.ahead == 0)
    }

    /// Returns true if some target contains all commits of the branch.
    pub fn is_contained(&self) -> bool {
        self.iter_containing_targets().next().is_some()
    }
}

/// A request for the divergence of `tip` from the union of `others`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct DivergenceQuery<'a> {
    tip: &'a Oid,
    others: Vec<&'a Oid>,
}

/// The results of a batch of [`DivergenceQuery`]s.
struct DivergenceTable<'a>(HashMap<DivergenceQuery<'a>, Divergence>);

impl<'a> DivergenceTable<'a> {
    fn compute(
        graph_loader: &mut GraphLoader,
        queries: Vec<DivergenceQuery<'a>>,
        cache: &Cache,
    ) -> Result<Self> {
        let divergences = cache.get_or_compute_batch(
            &queries,
            |DivergenceQuery { tip, others }| format!("relation {tip} {others:?}"),
            |uncached| compute_divergences(graph_loader, uncached),
        )?;
        Ok(Self(queries.into_iter().zip(divergences).collect()))
    }

    fn get(&self, tip: &'a Oid, others: Vec<&'a Oid>) -> Option<Divergence> {
        self.0.get(&DivergenceQuery { tip, others }).cloned()
    }
}

fn compute_divergences(
    graph_loader: &mut GraphLoader,
    queries: &[&DivergenceQuery],
) -> Result<Vec<Divergence>> {
    let tips = queries
        .iter()
        .flat_map(|query| query.others.iter().copied().chain([query.tip]));
    let graph = graph_loader.load_graph(tips)?;
    Ok(queries
        .iter()
        .map(|query| graph.compute_divergence(query.tip, &query.others))
        .collect())
}

/// The revisions with which one entry is compared.
struct Comparison<'a> {
    entry: &'a BranchEntry,
    base: Option<&'a ResolvedBase>,
    /// The name and tip of the base, and of its upstream if that differs.
    base_versions: Vec<(&'a String, &'a Oid)>,
    upstream: Option<&'a Branch>,
    /// The tips of the base's local and remote counterparts.
    target_tips: BTreeSet<&'a Oid>,
    merged_parent_tips: Vec<&'a Oid>,
}

impl<'a> Comparison<'a> {
    fn new(
        snapshot: &'a RepoSnapshot,
        entry: &'a BranchEntry,
        base: Option<&'a ResolvedBase>,
    ) -> Self {
        let branch = entry.branch.as_ref();
        let mut comparison = Self {
            entry,
            base,
            base_versions: Vec::new(),
            upstream: branch.and_then(|branch| snapshot.refs.find_upstream(branch)),
            target_tips: BTreeSet::new(),
            merged_parent_tips: Vec::new(),
        };
        let Some(base) = base else {
            return comparison;
        };

        comparison.base_versions.push((&base.name, &base.commit));
        if let Some(remote) = snapshot.find_remote_counterpart(&base.name)
            && remote.tip != base.commit
        {
            comparison.base_versions.push((&remote.name, &remote.tip));
        }
        for target in snapshot.list_merge_targets(&base.name) {
            comparison.target_tips.insert(&target.tip);
        }
        for parent in &base.merged_parents {
            comparison.merged_parent_tips.push(&parent.tip);
        }
        comparison
    }

    fn list_base_tips(&self) -> Vec<&'a Oid> {
        self.base_versions.iter().map(|(_, tip)| *tip).collect()
    }

    /// Returns the tips whose commits are not the entry's own.
    ///
    /// After a squash, the base lacks the commits of a merged parent, so those are listed too.
    fn list_excluded_tips(&self) -> Vec<&'a Oid> {
        let mut tips = self.list_base_tips();
        tips.extend(&self.merged_parent_tips);
        tips.extend(self.base.and_then(|base| base.inherited_commit.as_ref()));
        tips
    }

    /// Adds the queries whose results [`Self::into_position`] needs.
    fn add_queries(&self, queries: &mut BTreeSet<DivergenceQuery<'a>>) {
        let Some(tip) = self.entry.tip() else {
            return;
        };
        for others in [self.list_base_tips(), self.list_excluded_tips()] {
            if others.len() > 1 {
                queries.insert(DivergenceQuery { tip, others });
            }
        }

        let mut single_tips = self.list_base_tips();
        single_tips.extend(&self.target_tips);
        single_tips.extend(&self.merged_parent_tips);
        single_tips.extend(self.upstream.map(|branch| &branch.tip));
        for other in single_tips {
            let others = vec![other];
            queries.insert(DivergenceQuery { tip, others });
        }

        for &tip in &self.target_tips {
            for &other in &self.target_tips {
                if other != tip {
                    let others = vec![other];
                    queries.insert(DivergenceQuery { tip, others });
                }
            }
        }
    }

    fn into_position(self, table: &DivergenceTable<'a>) -> BranchPosition<'a> {
        let mut position = BranchPosition {
            entry: self.entry,
            base: self.base,
            to_base: Divergence::default(),
            diverged_bases: Vec::new(),
            upstream: None,
            to_targets: Vec::new(),
        };
        let Some(tip) = self.entry.tip() else {
            return position;
        };

        position.to_base = table.get(tip, self.list_base_tips()).unwrap_or_default();
        if let Some(own_divergence) = table.get(tip, self.list_excluded_tips()) {
            position.to_base.ahead = own_divergence.ahead;
            position.to_base.merge_base = own_divergence.merge_base;
        }

        for &(name, base_tip) in &self.base_versions {
            if let Some(divergence) = table.get(tip, vec![base_tip])
                && divergence.behind > 0
            {
                position.diverged_bases.push(BaseTip {
                    name: name.clone(),
                    commit: base_tip.clone(),
                });
            }
        }

        if let Some(upstream) = self.upstream
            && let Some(divergence) = table.get(tip, vec![&upstream.tip])
        {
            position.upstream = Some(UpstreamStatus {
                name: upstream.name.clone(),
                divergence,
            });
        }

        let current_tips = self
            .target_tips
            .iter()
            .filter(|target_tip| !self.is_superseded(target_tip, table));
        for &target_tip in current_tips.chain(&self.merged_parent_tips) {
            if let Some(divergence) = table.get(tip, vec![target_tip]) {
                position.to_targets.push(TargetDivergence {
                    tip: target_tip,
                    divergence,
                });
            }
        }
        position
    }

    /// Returns true if another target contains `target_tip`. That one is then out of date: the work
    /// may have been reverted since.
    fn is_superseded(&self, target_tip: &'a Oid, table: &DivergenceTable<'a>) -> bool {
        self.target_tips
            .iter()
            .filter_map(|&other| table.get(target_tip, vec![other]))
            .any(|divergence| divergence.ahead == 0 && divergence.behind > 0)
    }
}

/// Returns the position of each of `entries`. `bases` has the base of each.
pub(super) fn compute_positions<'a>(
    graph_loader: &mut GraphLoader,
    snapshot: &'a RepoSnapshot,
    entries: &[&'a BranchEntry],
    bases: &'a [Option<ResolvedBase>],
    cache: &Cache,
) -> Result<Vec<BranchPosition<'a>>> {
    let mut comparisons = Vec::new();
    let mut queries = BTreeSet::new();
    for (entry, base) in entries.iter().zip(bases) {
        let comparison = Comparison::new(snapshot, entry, base.as_ref());
        comparison.add_queries(&mut queries);
        comparisons.push(comparison);
    }

    let table = DivergenceTable::compute(graph_loader, Vec::from_iter(queries), cache)?;
    Ok(comparisons
        .into_iter()
        .map(|comparison| comparison.into_position(&table))
        .collect())
}
