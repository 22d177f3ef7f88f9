//! Tests of the arguments, environment and files that [`LaunchPlan::new`] plans.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;
use crate::agents::{
    AgentSettings, Conversation, ConversationMode, PermissionLevel, RoleDefinition,
};
use crate::config::tools::{AgentEntry, CommandKind};
use crate::launch::{ExecutionMode, Role, TaskFile};

/// The inputs of a launch in the worktree `/shop/fix`.
struct TestLaunch {
    agent: Agent,
    options: LaunchOptions,
    probes: ProbeResults,
}

impl TestLaunch {
    fn new(agent: Agent) -> Self {
        Self {
            agent,
            options: LaunchOptions::default(),
            probes: ProbeResults::default(),
        }
    }

    fn for_builtin(id: &str) -> Self {
        Self::new(Agent::stub_builtin(id))
    }

    fn for_custom_agent() -> Self {
        Self::new(Agent::stub_custom(AgentEntry {
            id: "aider".into(),
            kind: Some(CommandKind::Command),
            command: Some("aider".into()),
            ..AgentEntry::default()
        }))
    }

    /// Sets the worktree's conversations. `ids` are sorted newest first.
    fn set_conversations(&mut self, ids: &[&str]) {
        let conversations = ids.iter().map(|id| Conversation::new(id, "title", 0));
        self.probes.conversations = conversations.collect();
    }

    fn set_role(&mut self, tools: Option<&[&str]>) {
        self.options.role = Some(Role::stub(RoleDefinition {
            name: "reviewer".into(),
            body: "Review it.".into(),
            tools: tools.map(to_strings),
            ..RoleDefinition::default()
        }));
    }

    fn try_build_plan(&self) -> Result<LaunchPlan> {
        let worktree_env = WorktreeEnv {
            worktree: Path::new("/shop/fix"),
            branch: Some("fix"),
            port: Some(4000),
        };
        LaunchPlan::new(&self.agent, &self.options, &self.probes, worktree_env)
    }

    fn build_plan(&self) -> LaunchPlan {
        self.try_build_plan().unwrap()
    }

    fn get_error(&self) -> String {
        self.try_build_plan().err().unwrap().to_string()
    }
}

fn to_strings(args: &[&str]) -> Vec<String> {
    args.iter().map(|&arg| arg.to_owned()).collect()
}

#[test]
fn default_options_add_no_arguments() {
    let plan = TestLaunch::for_builtin("claude-code").build_plan();

    assert_eq!(
        plan.to_json(),
        json!({
            "program": "/bin/agent",
            "args": [],
            "cwd": "/shop/fix",
            "env": ["GWT_AGENT", "GWT_BRANCH", "GWT_MODEL", "GWT_PORT", "GWT_WORKTREE", "PWD"],
        })
    );
}

#[test]
fn worktree_variables_override_those_of_the_entry() {
    let mut launch = TestLaunch::for_custom_agent();
    launch.agent.entry.env = Some(BTreeMap::from([
        ("GWT_PORT".into(), "1".into()),
        ("THEME".into(), "dark".into()),
    ]));

    let env = launch.build_plan().env;

    assert_eq!(env.get("GWT_PORT").unwrap(), "4000");
    assert_eq!(env.get("THEME").unwrap(), "dark");
}

#[test]
fn interactive_arguments_are_in_order() {
    let mut launch = TestLaunch::for_builtin("codex-cli");
    launch.agent.entry.default_args = Some(to_strings(&["--search"]));
    launch.probes.capabilities = Some(Capabilities::from_iter(["--no-daemon"]));
    launch.set_conversations(&["newest", "older"]);
    launch.options = LaunchOptions {
        model: Some("large".into()),
        effort: Some("high".into()),
        conversation_mode: ConversationMode::Continue,
        permission_level: PermissionLevel::Ask,
        prompt: Some("-fix".into()),
        extra_args: to_strings(&["--no-alt-screen"]),
        ..LaunchOptions::default()
    };

    let plan = launch.build_plan();

    assert_eq!(
        plan.args.join(" "),
        "--search resume newest --no-daemon -m large -c model_reasoning_effort=\"high\" \
         -s read-only -a on-request --no-alt-screen -- -fix"
    );
    assert_eq!(plan.conversation_id.unwrap(), "newest");
}

#[test]
fn headless_run_resumes_last_and_omits_interactive_options() {
    let mut launch = TestLaunch::for_builtin("codex-cli");
    launch.probes.capabilities = Some(Capabilities::from_iter(["--no-daemon"]));
    launch.set_conversations(&["newest"]);
    launch.options.execution_mode = ExecutionMode::Headless;
    launch.options.conversation_mode = ConversationMode::Continue;
    launch.options.permission_level = PermissionLevel::Ask;
    launch.options.prompt = Some("fix".into());

    assert_eq!(
        launch.build_plan().args.join(" "),
        "exec --json -c approval_policy=\"never\" -s read-only resume newest -- fix"
    );
}

#[test]
fn headless_opencode_reads_prompt_from_stdin() {
    let mut launch = TestLaunch::for_builtin("opencode");
    launch.options.execution_mode = ExecutionMode::Headless;
    launch.options.prompt = Some("fix".into());

    let plan = launch.build_plan();

    assert_eq!(plan.args, ["run", "--format", "json", "--thinking"]);
    assert_eq!(plan.stdin.unwrap(), "fix");
}

#[test]
fn unsupported_level_is_error() {
    let mut launch = TestLaunch::for_builtin("codelia");
    launch.options.permission_level = PermissionLevel::ReadOnly;

    assert_eq!(
        launch.get_error(),
        "Codelia has no permission level \"read-only\""
    );
}

