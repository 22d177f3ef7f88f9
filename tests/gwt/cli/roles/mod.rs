//! Role files and `--role`.

mod approval;
mod enforcement;
mod lookup;
mod parsing;

use serde_json::Value;

use crate::support::{CommandOutput, TestEnv};

const USER_ROLES: &str = ".claude/agents";
const REPOSITORY_ROLES: &str = "shop/.claude/agents";

/// Creates an environment in which every built-in agent is installed.
fn create_env() -> TestEnv {
    let env = TestEnv::new();
    for program in [
        "claude", "codex", "gemini", "opencode", "copilot", "codelia",
    ] {
        env.install_builtin_agent(program, "", "");
    }
    env
}

/// Writes a role file whose prompt is its own `path`.
fn write_role(env: &TestEnv, directory: &str, path: &str, front_matter: &str) {
    env.write(
        &format!("{directory}/{path}"),
        format!("---\n{front_matter}\n---\n{path}\n"),
    );
}

/// Runs `gwt run --dry-run --json` with `options`.
fn plan_launch(env: &TestEnv, options: &str) -> CommandOutput {
    env.run_gwt(&format!("run --dry-run --json {options}"))
}

/// Returns the arguments in the output of a successful [`plan_launch`].
#[track_caller]
fn parse_planned_args(output: &CommandOutput) -> Vec<String> {
    assert_eq!(output.code, 0, "{}", output.stderr);
    serde_json::from_value(output.parse_json()["args"].take()).unwrap()
}

/// Returns the agent definition for Claude Code in the output of a successful [`plan_launch`].
#[track_caller]
fn parse_claude_definition(output: &CommandOutput) -> Value {
    let args = parse_planned_args(output);
    let index = args.iter().position(|arg| arg == "--agents").unwrap();
    let agents: Value = serde_json::from_str(&args[index + 1]).unwrap();
    agents.as_object().unwrap().values().next().unwrap().clone()
}
