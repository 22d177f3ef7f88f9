//! Over random histories, a branch is merged only into its intended base, and is reported as
//! merged only if the base has its files.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::list_seeds;
use crate::support::TestEnv;

/// The branch names. There are few, so that a name is often reused.
const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const MAIN: usize = 0;
const STEP_COUNT: usize = 22;

/// The expected state of a branch. Each commit adds a file with a unique name.
#[derive(Default)]
struct ModelBranch {
    /// The current name, or `None` if the branch has been deleted.
    name: Option<&'static str>,
    /// The index of the branch that this one was created from.
    base: usize,
    initial_files: BTreeSet<String>,
    was_ever_merged: bool,
    /// Whether the branch was merged, and neither it nor that merge has changed since.
    is_finished: bool,
    /// Whether the base was already finished when this branch was created from it.
    was_base_finished: bool,
}

struct Model {
    env: TestEnv,
    random: Rng,
    branches: Vec<ModelBranch>,
    /// The commands so far, for the failure message.
    history: Vec<String>,
    merge_count: usize,
}

impl Model {
    fn new(seed: u64) -> Self {
        let main = ModelBranch {
            name: Some("main"),
            ..ModelBranch::default()
        };
        let history = vec![format!("# seed {seed}")];
        Self {
            env: TestEnv::new(),
            random: Rng::with_seed(seed),
            branches: vec![main],
            history,
            merge_count: 0,
        }
    }

    /// Runs `script`, appends it to the history, and returns whether it succeeded.
    fn run_script(&mut self, script: String) -> bool {
        let succeeded = self.env.run_shell(&script).code == 0;
        self.history.push(format!("{script} # {succeeded}"));
        succeeded
    }

