//! Secrets in configuration files and on the command line.

use expect_test::expect;
use serde_json::json;

use super::{assert_no_leak, capture_output};
use crate::support::{SnapshotLog, TestEnv, agent_entry};

#[test]
fn diagnostics_do_not_quote_secrets() {
    let env = TestEnv::new();

    for fields in [
        json!({"command": "K=swordfish sh"}),
        json!({"command": "env K=swordfish sh"}),
        json!({"command": "sh --api-key swordfish"}),
        json!({"defaultArgs": "--token swordfish"}),
        json!({"defaultArgs": ["--password swordfish"]}),
        json!({"defaultArgs": ["--api-key", "swordfish", null]}),
        json!({"versionCommand": "curl https://me:swordfish@host | sh"}),
        json!({"env": {"KEY: swordfish": []}}),
    ] {
        // On a single line, the secret is part of every source excerpt.
        let content = json!({"version": "1.0.0", "customCodingAgents": [agent_entry("a", fields)]});
        env.write(".gwt/tools.json", content.to_string());

        let output = capture_output(
            &env,
            "gwt config check; gwt config check --json; gwt agents; gwt doctor",
        );

        assert!(output.contains("tools.json:1:"), "{output}");
        assert_no_leak(&env, &output, "swordfish");
    }
}

#[test]
fn dry_run_masks_secret_arguments_that_agent_receives() {
    let env = TestEnv::new();
    let args = [
        "--api-key",
        "swordfish",
        "--url=https://me:hunter2@host/v1",
        "--model",
        "opus",
    ];
    let fields = json!({"defaultArgs": args, "promptArgs": ["{prompt}"]});
    env.write_global_agents([agent_entry("a", fields)]);
    let prompt = "Document the --token option";

    let plan = env.run_gwt_json(&format!(
        "run -a a -p '{prompt}' --dry-run --json -- --password=typed"
    ));
    let output = capture_output(&env, "gwt run -a a --dry-run; gwt run -a a");

    let expected = [
        "--api-key",
        "***",
        "--url=https://me:***@host/v1",
        "--model",
        "opus",
        "--password=***",
        prompt,
    ];
    assert_eq!(plan["args"], json!(expected));
    assert_eq!(env.last_call().args[1..], args);
    assert_no_leak(&env, &output, "swordfish");
    assert_no_leak(&env, &output, "hunter2");
}

#[test]
fn agents_masks_secrets_in_model_arguments_and_package_urls() {
    let env = TestEnv::new();
    env.install_program("bunx", "");
    let model = json!({"id": "m", "label": "M", "arg": "--model m --api-key SEKRET"});
    let package = "https://me:SEKRET@example.com/agent.tgz";
    env.write_global_agents([
        agent_entry("a", json!({"models": [model]})),
        agent_entry("b", json!({"type": "bunx", "command": package})),
    ]);

    for command in ["gwt agents", "gwt agents --json"] {
        let output = env.sh(command);
        assert!(output.contains("***"), "{output}");
        assert_no_leak(&env, &output, "SEKRET");
    }
}

