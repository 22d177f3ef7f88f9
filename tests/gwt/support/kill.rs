//! Crash injection: kills gwt just before or just after a chosen git command.

use super::{CommandOutput, TestEnv};

impl TestEnv {
    /// Runs `gwt ARGS` and sends it SIGKILL at `step`, counted from 0.
    ///
    /// Each git command whose arguments match the shell pattern `git_pattern` has two steps: one
    /// before it runs and one after. If `step` is past the last step, gwt runs to completion.
    pub fn run_gwt_killed_at(&self, step: usize, git_pattern: &str, args: &str) -> CommandOutput {
        let run_git = "bash -c 'exec -a git real-git \"$@\"' - \"$@\"";
        let count_step = "n=0; until mkdir ~/step-$n 2>/dev/null; do n=$((n+1)); done";
        let kill_at_step = format!(
            "case \" $* \" in {git_pattern}) {count_step}; \
             [ $n != {step} ] || {{ kill -9 $PPID; exit; }};; esac"
        );

        self.sh("mv ~/bin/git ~/bin/real-git");
        self.write_script(
            "bin/git",
            &format!("{kill_at_step}\n{run_git}; code=$?\n{kill_at_step}\nexit $code"),
        );
        let output = self.run_shell(&format!("exec gwt {args}"));
        self.sh("mv ~/bin/real-git ~/bin/git");
        output
    }
}
