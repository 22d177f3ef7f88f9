//! A program on a pseudo-terminal, and the latency until its screen shows some text.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::environment::BenchEnv;

const ROW_COUNT: u16 = 40;
const COLUMN_COUNT: u16 = 120;
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(60);

/// The cursor position and device attributes queries, each with a terminal's response.
const QUERY_RESPONSES: [(&str, &str); 2] = [("\x1b[6n", "\x1b[1;1R"), ("\x1b[c", "\x1b[?62c")];

/// Output of the program, timestamped on arrival so that parsing it is not measured.
struct OutputChunk {
    received_at: Instant,
    bytes: Vec<u8>,
}

/// A running program and its emulated screen. Dropping it kills the program's process group.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    input: Box<dyn Write + Send>,
    output: Receiver<OutputChunk>,
    parser: vt100::Parser,
    timer_start: Instant,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    /// Starts `argv` in the repository of `env`, and starts the timer.
    pub fn spawn(env: &BenchEnv, argv: &[&str]) -> Self {
        let size = PtySize {
            rows: ROW_COUNT,
            cols: COLUMN_COUNT,
            ..PtySize::default()
        };
        let pty = native_pty_system().openpty(size).unwrap();

        let mut command = CommandBuilder::new(env.find_program(argv[0]));
        command.args(&argv[1..]);
        command.env_clear();
        for (name, value) in env.list_variables() {
            command.env(name, value);
        }
        command.cwd(&env.repo_directory);

        let output = spawn_output_reader(pty.master.try_clone_reader().unwrap());
        let child = pty.slave.spawn_command(command).unwrap();
        Self {
            timer_start: Instant::now(),
            child,
            input: pty.master.take_writer().unwrap(),
            output,
            parser: vt100::Parser::new(
                ROW_COUNT.try_into().unwrap(),
                COLUMN_COUNT.try_into().unwrap(),
                0,
            ),
            _master: pty.master,
        }
    }

    /// Makes the next wait measure from now.
    pub fn restart_timer(&mut self) {
        self.timer_start = Instant::now();
    }

    /// Restarts the timer and writes `keys` to the program's input.
    pub fn send_keys(&mut self, keys: &str) {
        self.restart_timer();
        self.input.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits until the screen contains `text`, and returns the time since the timer started.
    pub fn wait_for_text(&mut self, text: &str) -> Duration {
        self.wait_until(|screen| screen.contains(text))
    }

    /// Waits until the screen no longer contains `text`.
    pub fn wait_for_text_absent(&mut self, text: &str) {
        self.wait_until(|screen| !screen.contains(text));
    }

    /// Returns the program's process id.
    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    fn wait_until(&mut self, predicate: impl Fn(&str) -> bool) -> Duration {
        let mut last_output_time = self.timer_start;
        while !predicate(&self.parser.screen().contents()) {
            let Ok(chunk) = self.output.recv_timeout(OUTPUT_TIMEOUT) else {
                let screen = self.parser.screen().contents();
                panic!("timed out waiting for output; the screen is:\n{screen}");
            };
            self.parser.process(&chunk.bytes);
            self.respond_to_queries(&chunk.bytes);
            last_output_time = chunk.received_at;
        }
        last_output_time.saturating_duration_since(self.timer_start)
    }

    fn respond_to_queries(&mut self, output: &[u8]) {
        let output = String::from_utf8_lossy(output);
        for (query, response) in QUERY_RESPONSES {
            if output.contains(query) {
                self.input.write_all(response.as_bytes()).unwrap();
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let process_group = Pid::from_raw(self.pid() as i32).unwrap();
        let _ = kill_process_group(process_group, Signal::KILL);
        let _ = self.child.wait();
    }
}

fn spawn_output_reader(mut reader: Box<dyn Read + Send>) -> Receiver<OutputChunk> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(byte_count @ 1..) = reader.read(&mut buffer) {
            let _ = sender.send(OutputChunk {
                received_at: Instant::now(),
                bytes: buffer[..byte_count].to_vec(),
            });
        }
    });
    receiver
}