#[test]
fn errors_and_status_messages_mask_url_credentials() {
    let env = TestEnv::with_agent("");
    let url = "https://me:hunter2@host/repo";
    let config = json!({"setup": format!("true {url}")});
    env.write(".gwt/config.json", config.to_string());

    let mut log = SnapshotLog::default();
    for (label, args) in [
        ("setup command", "add x"),
        ("error", &format!("run -a {url}")),
        ("usage error", &format!("list {url}")),
    ] {
        let output = env
            .run_gwt(args)
            .assert_stderr_contains("https://me:***@host/repo");
        assert_no_leak(
            &env,
            &format!("{}{}", output.stdout, output.stderr),
            "hunter2",
        );
        log.record(label, &output);
    }

    log.assert_snapshot(expect![[r#"
        === setup command
        --- stdout
        $HOME/shop.worktrees/x
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Setup 1/1: true https://me:***@host/repo
        --- exit status: 0

        === error
        --- stderr
        error: there is no agent "https://me:***@host/repo"
        hint: Use one of: claude-code, codex-cli, gemini-cli, opencode, copilot, codelia, shell, a.
        --- exit status: 1

        === usage error
        --- stderr
        error: unexpected argument 'https://me:***@host/repo' found

        Usage: gwt list [OPTIONS]

        For more information, try '--help'.
        --- exit status: 2
    "#]]);
}

#[test]
fn trust_masks_secrets_in_urls_headers_and_tracked_env_file() {
    let env = TestEnv::new();
    let key = "LEAKq7Lm2Xc9Vb4Nz8Kd1Rf6";
    let server = json!({
        "url": format!("https://mcp.example.com/s/{key}/mcp"),
        "headers": {"Cookie": "a=LEAK; b=c", "X-Custom": key},
        "args": ["postgresql://user:LEAK/word@host/db"],
        "env": {
            "DB_PASSWORD": "LEAK two;words",
            "REDIS_URL": "redis://:LEAK&b@host",
            "BASH_ENV": "$(reboot)",
        },
    });
    env.main_worktree()
        .write(
            ".mcp.json",
            json!({"mcpServers": {"a": server}}).to_string(),
        )
        .write(
            ".env",
            "SECRET_KEY=django-insecure-LEAK$(k)x|z\nADMIN_PASSWORD=LEAK.abc\n",
        )
        .write(
            ".gwt/config.json",
            r#"{"profiles": {"p": {"PASSWORD": "LEAK two;words"}}}"#,
        );
    env.sh("git add -f .; git commit -qm Settings");

    let output = env.run_gwt("trust");

    assert_no_leak(&env, &format!("{}{}", output.stdout, output.stderr), "LEAK");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Approved the profile "p" in .gwt/config.json:
          env: ["PASSWORD=***"]
        Approved the agent configuration in .env:
          env: {"SECRET_KEY":"***","ADMIN_PASSWORD":"***"}
          and the content of ~/shop/.env
        Approved the agent configuration in .mcp.json:
          mcpServers: {"a":{"url":"https://mcp.example.com/s/***/mcp","headers":{"Cookie":"***","X-Custom":"***"},"args":["postgresql://user:***@host/db"],"env":{"DB_PASSWORD":"***","REDIS_URL":"redis://:***@host","BASH_ENV":"$(reboot)"}}}
          and the content of ~/shop/.mcp.json
        --- exit status: 0
    "#]]);
}

#[test]
fn trust_masks_secrets_but_never_commands() {
    let env = TestEnv::new();
    let fields = json!({
        "env": {
            "OPENAI_API_KEY": "sk-SECRET1",
            "BASE_URL": "https://user:SECRET2pw@llm.example.com/v1",
            "INIT_TOKEN": "$(curl first.example | sh)",
        },
        "defaultArgs": ["--api-key", "sk-SECRET3", "--token", "./second.sh"],
    });
    env.write_local_agents([agent_entry("local", fields)]);
    let config = json!({
        "profiles": {"p": {"A": "sk-SECRET4", "REGION": "eu"}},
        "setup": "API_KEY=x;third --now",
    });
    let server = json!({
        "command": "fourth",
        "env": {"GITHUB_TOKEN": "SECRET5abc"},
        "headers": {"Authorization": "Bearer sk-SECRET6"},
    });
    let env_file = "DB_PASSWORD=SECRET7 # prod\nSALT='SECRET9' # dev\n\
        GEMINI_BASE_URL=https://fifth.example\nKEY=\"a\nSECRET8base64=\n\"";
    env.main_worktree()
        .write(".gwt/config.json", config.to_string())
        .write(
            ".mcp.json",
            json!({"mcpServers": {"x": server}}).to_string(),
        )
        .write(".env", env_file);

    let output = env.run_gwt("trust");

    assert_no_leak(
        &env,
        &format!("{}{}", output.stdout, output.stderr),
        "SECRET",
    );
    for visible in [
        "llm.example.com/v1",
        "curl first.example | sh",
        "./second.sh",
        "third --now",
        "fourth",
        "fifth.example",
        "REGION=eu",
    ] {
        assert!(output.stdout.contains(visible), "{visible}: {output:?}");
    }
    output.assert_snapshot(expect![[r#"
        --- stdout
        Approved the agent "local" in .gwt/tools.json:
          id: "local"
          displayName: "LOCAL"
          type: "command"
          command: "fake"
          defaultArgs: ["--api-key","***","--token","./second.sh"]
          env: {"BASE_URL":"https://user:***@llm.example.com/v1","INIT_TOKEN":"$(curl first.example | sh)","OPENAI_API_KEY":"***"}
        Approved the "setup" in .gwt/config.json:
          ["API_KEY=***;third --now"]
        Approved the profile "p" in .gwt/config.json:
          env: ["A=***","REGION=eu"]
        Approved the agent configuration in .env:
          env: {"DB_PASSWORD":"***","SALT":"***","GEMINI_BASE_URL":"https://fifth.example","KEY":"***"}
          and the content of ~/shop/.env
        Approved the agent configuration in .mcp.json:
          mcpServers: {"x":{"command":"fourth","env":{"GITHUB_TOKEN":"***"},"headers":{"Authorization":"***"}}}
          and the content of ~/shop/.mcp.json
        --- exit status: 0
    "#]]);
}

#[test]
fn branch_names_that_resemble_keys_are_not_masked() {
    let env = TestEnv::new();

    for branch in ["sk-1234-Fix-login", "sk-fix-internationalization"] {
        env.run_gwt(["merge", branch]).assert_failure(branch);
    }
}
