//! Over random trees, a merge either changes nothing, or loses no byte of either checkout.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::list_seeds;
use crate::support::TestEnv;

/// The paths are few and nested, so that files, directories and symlinks often collide.
const PATHS: [&str; 9] = ["a", "b", "c", "d", "a/a", "a/b", "b/a", "c/a", "a/a/a"];
const IGNORE_RULES: [&str; 5] = ["/a", "b", "/c/", "a/a", "d"];

/// The content of each file, and the target of each symlink.
type DiskContent = BTreeMap<PathBuf, String>;

fn read_disk(root: &Path) -> DiskContent {
    let mut content = DiskContent::new();
    for entry in walkdir::WalkDir::new(root)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
    {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(root).unwrap().to_owned();
        if entry.path_is_symlink() {
            content.insert(
                path,
                fs::read_link(entry.path()).unwrap().display().to_string(),
            );
        } else if entry.file_type().is_file() {
            content.insert(path, fs::read_to_string(entry.path()).unwrap());
        }
    }
    content
}

struct TreeGenerator<'a> {
    env: &'a TestEnv,
    random: Rng,
    file_count: usize,
}

impl TreeGenerator<'_> {
    /// Deletes a random path in `root`, or replaces it with a unique file, a symlink or a clone.
    fn mutate_path(&mut self, root: &Path) {
        let relative_path = Path::new(self.random.choice(PATHS).unwrap());
        let mut path = root.to_owned();
        for component in relative_path {
            if path.is_symlink() || path.is_file() {
                fs::remove_file(&path).unwrap();
            }
            fs::create_dir_all(&path).unwrap();
            path.push(component);
        }
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        self.file_count += 1;
        match self.random.u8(..12) {
            0 => {}
            1 => symlink(self.random.choice(PATHS).unwrap(), path).unwrap(),
            2 => symlink(self.env.path("outside"), path).unwrap(),
            3 | 4 => {
                let commit = if self.random.bool() {
                    format!("commit_file b {}", self.file_count)
                } else {
                    ":".into()
                };
                self.env.sh(&format!(
                    "git clone -q ~/lib.git {0}; cd {0}; {commit}",
                    path.display()
                ));
            }
            _ => fs::write(path, format!("{}\n", self.file_count)).unwrap(),
        }
    }

    fn mutate_paths(&mut self, root: &Path, max_count: usize) {
        for _ in 0..self.random.usize(1..=max_count) {
            self.mutate_path(root);
        }
    }

    fn commit_mutations(&mut self, root: &Path, max_count: usize) {
        self.mutate_paths(root, max_count);
        self.env.sh(&format!(
            "cd {}; git add -fA; git commit -q --allow-empty -m Change",
            root.display()
        ));
    }
}

fn generate_checkouts(env: &TestEnv, seed: u64) {
    let mut generator = TreeGenerator {
        env,
        random: Rng::with_seed(seed),
        file_count: 0,
    };
    env.write("outside/a", "outside\n");
    env.sh("git clone -q --bare . ~/lib.git");
    let rules: Vec<&str> = IGNORE_RULES
        .into_iter()
        .filter(|_| generator.random.u8(..4) > 0)
        .collect();
    env.write("shop/.gitignore", rules.join("\n"));
    generator.commit_mutations(&env.repo, 2);
    env.add_worktree("x");
    generator.commit_mutations(&env.worktree_path("x"), 3);
    if generator.random.bool() {
        generator.mutate_paths(&env.worktree_path("x"), 2);
    }
    // Only a fast-forward gets git's own protection of ignored files.
    match generator.random.u8(..4) {
        0 => {}
        1 => generator.commit_mutations(&env.repo, 1),
        _ => env.commit_file("other", "1\n"),
    }
    generator.mutate_paths(&env.repo, 2);
}

fn read_git_state(env: &TestEnv) -> String {
    env.sh("git for-each-ref; git ls-files --stage; git -C ../shop.worktrees/x ls-files --stage")
}

/// Asserts that each merged gitlink names a commit of the remote or of the target's own clone.
#[track_caller]
fn assert_gitlinks_resolve(env: &TestEnv, old_tip: &str, seed: u64) {
    let changes = env.run_git(["diff-tree", "-r", "--no-renames", old_tip, "main"]);
    for line in changes.lines() {
        if let [_, "160000", _, commit, _, path] = line.split([' ', '\t']).collect::<Vec<_>>()[..] {
            let script = format!(
                "git -C ~/lib.git cat-file -e {commit} ||
                git --git-dir={path}/.git cat-file -e {commit}"
            );
            assert_eq!(env.run_shell(&script).code, 0, "seed {seed}: {line}");
        }
    }
}

/// Merges a random pair of checkouts, checks the result, and returns whether the merge succeeded.
fn check_merge(seed: u64) -> bool {
    let env = TestEnv::new();
    generate_checkouts(&env, seed);
    let roots = [
        env.repo.clone(),
        env.worktree_path("x"),
        env.path("outside"),
    ];
    let [old_target, old_source, old_outside] = roots.each_ref().map(|root| read_disk(root));
    let old_state = read_git_state(&env);
    let old_tip = env.rev_parse("main");

    let option = if seed.is_multiple_of(3) {
        "--squash"
    } else {
        ""
    };
    let output = env.run_gwt(&format!("merge x -m Work {option}"));
    let context = format!("seed {seed}: {}{}", output.stdout, output.stderr);
    env.sh("[ -e ../shop.worktrees/x ] || gwt restore x");
    let [target, source, outside] = roots.each_ref().map(|root| read_disk(root));
    assert_eq!(source, old_source, "{context}");
    assert_eq!(outside, old_outside, "{context}");
    if output.code != 0 {
        assert_eq!(output.code, 1, "{context}");
        assert_eq!(target, old_target, "{context}");
        assert_eq!(read_git_state(&env), old_state, "{context}");
        return false;
    }

    for (path, content) in &old_target {
        if target.get(path) == Some(content) {
            continue;
        }
        let committed = env
            .run_shell(&format!("git cat-file blob {old_tip}:{}", path.display()))
            .stdout;
        assert_eq!(
            committed,
            *content,
            "{} was lost, {context}",
            path.display()
        );
    }
    assert_gitlinks_resolve(&env, &old_tip, seed);
    true
}

#[test]
fn merge_changes_nothing_or_loses_nothing() {
    let seeds = list_seeds(60);
    let merge_count = seeds.clone().filter(|seed| check_merge(*seed)).count() as u64;
    assert!(
        (seeds.end / 10..=seeds.end * 9 / 10).contains(&merge_count),
        "{merge_count} merges of {seeds:?}"
    );
}
