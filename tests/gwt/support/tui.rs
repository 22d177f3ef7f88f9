//! Runs the terminal UI inside a test, on a test backend.
//!
//! The UI reads `HOME`, `PATH` and git's variables from its process, so each test runs in a process
//! of its own: [`run_tui_test`] executes the test binary again, for that test alone.
//!
//! The child process only records its snapshots, and the parent compares them. expect-test finds a
//! snapshot by its line number at compile time, so only one process may rewrite a source file. That
//! is why `UPDATE_EXPECT=1` works for any number of tests at once, and why it has no effect on an
//! `expect!` that the child compares in another way.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossterm::event::MouseEventKind;
use expect_test::{Expect, Position};
use gwt::tui::testing::{TestApp, set_own_executable};
use ratatui::style::Color;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::wait::get_timeout;
use super::{TestEnv, wait_for_output};

/// Set in the child process, to the path of the file to which it appends its snapshots.
const SNAPSHOT_FILE_VARIABLE: &str = "GWT_TEST_SNAPSHOT_FILE";
/// Set in the child process if the parent rewrites the snapshots.
const UPDATE_VARIABLE: &str = "GWT_TEST_UPDATE_SNAPSHOTS";

/// The smallest common size at which the dashboard has all its columns and a preview.
const DEFAULT_WIDTH: u16 = 80;
const DEFAULT_HEIGHT: u16 = 16;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long [`TuiSession::wait_for_snapshot`] runs the UI before it records a new snapshot.
const UPDATE_DELAY: Duration = Duration::from_secs(4);

/// A date in 2096. gwt orders rows by their latest commit or launch, in whole seconds.
const COMMIT_DATE: &str = "@4000000000 +0000";

/// A shell command that blocks until [`TestEnv::unblock_scripts`] is called or the test ends.
pub const BLOCK_SCRIPT: &str = "while [ -d ~/bin ] && [ ! -e ~/continue ]; do sleep 0.05; done";

/// Patterns for values that vary between runs, each with its placeholder. A pattern includes the
/// padding after its value, which the placeholder fills, so that borders and columns do not move.
const VARIABLE_VALUES: &[(&str, &str)] = &[
    (r"\b\dm ago *", "just now"),
    (r"\b(?:\d+m \d\ds|\d+(?:\.\d)?s)\b *", "[time]"),
    (r"\b[0-9a-f]{13}\b", "[id]"),
    (r"kept for 13d", "kept for 14d"),
    (r"Trash ─ \d+\.\d kB ─*", "Trash ─ [size] "),
    (r"just now +\d+\.\d kB", "just now     [size]"),
];

static VARIABLE_VALUE_REGEXES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    VARIABLE_VALUES
        .iter()
        .map(|(pattern, placeholder)| (Regex::new(pattern).unwrap(), *placeholder))
        .collect()
});

/// A screen that the child process has recorded, with the `expect!` to compare it with.
#[derive(Deserialize, Serialize)]
struct RecordedSnapshot {
    file: String,
    line: u32,
    column: u32,
    expected: String,
    actual: String,
}

impl RecordedSnapshot {
    fn compare(self) {
        let expected = Expect {
            position: Position {
                file: self.file.leak(),
                line: self.line,
                column: self.column,
            },
            data: self.expected.leak(),
            indent: true,
        };
        expected.assert_eq(&self.actual);
    }
}

