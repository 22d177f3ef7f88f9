//! A real pseudo-terminal, with an emulator from which tests read the screen.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex, Weak};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::keys::encode_keys;
use super::{TestEnv, wait_for_value};

const BEGIN_SYNCHRONIZED_UPDATE: &[u8] = b"\x1b[?2026h";
const END_SYNCHRONIZED_UPDATE: &[u8] = b"\x1b[?2026l";
const CURSOR_POSITION_QUERY: &[u8] = b"\x1b[6n";
const CURSOR_POSITION_REPLY: &[u8] = b"\x1b[1;1R";

type InputWriter = Mutex<Box<dyn Write + Send>>;

/// A shell script that runs on a pseudo-terminal. Dropping the session kills the script.
pub struct TerminalSession {
    master: Box<dyn MasterPty + Send>,
    input: Arc<InputWriter>,
    emulator: Arc<Mutex<vt100::Parser>>,
    output: Arc<Mutex<Vec<u8>>>,
    child: Box<dyn Child + Send + Sync>,
}

impl TestEnv {
    /// Starts the dashboard on an 80×24 terminal and waits for its first frame.
    #[track_caller]
    pub fn open_dashboard(&self) -> TerminalSession {
        let terminal = self.spawn_terminal("exec gwt");
        terminal.wait_for_text("▌");
        terminal
    }

    /// Starts the dashboard from an interactive bash, which provides job control.
    #[track_caller]
    pub fn open_dashboard_in_shell(&self) -> TerminalSession {
        let terminal = self.spawn_terminal("PS1='shell> ' exec bash --norc --noediting -i");
        terminal
            .wait_for_text("shell>")
            .press("gwt<enter>")
            .wait_for_text("▌");
        terminal
    }

    /// Starts a shell script on an 80×24 terminal.
    pub fn spawn_terminal(&self, script: &str) -> TerminalSession {
        self.spawn_terminal_with_size(script, 80, 24)
    }

    /// Starts a shell script on a terminal of the given size.
    pub fn spawn_terminal_with_size(&self, script: &str, cols: u16, rows: u16) -> TerminalSession {
        let pair = native_pty_system()
            .openpty(to_pty_size(cols, rows))
            .unwrap();
        let emulator = vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0);
        let terminal = TerminalSession {
            child: pair
                .slave
                .spawn_command(self.build_pty_command(script))
                .unwrap(),
            input: Arc::new(Mutex::new(pair.master.take_writer().unwrap())),
            emulator: Arc::new(Mutex::new(emulator)),
            output: Arc::default(),
            master: pair.master,
        };

        let reader = terminal.master.try_clone_reader().unwrap();
        let emulator = Arc::clone(&terminal.emulator);
        let output = Arc::clone(&terminal.output);
        let input = Arc::downgrade(&terminal.input);
        std::thread::spawn(move || forward_output(reader, &emulator, &output, &input));
        terminal
    }

    /// Returns the command that runs `script` in the main worktree, for a test's own PTY.
    pub fn build_pty_command(&self, script: &str) -> CommandBuilder {
        let mut command = CommandBuilder::new("/bin/sh");
        command.args(["-c", script]);
        command.env_clear();
        for (name, value) in &self.variables {
            command.env(name, value);
        }
        command.cwd(&self.repo);
        command
    }
}

fn to_pty_size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        pixel_width: 0,
        pixel_height: 0,
    }
}

fn find_last(bytes: &[u8], sequence: &[u8]) -> Option<usize> {
    bytes
        .windows(sequence.len())
        .rposition(|window| window == sequence)
}

/// Copies the program's output to `output` and `emulator` until the terminal closes.
fn forward_output(
    mut reader: impl Read,
    emulator: &Mutex<vt100::Parser>,
    output: &Mutex<Vec<u8>>,
    input: &Weak<InputWriter>,
) {
    let mut buffer = [0; 1 << 16];
    let mut pending = Vec::new();
    while let Ok(length @ 1..) = reader.read(&mut buffer) {
        let chunk = &buffer[..length];
        // This comes first, so that whatever a test has seen on the screen is in `output` too.
        output.lock().unwrap().extend(chunk);

        // As in a real terminal, a synchronized update is shown only when it is complete.
        pending.extend(chunk);
        let last_end = find_last(&pending, END_SYNCHRONIZED_UPDATE);
        let complete_length = match find_last(&pending, BEGIN_SYNCHRONIZED_UPDATE) {
            Some(begin) if Some(begin) > last_end => begin,
            _ => pending.len(),
        };
        emulator
            .lock()
            .unwrap()
            .process(pending.drain(..complete_length).as_slice());

        if find_last(chunk, CURSOR_POSITION_QUERY).is_some()
            && let Some(input) = input.upgrade()
        {
            let _ = input.lock().unwrap().write_all(CURSOR_POSITION_REPLY);
        }
    }
}

