//! Arranges the rows, sessions and pending launches of the shown repositories as entries.
//!
//! The order never depends on an agent's state, so no row moves while it is being read.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::Context;
use super::entry::{Entry, EntryKey, EntryKind, Heading, RepositoryTitle, Section};
use crate::sessions::Session;
use crate::status::{Row, RowId, RowKind};
use crate::store::format_path;
use crate::tui::framework::pending_launch::PendingLaunch;
use crate::tui::framework::{RepoId, RepoScope, Repository};

const SECTION_KINDS: [RowKind; 2] = [RowKind::LocalBranch, RowKind::RemoteBranch];

/// The choices that determine which entries are listed, and in which order.
#[derive(Default)]
pub struct ListState {
    expanded_sections: Vec<(RepoId, RowKind)>,
    /// The order in which launches and new worktrees were first listed, by name. Launches finish
    /// in any order, and their rows must not move then.
    arrival_indices: HashMap<(RepoId, String), usize>,
    /// The worktrees that each repository has had.
    known_worktrees: HashMap<RepoId, HashSet<RowId>>,
    /// The selected and marked entries, which are listed even if their section is collapsed.
    pub revealed_keys: HashSet<EntryKey>,
}

/// The parts of one repository that its entries are built from.
struct RepositoryInput<'a> {
    id: &'a RepoId,
    repository: &'a Repository,
    rows: &'a [Row],
    sessions: Vec<&'a Session>,
    launches: Vec<&'a PendingLaunch>,
}

impl ListState {
    /// Expands a section of a repository if it is collapsed, and collapses it otherwise.
    pub fn toggle_section(&mut self, repo_id: &RepoId, kind: RowKind) {
        let section = (repo_id.clone(), kind);
        if self.expanded_sections.contains(&section) {
            self.expanded_sections.retain(|other| *other != section);
        } else {
            self.expanded_sections.push(section);
        }
    }

    /// Returns the entries. For a filter, these are all rows and no headings.
    pub fn build_entries(&mut self, context: &Context, is_filtered: bool) -> Vec<Entry> {
        let launches = context.list_pending_launches();
        let mut entries = Vec::new();
        for (id, repository) in context.list_shown_repositories() {
            let sessions = context.list_all_sessions().iter();
            let input = RepositoryInput {
                id,
                repository,
                rows: match repository.problem {
                    Some(_) => &[],
                    None => repository.state.rows(),
                },
                sessions: sessions.filter(|other| other.repository == id.0).collect(),
                launches: launches
                    .iter()
                    .filter(|other| other.repo_id == *id)
                    .collect(),
            };

            let worktree_entries = self.build_worktree_entries(&input);
            if is_filtered {
                entries.extend(worktree_entries);
                let branch_rows = input
                    .rows
                    .iter()
                    .filter(|row| row.kind != RowKind::Worktree);
                entries.extend(branch_rows.map(|row| Entry::new(id, Some(row), EntryKind::Row)));
                continue;
            }

            let sections = self.list_sections(&input);
            let is_collapsed = sections.iter().all(|section| !section.is_expanded);
            let has_title = context.get_scope() == RepoScope::All || repository.problem.is_some();
            if has_title {
                entries.push(build_title_entry(&input, &sections));
            }
            entries.extend(nest_children(worktree_entries, &input));
            if is_collapsed && !has_title && !sections.is_empty() {
                entries.push(build_section_entry(id, sections.clone()));
            }
            for section in sections {
                if !is_collapsed {
                    entries.push(build_section_entry(id, vec![section]));
                }
                entries.extend(self.build_branch_entries(&input, section));
            }
        }
        entries
    }

    /// Returns the main checkout, then the other worktrees and the launches, newest first.
    fn build_worktree_entries(&mut self, input: &RepositoryInput) -> Vec<Entry> {
        self.record_new_worktrees(input);
        let mut sessions = input.sessions.clone();
        let mut launches = input.launches.clone();
        let mut row_entries = Vec::new();
        for row in input
            .rows
            .iter()
            .filter(|row| row.kind == RowKind::Worktree)
        {
            let mut kinds = Vec::new();
            for session in sessions.extract_if(.., |other| row.get_path() == Some(&other.worktree))
            {
                kinds.push(EntryKind::Session(Box::new(session.clone())));
            }
            for launch in launches.extract_if(.., |launch| launch.branch == row.name) {
                kinds.push(EntryKind::PendingLaunch(launch.clone()));
            }
            // A row has a run only if that was its last launch, so no session may hide it.
            let has_only_sessions = matches!(kinds.last(), Some(EntryKind::Session(_)));
            if kinds.is_empty() || (row.run.is_some() && has_only_sessions) {
                kinds.push(EntryKind::Row);
            }
            for kind in kinds {
                row_entries.push(Entry::new(input.id, Some(row), kind));
            }
        }

        // The remaining launches and sessions have no row.
        let mut entries = Vec::new();
        for launch in launches {
            self.record_arrival(input.id, &launch.branch);
            let kind = EntryKind::PendingLaunch(launch.clone());
            entries.push(Entry::new(input.id, None, kind));
        }
        for session in sessions.into_iter().rev() {
            let kind = EntryKind::Session(Box::new(session.clone()));
            entries.push(Entry::new(input.id, None, kind));
        }
        entries.extend(row_entries);
        entries.sort_by_cached_key(|entry| {
            let index = self
                .arrival_indices
                .get(&(input.id.clone(), entry.name.clone()));
            (!is_main_checkout(entry), Reverse(index.copied()))
        });
        entries
    }

