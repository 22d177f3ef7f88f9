//! Random keys, mouse events and terminal sizes never crash the TUI or corrupt the repository.

use fastrand::Rng;

use crate::properties::list_seeds;
use crate::support::{TerminalSession, TestEnv, send_signal};

const EVENT_COUNT: usize = 300;

/// Keys that type a character. None of them quits the dashboard.
const CHARACTERS: &str = " anjkJKgGwixmduTCRtsefrv,.:/?L[]yé界";

/// Named keys. A repeated key is chosen more often.
const NAMED_KEYS: &str = "enter enter enter enter tab tab tab esc esc esc esc up down down left \
    pageup pagedown shift-tab f2 backspace ctrl-e ctrl-g ctrl-l ctrl-o ctrl-r ctrl-s ctrl-t \
    ctrl-u ctrl-w";

/// Text with a combining mark, control characters and a multi-codepoint emoji.
const PASTED_TEXT: &str = "a\u{301}\n\x07👩‍👩‍👧";

/// The SGR codes of a left click, a scroll up and a scroll down.
const MOUSE_BUTTONS: [u8; 3] = [0, 64, 65];

/// Runs the dashboard, prints its exit code, and keeps the terminal open.
const SCRIPT: &str =
    r#"stty -ixon; trap : INT TERM; gwt; echo "EXIT CODE $?."; while :; do read key; done"#;

fn create_environment() -> TestEnv {
    let mut env = TestEnv::with_diverged_worktree_and_agents();
    for name in ["SHELL", "EDITOR"] {
        env.variables.insert(name.into(), "true".into());
    }
    env.run_gwt("race r -a a -a b -p go").assert_success();
    env.run_git("branch 界面/é");
    env.add_worktree("y")
        .commit_file("a", "2\n")
        .run_gwt("task new Goal")
        .assert_success();
    env
}

fn send_random_event(terminal: &TerminalSession, random: &mut Rng) {
    match random.u8(..40) {
        0 => terminal.paste(PASTED_TEXT),
        1..3 => {
            let button = random.choice(MOUSE_BUTTONS).unwrap();
            let column = random.u8(1..90);
            let row = random.u8(1..30);
            terminal.type_text(&format!("\x1b[<{button};{column};{row}M"))
        }
        3..24 => {
            let names: Vec<&str> = NAMED_KEYS.split(' ').collect();
            terminal.press(&format!("<{}>", random.choice(names).unwrap()))
        }
        _ => {
            let characters: Vec<char> = CHARACTERS.chars().collect();
            terminal.type_text(&random.choice(characters).unwrap().to_string())
        }
    };
}

fn resize_randomly(terminal: &TerminalSession, random: &mut Rng) {
    let random_size = (random.u16(38..130), random.u16(9..40));
    let (cols, rows) = random
        .choice([(1, 1), (40, 10), (80, 24), random_size])
        .unwrap();
    terminal.resize_pty_only(cols, rows);
}

#[test]
fn random_input_does_not_crash_dashboard() {
    for seed in list_seeds(3) {
        println!("seed {seed}");
        let env = create_environment();
        let mut random = Rng::with_seed(seed);
        let terminal = env.spawn_terminal(SCRIPT);
        terminal.wait_for_text("Worktrees");

        for _ in 0..EVENT_COUNT {
            let length_before = terminal.output_length();
            if random.u8(..12) == 0 {
                resize_randomly(&terminal, &mut random);
            }
            send_random_event(&terminal, &mut random);
            // A prompt outside the alternate screen ignores some keys without any output.
            terminal.wait_for_screen("a redraw", |_| {
                terminal.output_length() > length_before || !terminal.screen().alternate_screen()
            });
        }
        terminal.wait_for_screen("gwt to exit", |_| {
            send_signal(&format!("-{}", terminal.pid()), "TERM");
            terminal.raw_output().contains("EXIT CODE")
        });

        // A job thread can panic without ending the process.
        let output = terminal.raw_output();
        if let Some(offset) = output.find("panicked") {
            panic!("{}", output[offset..].lines().take(2).collect::<String>());
        }
        terminal
            .wait_for_text("EXIT CODE 143.")
            .assert_terminal_restored();
        env.run_gwt("list --branches").assert_success();
        env.run_git("fsck --no-dangling");
    }
}
