//! A test environment in which every real agent uses the scripted model server and a dummy key.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{TerminalSession, TestEnv, send_signal, wait_for_value, wait_until};

/// The variables that give the agents dummy credentials and turn off their other network traffic.
const OFFLINE_VARIABLES: [(&str, &str); 10] = [
    ("ANTHROPIC_AUTH_TOKEN", "dummy"),
    ("MOCK_API_KEY", "dummy"),
    ("GEMINI_API_KEY", "dummy"),
    ("COPILOT_PROVIDER_API_KEY", "dummy"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
    ("COPILOT_OFFLINE", "true"),
    ("COPILOT_MODEL", "m1"),
    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
];

/// A [`TestEnv`] with its own model server. Dropping it kills the server.
pub struct Fixture {
    /// The environment, which has the real agents on its `PATH`.
    pub env: TestEnv,
    server: Child,
}

impl Fixture {
    /// Creates a fixture whose model replies at once.
    pub fn new() -> Self {
        Self::with_reply_delay(0)
    }

    /// Creates a fixture whose model is slow enough for a test to observe the `working` state.
    pub fn with_slow_model() -> Self {
        Self::with_reply_delay(5)
    }

    fn with_reply_delay(delay_secs: u32) -> Self {
        let mut env = TestEnv::new();
        let port = find_free_port();
        let url = format!("http://127.0.0.1:{port}");
        set_agent_variables(&mut env, &url);
        write_agent_settings(&env, &url);

        let server = Command::new(get_runner_variable("GWT_MODEL_SERVER"))
            .arg(port.to_string())
            .env("MOCK_DELAY", delay_secs.to_string())
            .env("MOCK_LOG", env.path("requests"))
            .env("MOCK_SCRIPTS", env.path("scripts"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let fixture = Self { env, server };
        wait_until("the model server", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        fixture
    }

    /// Returns the bodies of the requests that the model server has received.
    pub fn list_requests(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.env.path("requests")).unwrap_or_default();
        log.lines().map(String::from).collect()
    }

    /// Returns the first request that contains all of `fragments`.
    pub fn find_request(&self, fragments: &[&str]) -> Option<String> {
        self.list_requests()
            .into_iter()
            .find(|request| fragments.iter().all(|fragment| request.contains(fragment)))
    }

    /// Returns whether a request contains all of `fragments`.
    pub fn has_request(&self, fragments: &[&str]) -> bool {
        self.find_request(fragments).is_some()
    }

    /// Waits for a request that contains all of `fragments`. On timeout, shows `terminal`.
    #[track_caller]
    pub fn wait_for_request(&self, terminal: &TerminalSession, fragments: &[&str]) {
        wait_for_value(
            || self.find_request(fragments),
            || {
                let screen = terminal.screen_text();
                format!("a request with {fragments:?}; the screen shows:\n{screen}")
            },
        );
    }

    /// Starts `gwt run` with `args` on a terminal.
    pub fn launch(&self, args: &str) -> TerminalSession {
        self.env
            .spawn_terminal_with_size(&format!("exec gwt run {args}"), 120, 40)
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Sends SIGTERM to the process group on `terminal`, and waits until gwt has exited.
pub fn terminate(mut terminal: TerminalSession) {
    send_signal(&format!("-{}", terminal.pid()), "TERM");
    terminal.wait_for_exit();
}

fn get_runner_variable(name: &str) -> String {
    std::env::var(name).expect("these tests must be started with tests/real-agents/run")
}

fn find_free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

fn set_agent_variables(env: &mut TestEnv, url: &str) {
    let agents_directory = get_runner_variable("GWT_AGENTS_BIN");
    let path = format!("{}:{agents_directory}:/usr/bin:/bin", env.variables["PATH"]);
    env.variables.extend([
        ("PATH".into(), path),
        ("ANTHROPIC_BASE_URL".into(), url.into()),
        ("GOOGLE_GEMINI_BASE_URL".into(), url.into()),
        ("COPILOT_PROVIDER_BASE_URL".into(), format!("{url}/v1")),
    ]);
    for (name, value) in OFFLINE_VARIABLES {
        env.variables.insert(name.into(), value.into());
    }
}

/// Points each agent at the server, and skips its onboarding, update checks and trust dialog.
fn write_agent_settings(env: &TestEnv, url: &str) {
    let repo = env.repo.display().to_string();
    let opencode_provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
        "models": {"m1": {"reasoning": true}},
    });
    for (path, settings) in [
        (
            ".config/opencode/opencode.json",
            json!({"model": "mock/m1", "provider": {"mock": opencode_provider}}),
        ),
        (
            ".claude.json",
            json!({
                "hasCompletedOnboarding": true,
                "projects": {&repo: {"hasTrustDialogAccepted": true}},
            }),
        ),
        (
            ".copilot/config.json",
            json!({"trusted_folders": [env.home], "trustedFolders": [env.home]}),
        ),
        (
            ".gemini/settings.json",
            json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": false},
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            }),
        ),
    ] {
        env.write(path, settings.to_string());
    }

    let codex_config = format!(
        "model_provider = 'mock'
check_for_update_on_startup = false
[model_providers.mock]
name = 'mock'
base_url = '{url}/v1'
env_key = 'MOCK_API_KEY'
wire_api = 'responses'
[projects.'{repo}']
trust_level = 'trusted'
"
    );
    env.write(".codex/config.toml", codex_config);
}
