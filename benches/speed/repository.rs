//! Generates the benchmarked repositories. A fixed seed makes them identical in every run.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::Stdio;

use fastrand::Rng;

use crate::environment::BenchEnv;

const RANDOM_SEED: u64 = 7;
const LINES_PER_FILE: usize = 30;

/// The dimensions of a generated repository.
#[derive(Clone, Copy)]
pub struct RepoSize {
    file_count: usize,
    commit_count: usize,
    branch_count: usize,
    worktree_count: usize,
}

/// The size of a typical project.
pub const SMALL: RepoSize = RepoSize {
    file_count: 500,
    commit_count: 200,
    branch_count: 50,
    worktree_count: 8,
};

/// The size of a monorepo.
pub const LARGE: RepoSize = RepoSize {
    file_count: 20_000,
    commit_count: 5_000,
    branch_count: 1_000,
    worktree_count: 24,
};

/// [`SMALL`] with ten times the branches and worktrees.
pub const WIDE: RepoSize = RepoSize {
    branch_count: 500,
    worktree_count: 80,
    ..SMALL
};

struct SourceFile {
    path: String,
    content: String,
}

impl SourceFile {
    /// Generates the file number `index`, in which `version` determines one line.
    fn generate(index: usize, version: usize) -> Self {
        let mut content = String::new();
        for line_index in 0..LINES_PER_FILE {
            let is_changed = line_index == version % LINES_PER_FILE;
            let value = if is_changed { version } else { index };
            writeln!(content, "pub const VALUE_{line_index}: usize = {value};").unwrap();
        }

        let part = index / 400;
        let unit = index / 20 % 20;
        Self {
            path: format!("src/part{part}/unit{unit}/file{index}.rs"),
            content,
        }
    }
}

/// Builds the input of `git fast-import`.
struct HistoryBuilder {
    size: RepoSize,
    rng: Rng,
    stream: String,
    commit_count: usize,
}

impl HistoryBuilder {
    fn new(size: RepoSize) -> Self {
        Self {
            size,
            rng: Rng::with_seed(RANDOM_SEED),
            stream: String::new(),
            commit_count: 0,
        }
    }

    /// Adds a commit to `branch` and returns its mark.
    fn add_commit(&mut self, branch: &str, parents: &[&str], files: &[SourceFile]) -> String {
        self.commit_count += 1;
        let mark = self.commit_count;
        let timestamp = 1_700_000_000 + mark * 600;
        write!(
            self.stream,
            "commit refs/heads/{branch}\n\
             mark :{mark}\n\
             committer Bench <bench@example.com> {timestamp} +0000\n\
             data <<E\nChange {mark}\nE\n"
        )
        .unwrap();

        for (keyword, parent) in ["from", "merge"].iter().zip(parents) {
            writeln!(self.stream, "{keyword} {parent}").unwrap();
        }
        for SourceFile { path, content } in files {
            writeln!(self.stream, "M 100644 inline {path}").unwrap();
            writeln!(self.stream, "data {}\n{content}", content.len()).unwrap();
        }
        format!(":{mark}")
    }

    /// Returns `version` of one to three random files.
    fn generate_changes(&mut self, version: usize) -> Vec<SourceFile> {
        let change_count = self.rng.usize(1..4);
        (0..change_count)
            .map(|_| SourceFile::generate(self.rng.usize(..self.size.file_count), version))
            .collect()
    }

    /// Adds the history of `main` and returns its commits, oldest first.
    fn add_mainline(&mut self) -> Vec<String> {
        let initial_files: Vec<_> = (0..self.size.file_count)
            .map(|index| SourceFile::generate(index, 0))
            .collect();
        let mut mainline = vec![self.add_commit("main", &[], &initial_files)];
        for version in 1..self.size.commit_count {
            let files = self.generate_changes(version);
            mainline.push(self.add_commit("main", &[], &files));
        }
        mainline
    }

    /// Adds branches at random commits of `mainline`. A tenth are merged and a tenth squashed.
    fn add_branches(&mut self, mainline: &[String]) {
        let mut main_tip = mainline.last().unwrap().clone();
        for index in 0..self.size.branch_count {
            let branch = format!("topic/{index}");
            let mut tip = self.rng.choice(mainline).unwrap().clone();
            let files = self.generate_changes(self.size.commit_count + index);
            for file in files.chunks(1) {
                tip = self.add_commit(&branch, &[&tip], file);
            }

            match index % 10 {
                4 => main_tip = self.add_commit("main", &[&main_tip, &tip], &files),
                9 => main_tip = self.add_commit("main", &[&main_tip], &files),
                _ => {}
            }
        }
    }

    fn import(self, env: &BenchEnv) {
        let mut child = env
            .build_command(&["git", "fast-import", "--quiet"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let stdin = child.stdin.as_mut().unwrap();
        stdin.write_all(self.stream.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success(), "git fast-import failed");
    }
}

/// Creates the repository of `env`, unless an earlier run did.
///
/// If `source` is given, its files and history replace the generated ones of `main`.
pub fn create_repository(env: &BenchEnv, size: RepoSize, source: Option<&Path>) {
    let marker_path = env.home_directory.join("ready");
    if marker_path.exists() {
        return;
    }

    let mut history = HistoryBuilder::new(size);
    let mainline = match source {
        Some(source) => clone_mainline(env, source),
        None => {
            env.run_script("git init -qb main");
            history.add_mainline()
        }
    };
    history.add_branches(&mainline);
    history.import(env);

    create_worktrees(env, size.worktree_count);
    std::fs::write(marker_path, "").unwrap();
}

/// Clones `source` and returns its first-parent history, oldest first.
fn clone_mainline(env: &BenchEnv, source: &Path) -> Vec<String> {
    env.run_command(&["git", "clone", "-q", source.to_str().unwrap(), "."]);
    env.run_script(
        "git checkout -qB main
        git remote remove origin
        git rev-list --first-parent --reverse main >~/mainline",
    );
    let listing = std::fs::read_to_string(env.home_directory.join("mainline")).unwrap();
    listing.lines().map(String::from).collect()
}

/// Checks out `worktree_count` worktrees, a third of them dirty, and refreshes their indexes.
fn create_worktrees(env: &BenchEnv, worktree_count: usize) {
    let linked_count = worktree_count - 1;
    env.run_script(&format!(
        r#"git reset -q --hard
        git gc -q
        for n in $(seq 1 {linked_count}); do
            git worktree add -q ../shop.worktrees/topic/$n topic/$n
            [ $((n % 3)) != 0 ] || (
                cd ../shop.worktrees/topic/$n
                echo edit >>"$(git ls-files | tail -n 1)"
                echo new >notes.txt
            )
        done
        sleep 2
        for worktree in . ../shop.worktrees/topic/*; do git -C $worktree status; done"#
    ));
}
