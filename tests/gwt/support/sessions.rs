//! Fake agents for background sessions, and access to the tmux server of a [`TestEnv`].

use super::{TestEnv, send_signal, wait_until};

/// A fake agent that appends each input line to `~/agent-input` and reports it as its state.
pub const STATE_REPORTER: &str = r#"printf '\033]7501;state=idle\007ready\n'
while read -r line; do
    printf '%s\n' "$line" >>~/agent-input
    printf '\033]7501;state=%s\007' "$line"
done"#;

/// A fake agent that copies its raw input to `~/agent-input`, and prints the text that is passed to
/// [`TestEnv::print_in_agent`].
pub const INPUT_RECORDER: &str = r#"stty raw -echo
: >~/agent-input; cat </dev/tty >>~/agent-input &
while :; do if [ -e ~/output ]; then cat ~/output; rm ~/output; fi; sleep 0.02; done"#;

impl TestEnv {
    /// Creates an environment with tmux and the global agent `a`, which runs `script`. If tmux is
    /// not installed, reports the test as skipped and returns `None`.
    #[track_caller]
    pub fn with_tmux(script: &str) -> Option<Self> {
        let env = Self::with_agent(script);
        env.require_program("tmux").then_some(env)
    }

    /// Runs a tmux command on this environment's server and returns its trimmed stdout.
    #[track_caller]
    pub fn run_tmux(&self, args: &str) -> String {
        self.sh(&format!("tmux -S ~/.gwt/sessions/tmux {args}"))
    }

    /// Makes an [`INPUT_RECORDER`] agent print `output`, and waits until its host has processed it.
    #[track_caller]
    pub fn print_in_agent(&self, output: &str) {
        let marker = format!("marker{}", fastrand::u32(..));
        let screen = format!("\x1b[2J\x1b[H{marker}\r\n{output}\x1b[1;30Hend");
        self.write("next-output", screen);
        std::fs::rename(self.path("next-output"), self.path("output")).unwrap();

        wait_until("the agent's output in tmux", || {
            let screen = self.run_tmux("capture-pane -p");
            let first_line = screen.lines().next().unwrap_or_default();
            first_line.starts_with(&marker) && first_line.ends_with("end")
        });
    }

    /// Kills the host of every session, and waits until all sessions are listed as interrupted.
    #[track_caller]
    pub fn kill_session_hosts(&self) {
        for pid in self.run_tmux("list-panes -a -F '#{pane_pid}'").lines() {
            send_signal(pid, "KILL");
        }

        wait_until("all sessions to be interrupted", || {
            let sessions = self.run_gwt_json("ps --json");
            let mut sessions = sessions.as_array().unwrap().iter();
            sessions.all(|session| session["interrupted"] == true)
        });
    }

    /// Returns how many sessions `gwt ps` lists.
    #[track_caller]
    pub fn session_count(&self) -> usize {
        self.run_gwt_json("ps --json").as_array().unwrap().len()
    }
}