    fn get_name(&self, index: usize) -> &'static str {
        self.branches[index].name.unwrap()
    }

    fn list_files(&self, branch: &str) -> BTreeSet<String> {
        self.env.list_tree(branch).into_iter().collect()
    }

    fn list_own_files(&self, index: usize) -> BTreeSet<String> {
        &self.list_files(self.get_name(index)) - &self.branches[index].initial_files
    }

    fn read_tips(&self) -> BTreeMap<String, String> {
        let listing = self
            .env
            .run_git("for-each-ref --format='%(refname:short) %(objectname)' refs/heads");
        listing
            .lines()
            .map(|line| line.split_once(' ').unwrap())
            .map(|(name, tip)| (name.into(), tip.into()))
            .collect()
    }

    /// Returns the base of `index`, the base of that branch, and so on up to main.
    fn list_ancestors(&self, index: usize) -> Vec<usize> {
        let mut ancestors = Vec::new();
        let mut current = index;
        while current != MAIN {
            current = self.branches[current].base;
            ancestors.push(current);
        }
        ancestors
    }

    fn choose_branch(&mut self, first_index: usize) -> Option<usize> {
        let indexes: Vec<usize> = (first_index..self.branches.len())
            .filter(|index| self.branches[*index].name.is_some())
            .collect();
        self.random.choice(indexes)
    }

    fn choose_unused_name(&mut self) -> Option<&'static str> {
        let names: Vec<_> = NAMES
            .into_iter()
            .filter(|name| self.branches.iter().all(|branch| branch.name != Some(name)))
            .collect();
        self.random.choice(names)
    }

    fn create_branch(&mut self) -> Option<()> {
        let name = self.choose_unused_name()?;
        let base = self.choose_branch(MAIN)?;
        let base_name = self.get_name(base);
        let script = match self.random.u8(..4) {
            0 => format!("git branch {name} {base_name}"),
            _ => format!("gwt add {name} --base {base_name}"),
        };
        assert!(self.run_script(script), "{}", self.history.join("\n"));
        let initial_files = self.list_files(name);
        let was_base_finished = self.branches[base].is_finished;
        self.branches.push(ModelBranch {
            name: Some(name),
            base,
            initial_files,
            was_base_finished,
            ..ModelBranch::default()
        });
        self.commit_on(self.branches.len() - 1);
        Some(())
    }

    fn commit_on(&mut self, index: usize) {
        let number = self.history.len();
        assert!(self.run_script(format!(
            "cd_worktree {}; commit_file file{number} {number}",
            self.get_name(index)
        )));
        self.branches[index].is_finished = false;
    }

    fn rename_branch(&mut self, index: usize) -> Option<()> {
        let name = self.choose_unused_name()?;
        assert!(self.run_script(format!("git branch -m {} {name}", self.get_name(index))));
        self.branches[index].name = Some(name);
        Some(())
    }

    fn delete_branch(&mut self, index: usize) {
        let name = self.get_name(index);
        assert!(self.run_script(format!(
            "git worktree remove $(gwt add {name}); git branch -qD {name}"
        )));
        self.branches[index].name = None;
    }

    fn record_merge(&mut self, index: usize, target: usize) {
        self.branches[index].was_ever_merged = true;
        self.branches[index].is_finished = true;
        self.branches[target].is_finished = false;
    }

    fn merge_with_git(&mut self, index: usize) -> Option<()> {
        let base = self.branches[index].base;
        let base_name = self.branches[base].name?;
        let name = self.get_name(index);
        if self.branches[index].was_ever_merged || self.branches[base].is_finished {
            return None;
        }
        let merge = match self.random.u8(..3) {
            0 => format!("git merge -q --no-edit {name}"),
            1 => format!("git merge -q --no-edit --no-ff {name}"),
            _ => format!("git merge -q --squash {name}; git commit -qm Squash"),
        };
        if self.run_script(format!("cd_worktree {base_name}; {merge}")) {
            self.record_merge(index, base);
        }
        Some(())
    }

    fn revert_last_commit(&mut self, index: usize) {
        // `rev-parse` fails on the root commit, which belongs to no branch.
        let script = format!(
            "cd_worktree {}; git rev-parse HEAD~; git revert --no-edit -m 1 HEAD",
            self.get_name(index)
        );
        if self.run_script(script) {
            for branch in &mut self.branches {
                branch.is_finished = false;
            }
        }
    }

    fn merge_with_gwt(&mut self, index: usize) {
        let name = self.get_name(index);
        let old_tips = self.read_tips();
        let option = if self.random.bool() { "--squash" } else { "" };
        let succeeded = self.run_script(format!("gwt merge {name} {option}"));
        let tips = self.read_tips();
        let context = self.history.join("\n");
        if !succeeded {
            assert_eq!(tips, old_tips, "{context}");
            return;
        }
        if !tips.contains_key(name) {
            self.branches[index].name = None;
        }
        self.branches[index].was_ever_merged = true;
        let changed_names: Vec<&str> = tips
            .iter()
            .filter(|(name, tip)| old_tips[*name] != **tip)
            .map(|(name, _)| name.as_str())
            .collect();
        assert!(changed_names.len() <= 1, "{context}");
        let Some(target_name) = changed_names.first() else {
            return;
        };
        let ancestors = self.list_ancestors(index);
        let position = ancestors
            .iter()
            .position(|ancestor| self.branches[*ancestor].name == Some(target_name));
        let position =
            position.unwrap_or_else(|| panic!("{target_name} is not a base of {name}:\n{context}"));
        let target = ancestors[position];
        let skipped = &ancestors[..position];
        assert!(
            skipped
                .iter()
                .all(|parent| self.branches[*parent].was_ever_merged),
            "skipped an unmerged parent:\n{context}"
        );
        let was_chosen_after_merge =
            self.branches[*skipped.last().unwrap_or(&index)].was_base_finished;
        assert!(
            !self.branches[target].is_finished || was_chosen_after_merge,
            "merged into a finished parent:\n{context}"
        );
        self.record_merge(index, target);
        self.merge_count += 1;
    }

    /// Asserts that the base of each merged row has its files, and returns the number of such rows.
    fn check_merged_rows(&self) -> usize {
        let rows = self.env.run_gwt_json("list --branches --json");
        let merged_rows: Vec<_> = rows
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["merged"] == true)
            .collect();
        for row in &merged_rows {
            let index = self
                .branches
                .iter()
                .position(|branch| branch.name == row["branch"].as_str())
                .unwrap();
            let base_files = self.list_files(row["base"].as_str().unwrap());
            assert!(
                self.list_own_files(index).is_subset(&base_files),
                "{row}\n{}",
                self.history.join("\n")
            );
        }
        merged_rows.len()
    }

    /// Returns `None` if the chosen step is not possible now.
    fn run_random_step(&mut self) -> Option<()> {
        let step = self.random.u8(..16);
        if step < 5 {
            return self.create_branch();
        }
        let index = self.choose_branch(if step < 8 { MAIN } else { MAIN + 1 })?;
        match step {
            5 => self.commit_on(index),
            6 | 7 => self.revert_last_commit(index),
            8 => self.rename_branch(index)?,
            9 => self.delete_branch(index),
            10..=12 => self.merge_with_git(index)?,
            _ => self.merge_with_gwt(index),
        }
        Some(())
    }
}

#[test]
fn merge_targets_and_merged_flags_match_model() {
    let mut merge_count = 0;
    let mut merged_row_count = 0;
    for seed in list_seeds(10) {
        let mut model = Model::new(seed);
        for _ in 0..STEP_COUNT {
            if model.run_random_step().is_some() {
                merged_row_count += model.check_merged_rows();
            }
        }
        merge_count += model.merge_count;
    }
    assert!(
        merge_count > 0 && merged_row_count > 0,
        "{merge_count} merges, {merged_row_count} merged rows"
    );
}
