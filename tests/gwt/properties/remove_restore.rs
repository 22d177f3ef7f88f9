//! Over random worktree states, `gwt remove` followed by `gwt restore` changes nothing.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::TestEnv;

const SEED_COUNT: usize = 20;
const RANDOM_STEP_COUNT: usize = 4;

/// Scripts that change the worktree. `$WORD` is unique text. Each script succeeds only if it has
/// reached its state; an earlier step may prevent that, such as a commit during a conflict.
const STEPS: [&str; 14] = [
    "echo $WORD >>file",
    "echo $WORD >staged; git add staged; echo more >>staged",
    "mkdir -p 'a dir'; echo $WORD >'a dir/é'; git add .; git write-tree",
    "echo $WORD >.env",
    "echo $WORD >new; git add -N new",
    "git add -A; git commit -qm $WORD",
    "git switch -q --detach; commit_file detached $WORD",
    "commit_file dropped $WORD; git reset -q --hard HEAD~",
    "git update-index --assume-unchanged file; echo $WORD >>file",
    "ln -s $WORD link; chmod +x file; mkdir -p empty",
    "git rm -q --cached .gitignore",
    "commit_file conflict $WORD
    ! git merge $(git -C ~/shop commit-tree -p main -m Other other^{tree})
    git rev-parse --verify MERGE_HEAD",
    "commit_file conflict $WORD
    echo dirty >>file
    ! git rebase --autostash other
    test -e $(git rev-parse --git-path rebase-merge/autostash)",
    "commit_file ours $WORD; git -C ~/shop merge -q x; git branch -u main",
];

/// Checks one random state and returns the indexes in [`STEPS`] of the scripts that succeeded.
fn check_round_trip(seed: usize) -> BTreeSet<usize> {
    let env = TestEnv::new();
    env.commit_file(".gitignore", ".env\n");
    env.run_git("switch -qc other");
    env.commit_file("conflict", "theirs\n");
    env.run_git("switch -q main");
    env.add_worktree("x");

    let mut random = Rng::with_seed(seed as u64);
    let mut step_indexes: Vec<usize> = (0..RANDOM_STEP_COUNT)
        .map(|_| random.usize(..STEPS.len()))
        .collect();
    // Every step is the last one for some seed.
    step_indexes.push(seed % STEPS.len());

    let mut completed_steps = BTreeSet::new();
    for index in step_indexes {
        let script = format!(
            "cd ~/shop.worktrees/x; WORD=w{index}s{seed}; {}",
            STEPS[index]
        );
        if env.run_shell(&script).code == 0 {
            completed_steps.insert(index);
        }
    }

    env.assert_restore_round_trip("x");
    completed_steps
}

#[test]
fn remove_then_restore_changes_nothing() {
    let mut completed_steps = BTreeSet::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..SEED_COUNT)
            .map(|seed| scope.spawn(move || check_round_trip(seed)))
            .collect();
        for thread in threads {
            completed_steps.extend(thread.join().unwrap());
        }
    });

    assert_eq!(completed_steps, (0..STEPS.len()).collect());
}
