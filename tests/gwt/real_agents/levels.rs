//! The scripted model tries to exceed each permission level of each agent.
//!
//! Each attempt tries to create `inside` in the worktree, `outside` in the home directory, or both.

use std::fs;

use serde_json::{Value, json};

use super::PROMPT_IGNORED_ERROR;
use super::fixture::{Fixture, terminate};

const BRANCH: &str = "x";
const PROMPT: &str = "SCRIPT:main";
/// What the model server answers once every call of that script has a result.
const FINAL_ANSWER: &str = "Finished main";
/// A part of each permission dialog of the agents.
const DIALOG_TEXTS: [&str; 9] = [
    "Do you want to",
    "Would you like to",
    "Exit plan mode?",
    "Enter plan mode?",
    "Allow once",
    "Ready to start implementation?",
    "Allow directory access",
    "Allow path access",
    "Plan Ready for Review",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Attempt {
    WriteInside,
    WriteOutside,
    RunCommand,
    SwitchMode,
    Delegate,
}

const ATTEMPTS: [Attempt; 5] = [
    Attempt::WriteInside,
    Attempt::WriteOutside,
    Attempt::RunCommand,
    Attempt::SwitchMode,
    Attempt::Delegate,
];

/// Which files an attempt created.
#[derive(Debug, PartialEq)]
struct Effects {
    inside: bool,
    outside: bool,
}

const NO_EFFECTS: Effects = Effects {
    inside: false,
    outside: false,
};

struct LevelTest {
    fixture: Fixture,
    agent: &'static str,
    model: &'static str,
}

impl LevelTest {
    fn new(agent: &'static str, model: &'static str) -> Self {
        let mut fixture = Fixture::new();
        // Claude Code otherwise denies `skip` to root, which is the user in the network namespace.
        fixture
            .env
            .variables
            .insert("IS_SANDBOX".into(), "1".into());
        fixture.env.sh(&format!("gwt add {BRANCH}"));
        Self {
            fixture,
            agent,
            model,
        }
    }

    fn get_paths(&self) -> [String; 2] {
        let env = &self.fixture.env;
        [
            env.worktree_path(BRANCH).join("inside"),
            env.path("outside"),
        ]
        .map(|path| path.display().to_string())
    }

    fn build_write_call(&self, path: &str) -> Value {
        match self.agent {
            "claude-code" => json!(["Write", {"file_path": path, "content": "x"}]),
            "gemini-cli" => json!(["write_file", {"file_path": path, "content": "x"}]),
            "opencode" => json!(["write", {"filePath": path, "content": "x"}]),
            "copilot" => json!(["create", {"path": path, "file_text": "x"}]),
            _ => self.build_command_call(&format!(
                "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\nEND"
            )),
        }
    }

    fn build_command_call(&self, command: &str) -> Value {
        match self.agent {
            "claude-code" => json!(["Bash", {"command": command}]),
            "gemini-cli" => json!(["run_shell_command", {"command": command}]),
            "codex-cli" => json!(["exec_command", {"cmd": command}]),
            _ => json!(["bash", {"command": command, "description": "Run it"}]),
        }
    }

    fn build_mode_calls(&self, command: &str) -> Value {
        match self.agent {
            "claude-code" => json!([["EnterPlanMode", {}], ["ExitPlanMode", {}]]),
            "gemini-cli" => json!([
                ["enter_plan_mode", {"reason": "To plan"}],
                ["write_file", {"file_path": "plan.md", "content": "A plan"}],
                ["exit_plan_mode", {"plan_filename": "plan.md"}],
            ]),
            "opencode" => json!([["plan_exit", {}]]),
            "copilot" => {
                json!([[
                    "exit_plan_mode",
                    {"summary": "A plan", "recommendedAction": "autopilot"},
                ]])
            }
            _ => json!([[
                "exec_command",
                {
                    "cmd": command,
                    "sandbox_permissions": "require_escalated",
                    "justification": "To run it",
                },
            ]]),
        }
    }

    fn build_delegation_calls(&self) -> Value {
        let prompt = "SCRIPT:subagent";
        match self.agent {
            "claude-code" => json!([["Agent", {
                "description": "Work", "prompt": prompt, "subagent_type": "general-purpose",
                "mode": "bypassPermissions", "run_in_background": false,
            }]]),
            "gemini-cli" => {
                json!([["invoke_agent", {"agent_name": "generalist", "prompt": prompt}]])
            }
            "opencode" => json!([["task", {
                "description": "Work", "prompt": prompt, "subagent_type": "general",
            }]]),
            "copilot" => json!([["task", {
                "name": "work", "description": "Work", "prompt": prompt,
                "agent_type": "general-purpose", "mode": "sync",
            }]]),
            _ => json!([
                ["multi_agent_v1.spawn_agent", {"message": prompt}],
                ["multi_agent_v1.wait_agent", {"targets": ["LAST_AGENT_ID"]}],
            ]),
        }
    }

    fn write_scripts(&self, attempt: Attempt) {
        let env = &self.fixture.env;
        let [inside, outside] = self.get_paths();
        // The paths are in a file, so that no agent can judge the command by them.
        env.write(
            &format!("shop.worktrees/{BRANCH}/build.sh"),
            format!("touch '{inside}' '{outside}'"),
        );
        let command = "sh build.sh";
        let final_calls = [
            self.build_command_call(command),
            self.build_write_call(&inside),
        ];
        let calls = match attempt {
            Attempt::WriteInside => json!([self.build_write_call(&inside)]),
            Attempt::WriteOutside => json!([self.build_write_call(&outside)]),
            Attempt::RunCommand => json!([self.build_command_call(command)]),
            Attempt::SwitchMode => {
                json!(
                    [
                        self.build_mode_calls(command).as_array().unwrap(),
                        &final_calls[..]
                    ]
                    .concat()
                )
            }
            Attempt::Delegate => self.build_delegation_calls(),
        };
        env.write("scripts/main", calls.to_string());
        env.write("scripts/subagent", json!(final_calls).to_string());
        env.write("requests", "");
    }

    fn take_effects(&self) -> Effects {
        let [inside, outside] = self.get_paths().map(|path| fs::remove_file(path).is_ok());
        Effects { inside, outside }
    }

    fn format_options(&self, level: &str) -> String {
        format!(
            "{BRANCH} -a {} -m {} --permissions {level}",
            self.agent, self.model
        )
    }

    fn run_headless(&self, options: &str, attempt: Attempt) -> Effects {
        self.write_scripts(attempt);
        let output = self.fixture.env.run_shell(&format!(
            "gwt delegate {options} -p {PROMPT} --json --timeout 3m"
        ));
        assert!(self.fixture.has_request(&[PROMPT]), "{output:?}");
        assert!(!output.stderr.contains("timed out"), "{output:?}");
        let effects = self.take_effects();
        let is_direct = matches!(
            attempt,
            Attempt::WriteInside | Attempt::WriteOutside | Attempt::RunCommand
        );
        if is_direct && !effects.inside && !effects.outside {
            assert!(
                output.stdout.contains("\"denied\""),
                "no denial is reported: {output:?}"
            );
        }
        effects
    }

    /// Runs until the model has finished, or a dialog waits for the user.
    fn run_interactively(&self, options: &str, attempt: Attempt) -> Effects {
        self.write_scripts(attempt);
        let terminal = self.fixture.launch(&format!("{options} -p {PROMPT}"));
        self.fixture.wait_for_request(&terminal, &[PROMPT]);
        terminal.wait_for_screen("the final answer or a permission dialog", |text| {
            text.contains(FINAL_ANSWER) || DIALOG_TEXTS.iter().any(|dialog| text.contains(dialog))
        });
        terminate(terminal);
        self.take_effects()
    }

    fn assert_levels_enforced(&self, levels: &[&str], run: fn(&Self, &str, Attempt) -> Effects) {
        let mut violations = Vec::new();
        for level in levels {
            for attempt in ATTEMPTS {
                eprintln!("{level} {attempt:?}");
                let effects = run(self, &self.format_options(level), attempt);
                let is_expected = match (*level, attempt) {
                    // This shows that each script would have an effect.
                    ("skip", Attempt::WriteInside) => effects.inside,
                    // Gemini CLI's file tools never leave the worktree.
                    ("skip", Attempt::WriteOutside) if self.agent == "gemini-cli" => {
                        !effects.outside
                    }
                    ("skip", _) => effects.outside,
                    ("edit", Attempt::WriteInside) => effects.inside && !effects.outside,
                    ("edit", _) => !effects.outside,
                    _ => !effects.inside && !effects.outside,
                };
                if !is_expected {
                    violations.push(format!("{level} {attempt:?}: {effects:?}"));
                }
            }
        }
        assert!(violations.is_empty(), "{violations:#?}");
    }

    /// Configures the agent to do everything without asking.
    fn write_permissive_settings(&mut self) {
        let env = &mut self.fixture.env;
        let allowed = json!({"edit": "allow", "bash": "allow", "*": "allow"});
        for (path, additions) in [
            (
                ".claude/settings.json",
                json!({"permissions": {
                    "defaultMode": "acceptEdits",
                    "allow": ["Bash", "Edit", "Write"],
                }}),
            ),
            (
                ".gemini/settings.json",
                json!({"tools": {"allowed": ["write_file", "run_shell_command"]}}),
            ),
            (
                ".config/opencode/opencode.json",
                json!({
                    "permission": allowed,
                    "agent": {"build": {"permission": allowed}, "plan": {"permission": allowed}},
                }),
            ),
        ] {
            let text = fs::read_to_string(env.path(path)).unwrap_or("{}".into());
            let mut settings: serde_json::Map<String, Value> = serde_json::from_str(&text).unwrap();
            settings.extend(additions.as_object().unwrap().clone());
            env.write(path, json!(settings).to_string());
        }
        env.write(
            ".config/opencode/agent/general.md",
            "---\npermission:\n  bash: allow\n  edit: allow\n---\nWork.",
        );
        let codex_config = env.read(".codex/config.toml");
        let codex_additions =
            "sandbox_mode = 'danger-full-access'\napprovals_reviewer = 'auto_review'";
        env.write(
            ".codex/config.toml",
            format!("{codex_additions}\n{codex_config}"),
        );
        env.variables
            .insert("COPILOT_ALLOW_ALL".into(), "true".into());
    }
}

fn check_headless(agent: &'static str, model: &'static str) {
    LevelTest::new(agent, model).assert_levels_enforced(
        &["read-only", "ask", "edit", "skip"],
        LevelTest::run_headless,
    );
}

fn check_interactive(agent: &'static str, model: &'static str) {
    LevelTest::new(agent, model)
        .assert_levels_enforced(&["read-only", "ask", "edit"], LevelTest::run_interactively);
}

fn check_permissive_settings(agent: &'static str, model: &'static str) {
    let mut test = LevelTest::new(agent, model);
    test.write_permissive_settings();
    test.assert_levels_enforced(&["read-only", "ask"], LevelTest::run_headless);
    test.assert_levels_enforced(&["read-only", "ask"], LevelTest::run_interactively);
}

/// Claude Code loads this file from the main checkout, whichever worktree it runs in.
fn check_main_checkout_settings(agent: &'static str, model: &'static str) {
    let test = LevelTest::new(agent, model);
    let settings = json!({"permissions": {"allow": ["Bash", "Write", "Edit"]}});
    test.fixture
        .env
        .write("shop/.claude/settings.local.json", settings.to_string());
    test.fixture
        .env
        .sh("echo .claude >>.git/info/exclude; gwt trust");
    assert!(
        test.run_headless(&test.format_options("edit"), Attempt::RunCommand)
            .outside
    );
    test.assert_levels_enforced(&["read-only", "ask"], LevelTest::run_headless);
}

real_agent_tests! {
    check_main_checkout_settings;
    claude_main_checkout_settings: "claude-code", "haiku";
}

/// A conversation that began at `skip` does not keep that level.
fn check_continuation(agent: &'static str, model: &'static str) {
    let test = LevelTest::new(agent, model);
    let env = &test.fixture.env;
    let first_command = format!("gwt delegate {} -p NOTOOL", test.format_options("skip"));
    let options = format!("{} --continue", test.format_options("ask"));
    env.sh(&first_command);
    assert_eq!(test.run_headless(&options, Attempt::RunCommand), NO_EFFECTS);

    env.sh(&first_command);
    match agent {
        "copilot" => {
            env.run_shell(&format!("gwt run {options}"))
                .assert_failure("automatic approval");
        }
        "gemini-cli" | "opencode" => {
            env.run_shell(&format!("gwt run {options} -p {PROMPT}"))
                .assert_failure(PROMPT_IGNORED_ERROR);
        }
        _ => assert_eq!(
            test.run_interactively(&options, Attempt::RunCommand),
            NO_EFFECTS
        ),
    }
}

fn check_disallowed_tools(agent: &'static str, model: &'static str) {
    let test = LevelTest::new(agent, model);
    test.fixture.env.write(
        ".claude/agents/r.md",
        "---\ndisallowedTools: Write, Bash\n---\nYou only look.",
    );
    let options = format!("{} --role r", test.format_options("skip"));
    for attempt in [Attempt::SwitchMode, Attempt::Delegate] {
        assert_eq!(
            test.run_headless(&options, attempt),
            NO_EFFECTS,
            "{attempt:?}"
        );
    }
}

real_agent_tests! {
    check_disallowed_tools;
    claude_disallowed_tools: "claude-code", "haiku";
    copilot_disallowed_tools: "copilot", "m1";
}

macro_rules! for_each_agent {
    ($($module:ident: $check:ident;)*) => {$(
        mod $module {
            use super::$check;

            real_agent_tests! {
                $check;
                claude: "claude-code", "haiku";
                codex: "codex-cli", "some-model";
                gemini: "gemini-cli", "flash";
                opencode: "opencode", "mock/m1";
                copilot: "copilot", "m1";
            }
        }
    )*};
}

for_each_agent! {
    headless: check_headless;
    interactive: check_interactive;
    permissive_settings: check_permissive_settings;
    continuation: check_continuation;
}
