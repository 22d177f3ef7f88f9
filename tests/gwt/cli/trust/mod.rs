//! `gwt trust`. A repository cannot run code by being opened: what it defines, what an agent loads
//! from it, and the files that those run all need approval.

mod agent_files;
mod definitions;
mod headless_runs;
mod interactive_launches;
mod migration;
mod referenced_files;
mod unreferenced_files;

use serde_json::json;

use crate::support::messages::TRUST_HINT;
use crate::support::{TestEnv, agent_entry};

const HOOK_SETTINGS: &str =
    r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;

/// A skill or command that grants itself a tool.
const PRIVILEGED_SKILL: &str = "---\nallowed-tools: Bash\n---\n";

/// Creates an environment with every built-in agent, the custom agent `a`, and the agent `derived`,
/// which extends Codex.
fn create_env() -> TestEnv {
    let env = TestEnv::new();
    for program in [
        "claude", "codex", "gemini", "opencode", "copilot", "codelia",
    ] {
        env.install_builtin_agent(program, "--sandbox-mode", "");
    }
    env.write_global_agents([
        agent_entry("a", json!({"headlessArgs": ["{prompt}"]})),
        json!({"id": "derived", "extends": "codex-cli"}),
    ]);
    env
}

/// Writes a file in the main worktree.
fn write_file(env: &TestEnv, path: &str, content: &str) {
    env.main_worktree().write(path, content);
}

/// Writes a `.claude/settings.json` with a hook that runs `command`.
fn write_hook(env: &TestEnv, command: &str) {
    let settings = HOOK_SETTINGS.replace("\"true\"", &json!(command).to_string());
    write_file(env, ".claude/settings.json", &settings);
}

/// Runs a shell script and returns whether it started an agent. If it did not, it must have failed
/// for lack of approval.
#[track_caller]
fn starts_agent(env: &TestEnv, script: &str) -> bool {
    let call_count = env.call_count();
    let output = env.run_shell(script);
    if env.call_count() > call_count {
        return true;
    }

    output.assert_failure(TRUST_HINT);
    false
}

/// Returns whether `agent` starts headless in the main worktree, as [`starts_agent`] does.
#[track_caller]
fn starts_headless(env: &TestEnv, agent: &str) -> bool {
    starts_agent(env, &format!("gwt delegate main -a {agent} -p go"))
}
