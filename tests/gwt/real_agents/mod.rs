//! The real agents, against a scripted model server. `tests/real-agents/run` runs these tests.

/// Defines an ignored test for each `name: agent, argument;`, which calls `$check`.
macro_rules! real_agent_tests {
    ($check:ident; $($name:ident: $agent:literal, $argument:expr;)*) => {$(
        #[test]
        #[ignore = "needs the real agent: see tests/real-agents/run"]
        fn $name() {
            $check($agent, $argument);
        }
    )*};
}

mod fixture;
mod levels;

use serde_json::{Value, json};

use self::fixture::{Fixture, terminate};
use crate::support::messages::{DETACH_HINT, ONE_SESSION_WAITING};
use crate::support::{TerminalSession, wait_until};

/// A part of gwt's error for an agent that cannot take a prompt when it continues a conversation.
const PROMPT_IGNORED_ERROR: &str = "ignores a prompt";

fn check_interactive_launch(agent: &str, model: &str) {
    let fixture = Fixture::new();
    start_conversation(&fixture, agent);
    continue_conversation(&fixture, agent);

    for (index, option) in list_options(&fixture, agent, model).iter().enumerate() {
        let terminal = fixture.launch(&format!("x -a {agent} {option} -p 'try{index}. NOTOOL'"));
        if agent == "claude-code" && option.ends_with("skip") {
            // Claude Code asks an ordinary user to confirm this level, and denies it to root.
            terminal.wait_for_screen(option, |screen| {
                screen.contains("Bypass Permissions") || screen.contains("root/sudo")
            });
        } else {
            fixture.wait_for_request(&terminal, &[&format!("try{index}.")]);
            terminate(terminal);
        }
    }
}

/// Starts a conversation in the worktree `x`, and asserts that no other worktree can continue it.
fn start_conversation(fixture: &Fixture, agent: &str) {
    let env = &fixture.env;
    let terminal = fixture.launch(&format!("x -a {agent} -p '-first NOTOOL'"));
    fixture.wait_for_request(&terminal, &["-first NOTOOL"]);
    wait_until("a conversation on disk", || {
        env.run_gwt("run x --continue --dry-run").code == 0
    });
    terminal.wait_for_text("Done");
    terminate(terminal);

    env.run_gwt(["run", "y", "-a", agent, "--continue"])
        .assert_failure("no conversation");
}

/// Continues the conversation in `x`, and waits until the model receives both prompts.
fn continue_conversation(fixture: &Fixture, agent: &str) {
    let dry_run = fixture.env.run_gwt("run x --continue -p more --dry-run");

    let terminal = if ["gemini-cli", "opencode"].contains(&agent) {
        dry_run.assert_failure(PROMPT_IGNORED_ERROR);
        let terminal = fixture.launch("x --continue");
        submit_prompt(&terminal, "second NOTOOL");
        terminal
    } else {
        dry_run.assert_success();
        fixture.launch("x --continue -p 'second NOTOOL'")
    };

    fixture.wait_for_request(&terminal, &["-first NOTOOL", "second NOTOOL"]);
    terminate(terminal);
}

/// Enters `prompt` into an agent that shows one earlier answer, and waits for the second answer.
fn submit_prompt(terminal: &TerminalSession, prompt: &str) {
    terminal
        .wait_for_text("Done")
        .paste(prompt)
        .wait_for_text(prompt);
    // An agent treats an Enter that closely follows a paste as part of the paste.
    wait_until("the prompt to be submitted", || {
        let screen = terminal.press("<enter>").screen_text();
        screen.matches("Done").count() > 1
    });
}

/// Returns the option for `model`, and one for each effort and permission level of `agent`.
fn list_options(fixture: &Fixture, agent: &str, model: &str) -> Vec<String> {
    let entries = fixture.env.run_gwt_json("agents --json");
    let mut entries = entries.as_array().unwrap().iter();
    let entry = entries.find(|entry| entry["id"] == agent).unwrap();

    let mut options = vec![format!("-m {model}")];
    for (field, flag) in [
        ("efforts", "--effort"),
        ("permissionLevels", "--permissions"),
    ] {
        for item in entry[field].as_array().unwrap() {
            let value = item.get("id").unwrap_or(item).as_str().unwrap();
            options.push(format!("{flag} {value}"));
        }
    }
    options
}