impl TerminalSession {
    /// Presses `keys`, in which `<name>` is a named key: `"j<enter><ctrl-c>"`.
    #[track_caller]
    pub fn press(&self, keys: &str) -> &Self {
        self.type_text(&encode_keys(keys))
    }

    /// Sends `text` as it is, without interpreting key names.
    pub fn type_text(&self, text: &str) -> &Self {
        self.input
            .lock()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
        self
    }

    /// Sends `text` as a bracketed paste.
    pub fn paste(&self, text: &str) -> &Self {
        self.type_text(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Returns a copy of the emulator's screen.
    pub fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// Returns the text on the screen, without trailing spaces.
    pub fn screen_text(&self) -> String {
        let screen = self.screen();
        screen
            .rows(0, screen.size().1.get())
            .map(|row| format!("{}\n", row.trim_end()))
            .collect()
    }

    /// Returns everything that the program has written, including escape sequences.
    pub fn raw_output(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap()).into()
    }

    /// Returns how many bytes the program has written.
    pub fn output_length(&self) -> usize {
        self.output.lock().unwrap().len()
    }

    /// Waits until `condition` is true for the text on the screen.
    #[track_caller]
    pub fn wait_for_screen(&self, description: &str, condition: impl Fn(&str) -> bool) -> &Self {
        wait_for_value(
            || condition(&self.screen_text()).then_some(()),
            || format!("{description}; the screen shows:\n{}", self.screen_text()),
        );
        self
    }

    /// Waits until the screen contains `text`.
    #[track_caller]
    pub fn wait_for_text(&self, text: &str) -> &Self {
        self.wait_for_screen(&format!("{text:?}"), |screen| screen.contains(text))
    }

    /// Waits until the screen does not contain `text`.
    #[track_caller]
    pub fn wait_for_text_absent(&self, text: &str) -> &Self {
        self.wait_for_screen(&format!("{text:?} to disappear"), |screen| {
            !screen.contains(text)
        })
    }

    /// Waits until one line of the screen contains all of `cells`.
    #[track_caller]
    pub fn wait_for_row(&self, cells: &[&str]) -> &Self {
        self.wait_for_screen(&format!("a row with {cells:?}"), |screen| {
            screen
                .lines()
                .any(|line| cells.iter().all(|cell| line.contains(cell)))
        })
    }

    /// Returns the foreground color of the first occurrence of `text`.
    pub fn get_text_color(&self, text: &str) -> vt100::Color {
        self.find_cell(text).fgcolor()
    }

    /// Returns the cell at which the first occurrence of `text` starts.
    pub fn find_cell(&self, text: &str) -> vt100::Cell {
        let screen_text = self.screen_text();
        let (row, line) = screen_text
            .lines()
            .enumerate()
            .find(|(_, line)| line.contains(text))
            .unwrap();
        let column = line[..line.find(text).unwrap()].chars().count();
        self.screen()
            .cell(row as u16, column as u16)
            .unwrap()
            .clone()
    }

    /// Resizes the terminal.
    pub fn resize(&self, cols: u16, rows: u16) {
        self.emulator
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.resize_pty_only(cols, rows);
    }

    /// Resizes the PTY but not the emulator, for sizes that the emulator does not support.
    pub fn resize_pty_only(&self, cols: u16, rows: u16) {
        self.master.resize(to_pty_size(cols, rows)).unwrap();
    }

    /// Returns the process id of the script.
    pub fn pid(&self) -> String {
        self.child.process_id().unwrap().to_string()
    }

    /// Waits until the script exits and returns its exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        let status = wait_for_value(
            || self.child.try_wait().unwrap(),
            || {
                let screen = self.emulator.lock().unwrap().screen().contents();
                format!("the program to exit; the screen shows:\n{screen}")
            },
        );
        status.exit_code()
    }

    /// Waits until the terminal is back in the modes that a shell expects.
    #[track_caller]
    pub fn assert_terminal_restored(&self) {
        self.wait_for_screen("the terminal to be restored", |_| self.is_restored());
    }

    fn is_restored(&self) -> bool {
        let screen = self.screen();
        let flags = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && ["ICANON", "ISIG", "ECHO "]
                .iter()
                .all(|flag| flags.contains(flag))
    }
}

impl Drop for TerminalSession {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
