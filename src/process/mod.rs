//! Child processes, signals and the terminal's settings.
//!
//! A child either runs on a terminal (`foreground`, `pty`) or in a process session that has none
//! (`capture`, `stream`, `detached`). All `unsafe` code is in `sys`.

mod cancellation;
mod capture;
mod detached;
mod editor;
mod exit_status;
mod foreground;
mod helper;
mod logging;
mod lookup;
mod output;
mod parallel;
pub mod parent_shell;
mod piped_child;
mod process_table;
mod process_tree;
mod pty;
pub mod signals;
mod socket;
mod spawn;
mod spec;
mod stream;
mod sys;
mod temp_dir;
mod terminal;
mod visible_output;

pub use cancellation::{CancellationToken, Cancelled};
pub use capture::{CaptureLimits, capture_output, kill_all_captures};
pub use detached::{spawn_detached, spawn_detached_gwt};
pub use editor::build_editor_command;
pub use exit_status::ExitStatus;
pub use foreground::{run_in_foreground, run_on_terminal};
pub use helper::{HelperProcess, build_own_command, connect_to_parent};
pub use logging::SubprocessLog;
pub use lookup::{
    check_executable, find_on_path, find_own_executable, get_current_directory, get_user_shell,
    set_own_executable,
};
pub use output::read_output;
pub use parallel::{get_core_count, join, lower_priority, parallel_map, spawn_worker};
pub use process_table::{ProcessInDirectory, ProcessRole, ProcessTable, read_command_line};
pub use process_tree::{
    NOTIFIER_ARGS, SCHEDULER_ARGS, Subreaper, kill_process_session, kill_process_tree,
    list_process_tree,
};
pub use pty::Pty;
pub use socket::{bind_socket, connect_socket};
pub use spawn::{build_shell_command, create_stdin_pipe};
pub use spec::ProcessSpec;
pub use stream::{OutputStream, StopReason, StreamEvent, StreamOptions};
pub use sys::{block_terminal_signals, start_new_session, unblock_terminal_signals};
pub use temp_dir::{TempDir, remove_temp_dirs};
pub use terminal::{TerminalState, is_interactive, prompt_key, reopen_stdin_from_terminal};
pub use visible_output::{run_git_on_terminal, run_script_on_terminal, run_with_captured_output};