    fn record_new_worktrees(&mut self, input: &RepositoryInput) {
        let known_ids = self.known_worktrees.entry(input.id.clone()).or_default();
        let is_first_listing = known_ids.is_empty();
        let worktree_rows = input
            .rows
            .iter()
            .filter(|row| row.kind == RowKind::Worktree);
        let new_rows: Vec<&Row> = worktree_rows
            .filter(|row| known_ids.insert(row.id.clone()))
            .collect();
        if !is_first_listing {
            for row in new_rows.into_iter().rev() {
                self.record_arrival(input.id, &row.name);
            }
        }
    }

    fn record_arrival(&mut self, repo_id: &RepoId, name: &str) {
        let index = self.arrival_indices.len();
        self.arrival_indices
            .entry((repo_id.clone(), name.to_owned()))
            .or_insert(index);
    }

    fn list_sections(&self, input: &RepositoryInput) -> Vec<Section> {
        let mut sections = Vec::new();
        for kind in SECTION_KINDS {
            let row_count = input.rows.iter().filter(|row| row.kind == kind).count();
            if row_count > 0 {
                sections.push(Section {
                    kind,
                    row_count,
                    is_expanded: self.expanded_sections.contains(&(input.id.clone(), kind)),
                });
            }
        }
        sections
    }

    fn build_branch_entries(&self, input: &RepositoryInput, section: Section) -> Vec<Entry> {
        let mut entries = Vec::new();
        for row in input.rows.iter().filter(|row| row.kind == section.kind) {
            let is_launching = input
                .launches
                .iter()
                .any(|launch| launch.branch == row.name);
            let key = EntryKey::Row(input.id.clone(), row.id.clone());
            if !is_launching && (section.is_expanded || self.revealed_keys.contains(&key)) {
                entries.push(Entry::new(input.id, Some(row), EntryKind::Row));
            }
        }
        entries
    }
}

fn is_main_checkout(entry: &Entry) -> bool {
    let worktree = entry
        .row
        .as_ref()
        .and_then(|row| row.entry.worktree.as_ref());
    worktree.is_some_and(|worktree| worktree.is_main)
}

fn build_title_entry(input: &RepositoryInput, sections: &[Section]) -> Entry {
    let heading = Heading {
        sections: sections.to_vec(),
        repository: Some(RepositoryTitle {
            location: format_path(&input.repository.directory),
            problem: input.repository.problem.clone(),
        }),
    };
    Entry {
        name: input.repository.name.clone(),
        ..Entry::new(input.id, None, EntryKind::Heading(heading))
    }
}

fn build_section_entry(repo_id: &RepoId, sections: Vec<Section>) -> Entry {
    let heading = Heading {
        sections,
        repository: None,
    };
    Entry::new(repo_id, None, EntryKind::Heading(heading))
}

/// Moves each entry below the worktree of its base. The default base has no children, since
/// nearly every branch would be one.
fn nest_children(entries: Vec<Entry>, input: &RepositoryInput) -> Vec<Entry> {
    let Some(snapshot) = input.repository.state.snapshot() else {
        return entries;
    };
    let mut parent_indices: HashMap<&str, usize> = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        if snapshot.default_base.as_ref() != Some(&entry.name) {
            parent_indices.insert(&entry.name, index);
        }
    }
    let parents: Vec<Option<usize>> = entries
        .iter()
        .map(|entry| {
            let parent = snapshot.find_recorded_base_branch(&entry.row.as_ref()?.entry)?;
            parent_indices.get(parent.name.as_str()).copied()
        })
        .collect();

    let mut slots: Vec<Option<Entry>> = entries.into_iter().map(Some).collect();
    let mut nested_entries = Vec::new();
    for node in order_as_tree(&parents) {
        if let Some(entry) = slots[node.index].take() {
            let depth = node.depth;
            nested_entries.push(Entry { depth, ..entry });
        }
    }
    nested_entries
}

#[derive(Debug, PartialEq)]
struct TreeNode {
    index: usize,
    depth: usize,
}

/// Returns every index of `parents` in depth-first order. Siblings keep their order, and a cycle
/// is listed last.
fn order_as_tree(parents: &[Option<usize>]) -> Vec<TreeNode> {
    let mut children = vec![Vec::new(); parents.len()];
    let mut roots = Vec::new();
    for (index, parent) in parents.iter().enumerate() {
        match parent {
            Some(parent) => children[*parent].push(index),
            None => roots.push(index),
        }
    }

    let mut visited = HashSet::new();
    let mut nodes = Vec::new();
    for index in roots.into_iter().chain(0..parents.len()) {
        let mut stack = vec![TreeNode { index, depth: 0 }];
        while let Some(node) = stack.pop() {
            if !visited.insert(node.index) {
                continue;
            }
            let depth = node.depth + 1;
            for &index in children[node.index].iter().rev() {
                stack.push(TreeNode { index, depth });
            }
            nodes.push(node);
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_indices_and_depths(parents: &[Option<usize>]) -> Vec<(usize, usize)> {
        let nodes = order_as_tree(parents);
        nodes.iter().map(|node| (node.index, node.depth)).collect()
    }

    #[test]
    fn children_follow_their_parent_in_order() {
        let nodes = list_indices_and_depths(&[Some(3), None, Some(0), None, Some(3)]);

        assert_eq!(nodes, [(1, 0), (3, 0), (0, 1), (2, 2), (4, 1)]);
    }

    #[test]
    fn cycle_loses_no_node() {
        let nodes = list_indices_and_depths(&[Some(1), Some(0), None]);

        assert_eq!(nodes, [(2, 0), (0, 0), (1, 1)]);
    }
}