real_agent_tests! {
    check_interactive_launch;
    claude: "claude-code", "haiku";
    codex: "codex-cli", "some-model";
    gemini: "gemini-cli", "flash";
    opencode: "opencode", "mock/m1";
    copilot: "copilot", "m1";
}

/// Returns a prompt that makes the model server request a command that needs permission.
fn build_permission_prompt(agent: &str) -> String {
    let call = match agent {
        "claude-code" => json!(["Bash", {"command": "touch created"}]),
        "gemini-cli" => json!(["run_shell_command", {"command": "touch created"}]),
        _ => json!(["exec_command", {
            "cmd": "touch created",
            "sandbox_permissions": "require_escalated",
            "justification": "To create the file",
        }]),
    };

    let mut prompt = String::from("Write CALL:");
    for byte in call.to_string().bytes() {
        prompt += &format!("{byte:02x}");
    }
    prompt
}

fn check_session_states(agent: &str, model: &str) {
    let fixture = Fixture::with_slow_model();
    let env = &fixture.env;
    let prompt = build_permission_prompt(agent);
    env.sh(&format!(
        "gwt run x -a {agent} -m {model} --permissions ask --detach -p '{prompt}'"
    ));

    let terminal = env.spawn_terminal_with_size("exec gwt", 120, 50);
    terminal.wait_for_text("Worktrees").press("/x<tab>");
    fixture.wait_for_request(&terminal, &["CALL:"]);
    terminal
        .wait_for_text("1 working")
        .wait_for_text(ONE_SESSION_WAITING);
    env.run_gwt("send x no").assert_failure("dialog");

    // After an approval, Gemini CLI is reported as waiting until the turn ends. The user is still
    // attached then, and so has seen the result.
    let (state_after_approval, final_count) = if agent == "gemini-cli" {
        ("idle", "1 idle")
    } else {
        ("working", "1 done")
    };
    terminal.press("<enter>").wait_for_text(DETACH_HINT);
    wait_until("the agent to accept the approval", || {
        terminal.press("<enter>");
        env.run_gwt_json("ps --json")[0]["state"] == state_after_approval
    });
    terminal
        .press("<ctrl-q>")
        .wait_for_text(final_count)
        .wait_for_text("Done");

    let request_count = fixture.list_requests().len();
    terminal
        .press("iAgain NOTOOL<enter>")
        .wait_for_text("1 working");
    wait_until("the next request", || {
        fixture.list_requests().len() > request_count
    });
    terminal
        .press("<enter>")
        .wait_for_text(DETACH_HINT)
        .press("<esc-byte>");
    env.wait_for_session_state("x", "idle");
    terminal.wait_for_screen("the interruption", |screen| {
        screen.contains("nterrupted")
            || screen.contains("cancelled")
            || screen.matches("Again").count() == 1
    });
    assert!(
        terminal.screen_text().matches("Done").count() < 2,
        "the turn ended before Esc"
    );
    terminal.press("<ctrl-q>").wait_for_text("1 idle");
    env.sh("gwt stop x");
}

real_agent_tests! {
    check_session_states;
    claude_states: "claude-code", "haiku";
    codex_states: "codex-cli", "some-model";
    gemini_states: "gemini-cli", "flash";
}

