//! `gwt send`, which types into a background session but must never answer a dialog.

use expect_test::expect;

use crate::support::messages::ONE_SESSION_WAITING;
use crate::support::{INPUT_RECORDER, STATE_REPORTER, TestEnv};

const ENABLE_BRACKETED_PASTE: &str = "\x1b[?2004h";
const REPORT_PERMISSION_DIALOG: &str = "\x1b]7501;state=blocked:kind=permission\x07";
const REPORT_IDLE: &str = "\x1b]7501;state=idle\x07\x1b[?25h";
const GEMINI_TEXT_FIELD: &str = "\x1b]0;◇  Ready\x07\x1b[?25l > Type your message\r\n workspace";

/// The part of the error that distinguishes an open dialog from other reasons to send nothing.
const DIALOG_ERROR: &str = "dialog";

/// Asserts that `agent` receives nothing while it shows `dialog`, and receives a message once it
/// shows `text_field`.
#[track_caller]
fn assert_dialog_blocks_send(agent: &str, dialog: &str, text_field: &str) {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    if agent != "a" {
        env.install_builtin_agent(agent, "", INPUT_RECORDER);
    }
    env.sh(&format!("gwt run x -a {agent} -d"));

    env.print_in_agent(&format!("{ENABLE_BRACKETED_PASTE}{dialog}"));
    for text in ["no", "n", ""] {
        env.run_gwt(["send", "x", text])
            .assert_failure(DIALOG_ERROR)
            .assert_stderr_contains("gwt attach x");
    }

    env.print_in_agent(text_field);
    env.sh("gwt send x hello");
    env.wait_for_agent_input("\r");
    assert_eq!(env.read("agent-input"), "\x1b[200~hello\x1b[201~\r");
}

#[test]
fn send_rejects_codex_dialogs() {
    assert_dialog_blocks_send("codex", REPORT_PERMISSION_DIALOG, REPORT_IDLE);
    assert_dialog_blocks_send("codex", "\x1b]7501;state=blocked\x07", REPORT_IDLE);
    assert_dialog_blocks_send(
        "codex",
        "\x1b]7501;state=blocked:app=codex:kind=permission:id=startup/trust\x07",
        "\x1b]7501;state=clear:id=startup\x07",
    );
}

#[test]
fn send_rejects_claude_code_dialogs() {
    assert_dialog_blocks_send("claude", REPORT_PERMISSION_DIALOG, REPORT_IDLE);
    assert_dialog_blocks_send(
        "claude",
        "\x1b[?25l❯ hi\r\n❯ No, exit\r\n enter to confirm",
        "\x1b[?25l❯ 1. Yes\r\n──\r\n❯ \r\n──",
    );
}

#[test]
fn send_rejects_gemini_dialogs() {
    assert_dialog_blocks_send(
        "gemini",
        "\x1b]0;✋  Action Required\x07",
        GEMINI_TEXT_FIELD,
    );
    assert_dialog_blocks_send(
        "gemini",
        "\x1b]0;◇  Ready\x07\x1b[?25l > hi\r\n│ Restart? │\r\n╰──╯",
        GEMINI_TEXT_FIELD,
    );
}

#[test]
fn send_treats_hidden_cursor_as_dialog_in_opencode_and_copilot() {
    assert_dialog_blocks_send("opencode", "\x1b[?25l", "\x1b[?25h");
    assert_dialog_blocks_send("copilot", "\x1b[?25l", "\x1b[?25h");
}

#[test]
fn send_rejects_custom_agent_dialogs() {
    assert_dialog_blocks_send(
        "a",
        REPORT_PERMISSION_DIALOG,
        "\x1b]7501;state=blocked:kind=question\x07",
    );
    assert_dialog_blocks_send(
        "a",
        "\x1b[?25l│ ❯ 1. Yes │\r\n│   2. No │",
        "Which file?\x07",
    );
}

