//! Tests on the screens of the real agents in `tests/screens`, which are 80 columns wide.

use super::{Layout, Screen, find_input_area, summarize_question};
use crate::sessions::dialog::AgentKind;
use crate::text::Redactor;

const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "copilot"];
const COMMAND: &str = "rm -rf build/ && npm run build -- --configuration production \
    --output-path dist/storefront --verbose";
const LAST_SENTENCE: &str =
    "All 14 login tests pass after the change, including the new one for resets.";

fn load_screen(name: &str) -> Screen {
    let path = format!("{}/tests/screens/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let width = if name.ends_with("-wide") { 160 } else { 80 };
    Screen::new(&std::fs::read_to_string(path).unwrap(), width)
}

fn read_question(name: &str) -> Vec<String> {
    load_screen(name).read_question(AgentKind::NativeCursor, &Redactor::default())
}

fn read_message(name: &str) -> Option<String> {
    load_screen(name).read_message(AgentKind::NativeCursor, &Redactor::default())
}

#[test]
fn question_has_whole_command_and_no_frame() {
    for agent in AGENTS {
        let question = read_question(&format!("{agent}-command"));

        let text = question.concat().replace(' ', "");
        assert!(text.contains(&COMMAND.replace(' ', "")), "{question:#?}");
        let text = question.concat();
        assert!(!text.contains(super::is_box_char), "{question:#?}");
        assert!(!text.contains("Find why login fails"), "{question:#?}");
    }
}

#[test]
fn question_has_options_but_no_selection_or_key_hints() {
    assert_eq!(
        read_question("codex-command"),
        [
            "Would you like to run the following command?",
            "Environment: local",
            "Reason: Rebuild the project",
            "$ rm -rf build/ && npm run build -- --configuration production --output-path",
            "dist/storefront --verbose",
            "1. Yes, proceed (y)",
            "2. Yes, and don't ask again for commands that start with `rm -rf build/` (p)",
            "3. No, and tell Codex what to do differently (esc)",
        ]
    );
}

#[test]
fn question_names_edited_file() {
    let expected_lines = [
        "Do you want to create notes.txt?",
        "Destination: /home/developer/workspaces/shop.worktrees/codex-cli/notes.txt",
        "? WriteFile  Writing to notes.txt",
        "→ Edit notes.txt",
        "Do you want to create /home/developer/workspaces/shop.worktrees/copilot/",
    ];
    for (agent, expected) in AGENTS.into_iter().zip(expected_lines) {
        let question = read_question(&format!("{agent}-edit"));

        assert!(question.contains(&expected.into()), "{question:#?}");
        assert!(!question.concat().contains("npm"), "{question:#?}");
    }
}

#[test]
fn screen_with_text_field_has_no_dialog() {
    for agent in AGENTS {
        for name in [format!("{agent}-working"), format!("{agent}-done")] {
            assert!(!load_screen(&name).has_dialog(), "{name}");
            assert_eq!(read_question(&name), [""; 0], "{name}");
        }
    }
}

#[test]
fn message_is_last_sentence() {
    for agent in AGENTS {
        let message = read_message(&format!("{agent}-done"));

        assert_eq!(message.as_deref(), Some(LAST_SENTENCE), "{agent}");
    }
    assert_eq!(read_message("codex-short").unwrap(), "Done: that is all.");
}

#[test]
fn spinner_tool_output_and_dialog_are_not_messages() {
    for agent in AGENTS {
        for state in ["working", "command", "edit"] {
            let name = format!("{agent}-{state}");
            assert_eq!(read_message(&name), None, "{name}");
        }
    }
}

#[test]
fn plain_output_ends_with_its_message() {
    for (text, expected) in [
        ("> hello\nIt works.\n> ", Some("It works.")),
        ("It works.\n> hello", None),
        ("⠋ Thinking", None),
        ("It works.\n──────\nmodel: m1", None),
    ] {
        let message = Screen::new(text, 80).read_message(AgentKind::Other, &Redactor::default());
        assert_eq!(message.as_deref(), expected, "{text}");
    }
}

#[test]
fn secret_that_is_split_by_wrapping_is_redacted() {
    let mut redactor = Redactor::default();
    redactor.add_configured_variable("API_TOKEN", "f81d4fae7dec11d0a76500a0c91e");
    let text = "╭──────────────────────╮
│ login f81d4fae7dec11 │
│ d0a76500a0c91e       │
│ ❯ 1. Yes             │
╰──────────────────────╯";

    let question = Screen::new(text, 24).read_question(AgentKind::Other, &redactor);

    assert_eq!(question, ["login ***", "***", "1. Yes"]);
}

#[test]
fn long_dialog_states_how_many_lines_are_omitted() {
    let text = format!("────\n{} ❯ 1. Yes", " line\n".repeat(49));

    let question = Screen::new(&text, 80).read_question(AgentKind::Claude, &Redactor::default());

    assert_eq!(question.len(), 41);
    assert_eq!(question[30], "… 10 more lines");
}

#[test]
fn question_excludes_sidebar() {
    assert_eq!(
        read_question("opencode-command-wide"),
        [
            "△ Permission required",
            "# Shell command",
            &format!("$ {COMMAND}")
        ]
    );
}

#[test]
fn status_bar_shows_unreported_work() {
    for agent in ["opencode", "copilot"] {
        let get_layout = |state| load_screen(&format!("{agent}-{state}")).classify_layout();

        assert_eq!(get_layout("working"), Layout::Busy);
        assert_eq!(get_layout("done"), Layout::Framed);
    }
}

#[test]
fn wrapped_secret_is_in_no_message() {
    let text =
        "● The server rejected the key sk-ant-\n  api03-Zk3Jq8Lw0Xv5Tn2Rb7Yc4Hd9 as expired.";
    let redactor = Redactor::default();

    let last_line = Screen::new(text, 80).read_last_line(&redactor);
    let message =
        Screen::new(&format!("{text}\n────\n❯"), 80).read_message(AgentKind::Claude, &redactor);

    assert_eq!(last_line.as_deref(), Some("*** as expired."));
    assert_eq!(message, last_line);
}

#[test]
fn question_keeps_each_line_of_a_command() {
    let command_lines = [
        format!("{:42}• OpenCode 1", "echo"),
        format!("echo {}", "word ".repeat(14).trim_end()),
        "rm -rf src".into(),
    ];
    let text = format!("────\n {}\n ❯ 1. Yes\n   2. No", command_lines.join("\n "));

    let question = Screen::new(&text, 80).read_question(AgentKind::Claude, &Redactor::default());

    assert_eq!(question[..3], command_lines);
}

#[test]
fn menu_option_is_unwrapped() {
    assert_eq!(
        read_question("claude-edit")[6],
        "2. Yes, and switch to accept edits (auto-approve file edits and common file commands) \
         for this session (shift+tab)"
    );
}

#[test]
fn plain_question_is_kept_after_an_answered_menu() {
    for last_line in [
        "Run rm -rf src? [y/n]",
        "Do you trust this directory? [y/n]",
    ] {
        let screen = Screen::new(
            &format!("╭──╮\n│ ls │\n│ ❯ 1. Yes │\n╰──╯\n{last_line}"),
            80,
        );

        let question = screen.read_question(AgentKind::Other, &Redactor::default());

        assert_eq!(question, ["ls", "1. Yes", last_line]);
    }
}

#[test]
fn summary_starts_with_command_or_file_and_has_no_options() {
    let expected_edit_prefixes = [
        "Create file · notes.txt",
        "Destination: /home/developer/workspaces/shop.worktrees/codex-cli/notes.txt",
        "? WriteFile  Writing to notes.txt",
        "→ Edit notes.txt",
        "Create file · notes.txt",
    ];
    for (agent, expected_prefix) in AGENTS.into_iter().zip(expected_edit_prefixes) {
        let command = summarize_question(&read_question(&format!("{agent}-command")));
        let edit = summarize_question(&read_question(&format!("{agent}-edit")));

        let expected_command = format!("${}", COMMAND.replace(' ', ""));
        assert!(
            command
                .replace([' ', '·'], "")
                .starts_with(&expected_command),
            "{command}"
        );
        assert!(edit.starts_with(expected_prefix), "{edit}");
        assert!(!command.contains("1. ") && !edit.contains("1. "), "{agent}");
    }
}

#[test]
fn summary_omits_only_a_final_menu() {
    for expected in [
        "",
        "1. Yes",
        "ls · 1. Yes · Sure?",
        "△ Permission required · 1. a; reboot",
    ] {
        let question = Vec::from_iter(expected.split_terminator(" · ").map(String::from));

        assert_eq!(summarize_question(&question), expected);
    }
}

#[test]
fn notice_after_message_is_skipped() {
    assert_eq!(read_message("gemini-warning").unwrap(), LAST_SENTENCE);
}

#[test]
fn input_area_needs_no_frame() {
    for (text, expected) in [
        ("• Done.\n\n› Ask Codex\n\n  ? for shortcuts", Some(2)),
        ("• Done.\n────\n› Ask Codex\n────", Some(1)),
        ("› Fix it\n\n• Done.", None),
        ("  Proceed?\n› 1. Yes\n  2. No", None),
    ] {
        assert_eq!(find_input_area(text), expected, "{text}");
    }
}

#[test]
fn summary_keeps_order_of_command_that_contains_marker() {
    let text = "────\n Bash command\n  rm -rf src; cat <<X\n  $ ls\n  X\n ❯ 1. Yes";
    let question = Screen::new(text, 80).read_question(AgentKind::Claude, &Redactor::default());

    let summary = super::summarize_question(&question);

    assert_eq!(summary, "Bash command · $ rm -rf src; cat <<X · $ ls · X");
}