/// Runs `test` in a process of its own, in which it may call [`TestEnv::open_tui`].
///
/// This must be the only statement of a `#[test]` function.
#[track_caller]
pub fn run_tui_test(test: impl FnOnce()) {
    if std::env::var_os(SNAPSHOT_FILE_VARIABLE).is_some() {
        test();
        return;
    }

    let thread = std::thread::current();
    let test_name = thread
        .name()
        .expect("a thread that is named after its test");
    let snapshot_file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", test_name, "--include-ignored", "--color=never"])
        .env(SNAPSHOT_FILE_VARIABLE, snapshot_file.path())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        command
            .env_remove("UPDATE_EXPECT")
            .env(UPDATE_VARIABLE, "1");
    }
    let output = wait_for_output(command.spawn().unwrap());

    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    // The harness shows this only if the test fails.
    println!("{stdout}{stderr}");
    for line in stderr.lines().filter(|line| line.starts_with("SKIPPED ")) {
        let _ = writeln!(std::io::stderr(), "{line}");
    }

    let records = std::fs::read_to_string(snapshot_file.path()).unwrap();
    for record in records.lines() {
        let snapshot: RecordedSnapshot = serde_json::from_str(record).unwrap();
        snapshot.compare();
    }
    assert!(output.status.success(), "child process: {}", output.status);
    assert!(
        stdout.contains("test result: ok. 1 passed"),
        "the child process did not run {test_name}"
    );
}