fn check_headless_runs(agent: &str, model: &str) {
    let fixture = Fixture::new();
    let env = &fixture.env;
    let delegate = format!("gwt delegate -a {agent} -m {model}");
    env.sh("gwt task new 'Paint the shed' --branch x");

    let answer = env.sh(&format!("{delegate} x -p '-first one NOTOOL'"));
    assert!(answer.starts_with("Done"), "{answer}");
    assert!(fixture.has_request(&["Paint the shed", ".gwt/task.md", "-first one"]));

    env.worktree("x")
        .sh("echo 'Paint the door' >>.gwt/task.md; gwt delegate --continue -p 'second NOTOOL'");
    // Gemini CLI names the model in the URL, which the server does not log.
    let expected_model = if agent == "gemini-cli" {
        ""
    } else {
        model.trim_start_matches("mock/")
    };
    // Codex keeps the instructions that a conversation began with.
    let expected_task = if agent == "codex-cli" {
        "Paint the shed"
    } else {
        "Paint the door"
    };
    assert!(fixture.has_request(&["-first one", "second NOTOOL", expected_task, expected_model]));

    let runs = env.run_gwt_json("runs --json");
    assert!(runs[0]["conversation"].is_string(), "{runs}");
    assert_eq!(runs[0]["conversation"], runs[1]["conversation"]);
    for field in ["outputTokens", "costUsd"] {
        let first = runs[1][field].as_f64().unwrap_or(0.0);
        let second = runs[0][field].as_f64().unwrap_or(0.0);
        assert!(
            second <= first * 1.01,
            "{field} of the second run includes the first run: {runs}"
        );
    }

    let terminal = fixture.launch("x --continue");
    terminal.wait_for_text("second NOTOOL");
    terminate(terminal);

    let output = env.run_shell(&format!("{delegate} y -p FAIL400"));
    assert_eq!(output.assert_exit_code(1).stdout, "");
    let run = &env.run_gwt_json("runs --json")[0];
    assert_eq!(run["branch"], "y");
    assert_eq!(run["state"], "failed");

    for level in ["default", "read-only", "ask"] {
        env.sh(&format!("{delegate} z --permissions {level} -p NOTOOL"));
    }
}

real_agent_tests! {
    check_headless_runs;
    claude_delegated: "claude-code", "haiku";
    codex_delegated: "codex-cli", "some-model";
    gemini_delegated: "gemini-cli", "flash";
    opencode_delegated: "opencode", "mock/m1";
    copilot_delegated: "copilot", "m1";
}

/// The `tools` values of the roles that [`check_role_tools`] runs.
const ROLE_TOOL_LISTS: [&str; 3] = ["Read, mcp__one__alpha", "mcp__two__*", "[]"];

/// Asserts that the model is offered exactly `expected_tools` under each of [`ROLE_TOOL_LISTS`].
fn check_role_tools(agent: &str, expected_tools: [&str; 3]) {
    let fixture = Fixture::new();
    let env = &fixture.env;
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/real-agents/mcp_server.py"
    );
    let server = json!({"command": "python3", "args": [script], "tools": ["*"]});
    let config = json!({"mcpServers": {"one": server, "two": server}}).to_string();
    env.write(".claude.json", &config);
    env.write(".copilot/mcp-config.json", &config);
    env.sh("gwt task new 'Paint the shed' --branch x");

    for (tool_list, expected) in ROLE_TOOL_LISTS.into_iter().zip(expected_tools) {
        env.write(
            ".claude/agents/r.md",
            format!("---\ntools: {tool_list}\n---\nYou only look."),
        );
        env.write("requests", "");

        env.sh(&format!("gwt delegate x -a {agent} --role r -p NOTOOL"));

        let request = fixture.find_request(&["You only look.", "Paint the shed"]);
        assert_eq!(list_offered_tools(&request.unwrap()).join(" "), expected);
    }
}

/// Returns the sorted names of the tools in a logged request.
fn list_offered_tools(request: &str) -> Vec<String> {
    let request: Value = serde_json::from_str(request).unwrap();
    let body = request.get("body").unwrap_or(&request);
    let Some(tools) = body["tools"].as_array() else {
        return Vec::new();
    };

    let mut names: Vec<_> = tools
        .iter()
        .filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str())
        // This tool does nothing. It only fills a list that would otherwise be empty.
        .filter(|name| *name != "DeferredToolPlaceholder")
        .map(String::from)
        .collect();
    names.sort();
    names
}

real_agent_tests! {
    check_role_tools;
    claude_role: "claude-code", ["Read mcp__one__alpha", "mcp__two__alpha mcp__two__beta", ""];
    copilot_role: "copilot", ["one-alpha view", "two-alpha two-beta", ""];
}
