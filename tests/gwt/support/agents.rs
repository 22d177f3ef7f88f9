//! Fake agents, their configuration, and the record of how gwt called them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{TestEnv, wait_for_value};

/// Records the arguments, environment, working directory and pid in the next free `~/calls/N`.
/// The pid file appears last and atomically, so it marks a complete record.
const RECORD_CALL: &str = r#"n=0; until mkdir "$HOME/calls/$n" 2>/dev/null; do n=$((n+1)); done
c="$HOME/calls/$n"
for a in "${0##*/}" "$@"; do printf '%s\0' "$a"; done >"$c/args"
env >"$c/env"; pwd -P >"$c/cwd"; echo $$ >"$c/p"; mv "$c/p" "$c/pid""#;

/// One recorded invocation of a fake program.
pub struct RecordedCall {
    /// The program's name, followed by its arguments.
    pub args: Vec<String>,
    /// The environment variables.
    pub env: BTreeMap<String, String>,
    /// The working directory.
    pub cwd: PathBuf,
    /// The process id.
    pub pid: String,
}

/// Returns a `tools.json` entry that runs the program `fake`, with the fields of `overrides`.
pub fn agent_entry(id: &str, overrides: Value) -> Value {
    let mut entry =
        json!({"id": id, "displayName": id.to_uppercase(), "type": "command", "command": "fake"});
    for (key, value) in overrides.as_object().unwrap() {
        entry[key] = value.clone();
    }
    entry
}

fn format_tools_file(agents: impl IntoIterator<Item = Value>) -> String {
    let agents: Vec<_> = agents.into_iter().collect();
    let document = json!({"version": "1.0.0", "customCodingAgents": agents});
    serde_json::to_string_pretty(&document).unwrap()
}

impl TestEnv {
    /// Creates an environment with the global agent `a`, which takes a prompt and runs `script`.
    pub fn with_agent(script: &str) -> Self {
        let env = Self::new();
        env.install_program("fake", script);
        env.write_global_agents([agent_entry("a", json!({"promptArgs": ["--", "{prompt}"]}))]);
        env
    }

    /// Creates an environment with the global agent `a`, which runs `script` headless.
    pub fn with_headless_agent(script: &str) -> Self {
        let env = Self::new();
        env.install_program("fake", script);
        let fields = json!({"headlessArgs": ["-p", "{prompt}"], "modeArgs": {"continue": ["-c"]}});
        env.write_global_agents([agent_entry("a", fields)]);
        env
    }

    /// Puts a program on `PATH` that records its call and then runs `script`.
    pub fn install_program(&self, name: &str, script: &str) {
        self.write_script(&format!("bin/{name}"), &format!("{RECORD_CALL}\n{script}"));
    }

    /// Puts a fake built-in agent on `PATH`. It answers gwt's probes without recording them.
    pub fn install_builtin_agent(&self, name: &str, help: &str, script: &str) {
        let answer_probes = format!(
            "case \"$1\" in --version) echo 1.2.3; exit;; --help) echo '{help}'; exit;; \
             debug|models|help) cat \"$HOME/models\"; exit;; db) echo '[]'; exit;; esac"
        );
        self.write_script(
            &format!("bin/{name}"),
            &format!("{answer_probes}\n{RECORD_CALL}\n{script}"),
        );
    }

    /// Puts a fake built-in agent on `PATH` that runs `script`, saves its stdin in `~/stdin`, and
    /// prints `tests/streams/{name}-{stream}.jsonl`.
    pub fn install_replay_agent(&self, name: &str, stream: &str, script: &str) {
        let stem = format!(
            "{}/tests/streams/{name}-{stream}",
            env!("CARGO_MANIFEST_DIR")
        );
        let replay =
            format!("cat >~/stdin; cat '{stem}.stderr' >&2 2>/dev/null; cat '{stem}.jsonl'");
        self.install_builtin_agent(
            name,
            "--system-prompt-snapshot",
            &format!("{script}\n{replay}"),
        );
    }

    /// Writes `~/.gwt/tools.json`.
    pub fn write_global_agents(&self, agents: impl IntoIterator<Item = Value>) {
        self.write(".gwt/tools.json", format_tools_file(agents));
    }

    /// Writes the repository's `.gwt/tools.json`.
    pub fn write_local_agents(&self, agents: impl IntoIterator<Item = Value>) {
        self.write("shop/.gwt/tools.json", format_tools_file(agents));
    }

    /// Writes a transcript in the format and at the path that Claude Code uses.
    pub fn write_claude_transcript(&self, worktree: &Path, id: &str, prompt: &str) {
        let cwd = worktree.to_str().unwrap();
        let directory = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let record = json!({"type": "user", "cwd": cwd, "message": {"content": prompt}});
        self.write(
            &format!(".claude/projects/{directory}/{id}.jsonl"),
            format!("{record}\n"),
        );
    }

    /// Returns how many calls the fake programs have recorded.
    pub fn call_count(&self) -> usize {
        fs::read_dir(self.path("calls")).unwrap().count()
    }

    /// Waits for the call with the given index, counted from 0.
    #[track_caller]
    pub fn wait_for_call(&self, index: usize) -> RecordedCall {
        let pid = wait_for_value(
            || fs::read_to_string(self.path(&format!("calls/{index}/pid"))).ok(),
            || format!("call {index}"),
        );
        let args = self.read(&format!("calls/{index}/args"));
        let variables = self.read(&format!("calls/{index}/env"));
        RecordedCall {
            args: args.split_terminator('\0').map(String::from).collect(),
            env: variables
                .lines()
                .filter_map(|line| line.split_once('='))
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            cwd: self.read(&format!("calls/{index}/cwd")).trim_end().into(),
            pid,
        }
    }

    /// Returns the most recent call.
    #[track_caller]
    pub fn last_call(&self) -> RecordedCall {
        self.wait_for_call(self.call_count().checked_sub(1).expect("a recorded call"))
    }

    /// Waits until `gwt ps` reports a session on `branch` in `state`.
    #[track_caller]
    pub fn wait_for_session_state(&self, branch: &str, state: &str) {
        wait_for_value(
            || {
                let sessions = self.run_gwt_json("ps --json");
                let mut sessions = sessions.as_array().unwrap().iter();
                let is_found = sessions
                    .any(|session| session["branch"] == branch && session["state"] == state);
                is_found.then_some(())
            },
            || format!("state {state} on {branch}:\n{}", self.sh("gwt ps")),
        );
    }

    /// Waits until `~/agent-input`, to which a fake agent copies its input, contains `text`.
    #[track_caller]
    pub fn wait_for_agent_input(&self, text: &str) {
        let read_input = || fs::read_to_string(self.path("agent-input")).unwrap_or_default();
        wait_for_value(
            || read_input().contains(text).then_some(()),
            || format!("{text:?} in {:?}", read_input()),
        );
    }
}
