//! An agent gets no more access than its permission level.
//!
//! These tests check the arguments and variables that gwt passes. The tests in `real_agents` check
//! their effect on the real agents.

mod arguments;
mod claude_code;
mod codelia;
mod codex;
mod copilot;
mod gemini;
mod opencode;

use crate::support::TestEnv;

/// Creates an environment with the fake built-in agent `program`, which prints nothing.
fn create_env(program: &str) -> TestEnv {
    let env = TestEnv::new();
    env.install_builtin_agent(program, "", "");
    env
}

/// Creates an environment with the fake built-in agent `program`, which prints a recorded `stream`.
fn create_replay_env(program: &str, stream: &str) -> TestEnv {
    let env = TestEnv::new();
    env.install_replay_agent(program, stream, "");
    env
}