impl TestEnv {
    /// Creates the repository of [`Self::new`], in which all commits have the same future date.
    ///
    /// The order of the rows, their ages and the commit ids then do not depend on the clock.
    pub fn with_fixed_dates() -> Self {
        let mut env = Self::without_repo();
        for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
            env.variables.insert(name.into(), COMMIT_DATE.into());
        }
        env.sh("git init -q && echo one >file && git add . && git commit -qm First");
        env
    }

    /// Lets every script that runs [`BLOCK_SCRIPT`] continue.
    pub fn unblock_scripts(&self) {
        self.write("continue", "");
    }

    /// Opens the dashboard on an 80×16 screen and waits until it is idle.
    #[track_caller]
    pub fn open_tui(&self) -> TuiSession {
        self.open_tui_with_size(DEFAULT_WIDTH, DEFAULT_HEIGHT)
    }

    /// Opens the dashboard on a screen of the given size and waits until it is idle.
    ///
    /// A test may call this once, because it replaces the environment of the process.
    #[track_caller]
    pub fn open_tui_with_size(&self, width: u16, height: u16) -> TuiSession {
        self.start_tui(|| TestApp::open(&self.repo, width, height))
    }

    /// Like [`Self::open_tui_with_size`], but shows all repositories, as `gwt --all` does.
    #[track_caller]
    pub fn open_tui_with_all_repositories(&self, width: u16, height: u16) -> TuiSession {
        self.start_tui(|| TestApp::open_all(&self.repo, width, height))
    }

    /// Like [`Self::open_tui_with_size`], but starts in the home directory, outside any repository.
    #[track_caller]
    pub fn open_tui_outside_repository(&self, width: u16, height: u16) -> TuiSession {
        self.start_tui(|| TestApp::open(&self.home, width, height))
    }

    #[track_caller]
    fn start_tui(&self, open_app: impl FnOnce() -> anyhow::Result<TestApp>) -> TuiSession {
        assert!(
            std::env::var_os(SNAPSHOT_FILE_VARIABLE).is_some(),
            "open_tui must be called inside run_tui_test"
        );
        self.apply_to_process();
        set_own_executable(Path::new(env!("CARGO_BIN_EXE_gwt")));

        let temp_dir_name = self.home.parent().unwrap().file_name().unwrap();
        TuiSession {
            app: open_app().unwrap(),
            temp_dir_name: temp_dir_name.to_str().unwrap().to_owned(),
        }
    }

    /// Gives this process the working directory and the variables that commands get.
    #[allow(unsafe_code)]
    fn apply_to_process(&self) {
        std::env::set_current_dir(&self.repo).unwrap();
        for (name, _) in std::env::vars_os() {
            if !name.to_string_lossy().starts_with("GWT_TEST_") {
                // SAFETY: The process runs a single test, and the UI has not started its threads,
                // so no other thread reads the environment.
                unsafe { std::env::remove_var(name) };
            }
        }
        for (name, value) in &self.variables {
            // SAFETY: As above.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

/// The terminal UI of a test. It runs only during a call of one of these methods.
///
/// The UI is never idle while a job is blocked or a race is running. Use [`Self::queue_keys`] and
/// the `wait_for` methods then.
pub struct TuiSession {
    app: TestApp,
    temp_dir_name: String,
}

impl TuiSession {
    /// Presses `keys`, such as `"j<enter><ctrl-c>"`, and waits until the UI is idle after each.
    #[track_caller]
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for name in parse_keys(keys) {
            self.app.press_keys(name);
        }
        self
    }

    /// Queues `keys` as if they were typed ahead. The next wait handles them.
    #[track_caller]
    pub fn queue_keys(&mut self, keys: &str) -> &mut Self {
        for name in parse_keys(keys) {
            self.app.queue_keys(name);
        }
        self
    }

    /// Pastes `text` and waits until the UI is idle.
    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.app.paste_text(text);
        self
    }

    /// Clicks the first occurrence of `text` and waits until the UI is idle.
    #[track_caller]
    pub fn click_text(&mut self, text: &str) -> &mut Self {
        let cell = self.find_text(text);
        self.app.click_cell(cell.x, cell.y);
        self
    }

    /// Turns the mouse wheel down `step_count` times over the first occurrence of `text`.
    #[track_caller]
    pub fn scroll_down_over(&mut self, text: &str, step_count: usize) -> &mut Self {
        let cell = self.find_text(text);
        for _ in 0..step_count {
            self.app
                .send_mouse_event(MouseEventKind::ScrollDown, cell.x, cell.y);
        }
        self
    }

    /// Changes the size of the screen and waits until the UI is idle.
    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.app.resize_terminal(width, height);
        self
    }

    /// Runs the UI until every job has ended or is waiting for the answer of a dialog.
    pub fn wait_until_idle(&mut self) -> &mut Self {
        self.app.wait_until_idle();
        self
    }

    /// Runs the UI until the screen contains `text`.
    #[track_caller]
    pub fn wait_for_text(&mut self, text: &str) -> &mut Self {
        let is_found = self.poll_screen(get_timeout(), |screen| screen.contains(text));
        assert!(is_found, "no {text:?} in:\n{}", self.app.get_screen_text());
        self
    }

    /// Runs the UI until the screen does not contain `text`.
    #[track_caller]
    pub fn wait_for_text_absent(&mut self, text: &str) -> &mut Self {
        let is_absent = self.poll_screen(get_timeout(), |screen| !screen.contains(text));
        assert!(is_absent, "{text:?} in:\n{}", self.app.get_screen_text());
        self
    }

    /// Runs the UI until the screen equals `expected`, for changes that other processes make.
    ///
    /// With `UPDATE_EXPECT=1`, a screen that still differs after a few seconds is recorded.
    #[track_caller]
    pub fn wait_for_snapshot(&mut self, expected: Expect) -> &mut Self {
        let timeout = match std::env::var_os(UPDATE_VARIABLE) {
            Some(_) => UPDATE_DELAY,
            None => get_timeout(),
        };
        let expected_text = textwrap::dedent(expected.data);
        self.poll_screen(timeout, |screen| {
            normalize_screen(screen).trim() == expected_text.trim()
        });
        self.assert_snapshot(expected)
    }

    /// Returns whether the screen satisfies `condition` before `timeout` has passed.
    fn poll_screen(&mut self, timeout: Duration, condition: impl Fn(&str) -> bool) -> bool {
        let deadline = Instant::now() + timeout;
        while Instant::now() < deadline {
            // This runs one iteration of the event loop.
            self.app.wait_until(|_| true);
            if condition(&self.app.get_screen_text()) {
                return true;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        false
    }

    /// Records the normalized screen, which the parent process compares with `expected`.
    #[track_caller]
    pub fn assert_snapshot(&mut self, expected: Expect) -> &mut Self {
        let screen = self.app.get_screen_text();
        assert!(
            !screen.contains(&self.temp_dir_name),
            "the layout depends on the length of the temporary directory's path:\n{screen}"
        );
        let snapshot = RecordedSnapshot {
            file: expected.position.file.to_owned(),
            line: expected.position.line,
            column: expected.position.column,
            expected: expected.data.to_owned(),
            actual: normalize_screen(&screen),
        };

        let path = std::env::var_os(SNAPSHOT_FILE_VARIABLE).unwrap();
        let mut file = OpenOptions::new().append(true).open(path).unwrap();
        writeln!(file, "{}", serde_json::to_string(&snapshot).unwrap()).unwrap();
        self
    }

    /// Asserts that the screen contains `text`. Prefer a snapshot, unless another test has one.
    #[track_caller]
    pub fn assert_text(&mut self, text: &str) -> &mut Self {
        self.find_text(text);
        self
    }

    /// Asserts that `text` was in no frame so far.
    #[track_caller]
    pub fn assert_never_shown(&self, text: &str) {
        for frame in self.app.get_frames() {
            assert!(!frame.contains(text), "{text:?} was shown in:\n{frame}");
        }
    }

    /// Returns the text on the screen, not normalized.
    pub fn screen_text(&self) -> String {
        self.app.get_screen_text()
    }

    /// Returns the foreground color of the first occurrence of `text`.
    #[track_caller]
    pub fn get_text_color(&self, text: &str) -> Color {
        self.app.get_buffer()[self.find_text(text)].fg
    }

    /// Returns how many times the screen has been suspended for another program.
    pub fn get_suspension_count(&self) -> usize {
        self.app.get_suspension_count()
    }

    /// Returns the text of each desktop notification so far.
    pub fn get_notifications(&self) -> &[String] {
        self.app.get_notifications()
    }

    /// Returns whether the UI has quit.
    pub fn has_quit(&self) -> bool {
        self.app.has_quit()
    }

    #[track_caller]
    fn find_text(&self, text: &str) -> ratatui::layout::Position {
        let screen = self.app.get_screen_text();
        for (row, line) in screen.lines().enumerate() {
            if let Some((prefix, _)) = line.split_once(text) {
                return (prefix.width() as u16, row as u16).into();
            }
        }
        panic!("no {text:?} in:\n{screen}");
    }
}

/// Splits `keys` into the key names of config.json. `<name>` is a named key, as on the PTY.
#[track_caller]
fn parse_keys(keys: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut remaining = keys;
    while let Some(character) = remaining.chars().next() {
        let (mut name, mut rest) = remaining.split_at(character.len_utf8());
        if character == '<' {
            (name, rest) = rest.split_once('>').expect("a `>` after the key name");
        } else if character == ' ' {
            name = "space";
        }
        names.push(name);
        remaining = rest;
    }
    names
}

/// Replaces the values in `screen` that vary between runs with placeholders.
fn normalize_screen(screen: &str) -> String {
    let mut normalized = String::new();
    for line in screen.lines() {
        let mut line = line.to_owned();
        for (regex, placeholder) in VARIABLE_VALUE_REGEXES.iter() {
            let replace = |captures: &Captures| pad_placeholder(placeholder, &captures[0]);
            line = regex.replace_all(&line, replace).into();
        }
        normalized += line.trim_end();
        normalized.push('\n');
    }
    // expect-test strips the indentation that all lines of a snapshot have in common.
    textwrap::dedent(&normalized)
}

/// Pads `placeholder` to the width of `original`, with the same kind of padding.
fn pad_placeholder(placeholder: &str, original: &str) -> String {
    let padding = if original.ends_with('─') {
        "─"
    } else {
        " "
    };
    let padding_width = original.width().saturating_sub(placeholder.width());
    format!("{placeholder}{}", padding.repeat(padding_width))
}
