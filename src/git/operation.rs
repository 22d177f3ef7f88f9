//! Detection of a rebase, merge or similar operation that is in progress in a worktree.

use std::path::Path;

use super::command::Git;
use super::worktree::find_git_dir;

/// Entries of a git directory, each with the operation that it indicates, in order of precedence.
const OPERATION_MARKERS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
    ("BISECT_START", "bisect"),
];

/// The markers that are refs, which a reftable does not store as files.
const REF_MARKERS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];

/// Returns the name of the operation that is in progress in `worktree`, such as `rebase`.
pub fn find_operation_in_progress(worktree: &Path) -> Option<&'static str> {
    let git_dir = find_git_dir(worktree)?;
    OPERATION_MARKERS
        .into_iter()
        .find(|(marker, _)| has_marker(worktree, &git_dir, marker))
        .map(|(_, operation)| operation)
}

/// Returns true if `git merge --squash` has run in `worktree`, with no commit or reset since.
pub fn has_pending_squash(worktree: &Path) -> bool {
    find_git_dir(worktree).is_some_and(|git_dir| git_dir.join("SQUASH_MSG").exists())
}

fn has_marker(worktree: &Path, git_dir: &Path, marker: &str) -> bool {
    if REF_MARKERS.contains(&marker) && git_dir.join("reftable").exists() {
        let git = Git::new(worktree).args(["show-ref", "--exists", marker]);
        return git.run().is_ok();
    }
    git_dir.join(marker).exists()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn find_operation(markers: &[&str]) -> Option<&'static str> {
        let worktree = tempfile::tempdir().unwrap();
        let git_dir = worktree.path().join(".git");
        fs::create_dir(&git_dir).unwrap();
        for marker in markers {
            fs::write(git_dir.join(marker), "").unwrap();
        }
        find_operation_in_progress(worktree.path())
    }

    #[test]
    fn idle_worktree_has_no_operation() {
        assert_eq!(find_operation(&["ORIG_HEAD"]), None);
    }

    #[test]
    fn rebase_takes_precedence_over_its_steps() {
        assert_eq!(
            find_operation(&["MERGE_HEAD", "rebase-merge"]),
            Some("rebase")
        );
    }

    #[test]
    fn revert_takes_precedence_over_sequencer() {
        assert_eq!(
            find_operation(&["sequencer", "REVERT_HEAD"]),
            Some("revert")
        );
    }
}