#[test]
fn send_suggests_attach_for_dialog() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    env.print_in_agent(REPORT_PERMISSION_DIALOG);

    env.run_gwt("send x no").assert_snapshot(expect![[r#"
        --- stderr
        error: A on x shows a dialog, which Enter would confirm whatever the text; nothing was sent
        hint: Answer it on the agent's screen: `gwt attach x -a [id]`.
        --- exit status: 1
    "#]]);

    assert_eq!(env.read("agent-input"), "");
}

#[test]
fn dashboard_reply_rejects_dialog() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    env.sh("gwt run -a a -d");
    env.print_in_agent(REPORT_PERMISSION_DIALOG);

    env.open_dashboard()
        .wait_for_text(ONE_SESSION_WAITING)
        .press("ino<enter>")
        .wait_for_text(DIALOG_ERROR);

    assert_eq!(env.read("agent-input"), "");
}

#[test]
fn send_withholds_enter_from_dialog_that_opens_after_text() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    let script = format!(
        r"stty raw -echo
        printf '\033]7501;state=idle\007'; dd bs=1 count=1 >/dev/null 2>&1
        printf '\033]7501;state=blocked:kind=permission\007'; dd bs=1 count=1 >/dev/null 2>&1
        {INPUT_RECORDER}"
    );
    env.install_builtin_agent("codex", "", &script);
    env.sh("gwt run x -a codex -d");

    env.run_gwt("send x no").assert_snapshot(expect![[r#"
        --- stderr
        error: Codex on x opened a dialog while the text was being typed, so the text was not submitted
        hint: Answer the dialog, then submit the text, on the agent's screen: `gwt attach x -a [id]`.
        --- exit status: 1
    "#]]);

    env.print_in_agent("\x1b]7501;state=idle\x07");
    env.sh("gwt send x later");
    env.wait_for_agent_input("later\r");
    assert_eq!(env.read("agent-input"), "later\r");
}

#[test]
fn send_rejects_agent_that_is_still_starting() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    env.install_builtin_agent("copilot", "", INPUT_RECORDER);
    env.sh("gwt run x -a copilot -d");
    env.print_in_agent("Loading");

    env.run_gwt("send x hello").assert_snapshot(expect![[r#"
        --- stderr
        error: Copilot CLI on x shows no text field yet, and its first screen may be a dialog; nothing was sent
        hint: Try again when it has started, or check its screen: `gwt attach x -a [id]`.
        --- exit status: 1
    "#]]);

    assert_eq!(env.read("agent-input"), "");
}

#[test]
fn send_rejects_working_agent_that_does_not_report_dialogs() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    let spinner =
        r"(until [ -e ~/finished ]; do printf '\033]0;✦  Working…\007'; sleep 0.05; done) &";
    env.install_builtin_agent("gemini", "", &format!("{spinner}\n{INPUT_RECORDER}"));
    env.sh("gwt run x -a gemini -d");

    env.run_gwt("send x early").assert_snapshot(expect![[r#"
        --- stderr
        error: Gemini CLI on x is working, and could open a dialog just before Enter; nothing was sent
        hint: Send the text when `gwt ps` shows it as idle, or type it on its screen: `gwt attach x -a [id]`.
        --- exit status: 1
    "#]]);

    env.write("finished", "");
    env.wait_for_session_state("x", "idle");
    env.print_in_agent(&format!("{ENABLE_BRACKETED_PASTE}\x1b]0;◇  Ready\x07"));
    env.sh("gwt send x late");
    env.wait_for_agent_input("\r");
    assert_eq!(env.read("agent-input"), "\x1b[200~late\x1b[201~\r");
}

#[test]
fn send_selects_session_by_exact_branch_and_agent() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d; gwt run x.y -a a -d; gwt run x.y -a shell -d");

    // The order of the sessions in this error depends on their states, so it has no snapshot.
    env.run_gwt("send x.y ambiguous").assert_failure("-a ");
    env.sh("gwt send x working; gwt send x.y -a a blocked");

    env.wait_for_session_state("x", "working");
    env.wait_for_session_state("x.y", "waiting");
    assert!(!env.read("agent-input").contains("ambiguous"));
}

#[test]
fn send_does_not_interpret_shell_or_tmux_syntax() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");

    let output = env.run_gwt(["send", "x", "--", "-$(x); #{y};"]);

    output.assert_snapshot(expect![[r#"
        --- exit status: 0
    "#]]);
    env.wait_for_agent_input("-$(x); #{y};\n");
}

#[test]
fn send_delivers_all_of_stdin_or_nothing() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    env.print_in_agent("");

    // Without separators, the snapshot would normalize the limit as a hash.
    env.run_shell("yes 2>/dev/null | gwt send x -")
        .replace_matches("1048576", "1,048,576")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: stdin is longer than 1,048,576 bytes
            hint: Save the text in a file, and send the file's path.
            --- exit status: 1
        "#]]);
    env.sh("seq 60000 | gwt send x -");

    env.wait_for_agent_input("\r60000\r");
    let expected: String = (1..=60_000).map(|number| format!("{number}\r")).collect();
    assert!(env.read("agent-input") == expected);
}

#[test]
fn send_rejects_line_that_terminal_would_truncate() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");

    // The limit depends on the operating system.
    env.run_gwt(["send", "x", &"x".repeat(5000)])
        .replace_matches(r"\b(102\d|409\d)\b", "[limit]")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: A on x reads its terminal by line, which truncates a line after [limit] bytes; nothing was sent
            hint: Split the long lines, or save the text in a file and send the file's path.
            --- exit status: 1
        "#]]);

    env.sh("gwt send x short");
    env.wait_for_agent_input("short\n");
    assert_eq!(env.read("agent-input"), "short\n");
}

#[test]
fn send_works_when_home_path_exceeds_socket_address_limit() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    let long_name = "h".repeat(120);

    env.sh(&format!(
        "ln -s . ~/{long_name}; export TMUX_TMPDIR=$HOME HOME=$HOME/{long_name}
        gwt run x -a a -d; gwt send x hello"
    ));

    env.wait_for_agent_input("hello\n");
    env.sh("gwt stop x");
}