#[test]
fn extra_argument_cannot_override_level() {
    let mut launch = TestLaunch::for_builtin("gemini-cli");
    launch.options.permission_level = PermissionLevel::Ask;
    launch.options.extra_args = to_strings(&["--approvalMode=yolo"]);

    assert_eq!(
        launch.get_error(),
        "the argument --approval-mode would override the permission level \"ask\""
    );
}

#[test]
fn broad_rule_in_settings_is_overridden_in_inline_settings() {
    let mut launch = TestLaunch::for_builtin("claude-code");
    let settings = json!({"permissions": {"allow": ["Bash"]}});
    launch.probes.settings = vec![AgentSettings::stub_user_file(settings)];
    launch.options.permission_level = PermissionLevel::Ask;
    launch.options.extra_args = to_strings(&[r#"--settings={"theme":"dark"}"#]);

    assert_eq!(
        launch.build_plan().args,
        [
            "--permission-mode",
            "manual",
            r#"--settings={"theme":"dark","permissions":{"ask":["Bash"]}}"#
        ]
    );
}

#[test]
fn resume_without_id_is_ambiguous_among_several_conversations() {
    let mut launch = TestLaunch::for_builtin("claude-code");
    launch.set_conversations(&["newest", "older"]);
    launch.options.conversation_mode = ConversationMode::Resume;

    assert_eq!(
        launch.get_error(),
        "Claude Code has several conversations in /shop/fix"
    );
}

#[test]
fn conversation_of_another_worktree_is_not_resumed() {
    let mut launch = TestLaunch::for_builtin("claude-code");
    launch.set_conversations(&["newest"]);
    launch.options.conversation_mode = ConversationMode::Resume;
    launch.options.conversation_id = Some("other".into());

    assert_eq!(
        launch.get_error(),
        "Claude Code has no conversation \"other\" in /shop/fix"
    );
}

#[test]
fn prompt_that_agent_would_ignore_is_error() {
    let mut launch = TestLaunch::for_builtin("gemini-cli");
    launch.set_conversations(&["newest"]);
    launch.options.conversation_mode = ConversationMode::Continue;
    launch.options.prompt = Some("fix".into());

    assert_eq!(
        launch.get_error(),
        "Gemini CLI ignores a prompt when it opens an earlier conversation"
    );
}

#[test]
fn prompt_may_be_as_long_as_the_argument_limit() {
    let mut launch = TestLaunch::for_builtin("claude-code");

    launch.options.prompt = Some("x".repeat(MAX_ARGUMENT_BYTES));
    assert!(launch.try_build_plan().is_ok());

    launch.options.prompt = Some("x".repeat(MAX_ARGUMENT_BYTES + 1));
    assert_eq!(
        launch.get_error(),
        "the prompt is longer than the 131071 bytes that the system allows one argument"
    );
}

#[test]
fn role_is_an_inline_agent_for_claude() {
    let mut launch = TestLaunch::for_builtin("claude-code");
    launch.set_role(Some(&["view"]));

    assert_eq!(
        launch.build_plan().args,
        [
            "--agents",
            r#"{"reviewer":{"description":"reviewer","prompt":"Review it.","tools":["Read"]}}"#,
            "--agent=reviewer",
        ]
    );
}

#[test]
fn role_is_a_generated_file_for_gemini() {
    let mut launch = TestLaunch::for_builtin("gemini-cli");
    launch.set_role(None);

    let plan = launch.build_plan();

    let directory = plan.args[0].strip_prefix("--include-directories=").unwrap();
    let expected = GeneratedFile {
        path: Path::new(directory).join("GEMINI.md"),
        content: "Review it.".into(),
    };
    assert_eq!(plan.files, [expected]);
}

#[test]
fn role_precedes_prompt_without_system_instructions() {
    let mut launch = TestLaunch::for_custom_agent();
    launch.agent.entry.prompt_args = Some(to_strings(&["--message={prompt}"]));
    launch.options.prompt = Some("fix".into());
    launch.set_role(None);

    assert_eq!(launch.build_plan().args, ["--message=Review it.\n\nfix"]);
}

#[test]
fn role_that_cannot_reach_agent_is_error() {
    let mut launch = TestLaunch::for_custom_agent();
    launch.set_role(None);

    assert_eq!(
        launch.get_error(),
        "aider cannot be given a role in this launch"
    );
}

#[test]
fn tool_list_that_cannot_be_enforced_is_error() {
    let mut launch = TestLaunch::for_builtin("codex-cli");
    launch.set_role(Some(&["Read"]));

    assert_eq!(
        launch.get_error(),
        "Codex cannot be restricted to the tools that the role reviewer lists"
    );
}

#[test]
fn task_extends_the_users_system_prompt() {
    let task = TaskFile::with_goal("Fix the login");
    let mut launch = TestLaunch::for_builtin("claude-code");
    launch.probes.task = Some(task.clone());
    launch.options.extra_args = to_strings(&["--append-system-prompt", "Be brief."]);

    let plan = launch.build_plan();

    assert_eq!(
        plan.args[1],
        format!(
            "Be brief.\n\n{}",
            task.format_instructions(Path::new("/shop/fix"), Path::new("/shop/fix"))
        )
    );
    assert_eq!(plan.env.get("GWT_TASK").unwrap(), "/shop/fix/.gwt/task.md");
}

#[test]
fn secret_argument_is_masked_only_for_display() {
    let mut launch = TestLaunch::for_custom_agent();
    launch.options.extra_args = to_strings(&["--api-key", "s3cr3t-value-123"]);

    let plan = launch.build_plan();

    assert_eq!(plan.args, ["--api-key", "s3cr3t-value-123"]);
    assert_eq!(plan.to_json()["args"], json!(["--api-key", "***"]));
}
