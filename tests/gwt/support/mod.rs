//! What the integration tests share.
//!
//! Every test runs the built program in its own [`TestEnv`], so tests can run in parallel and
//! never read the developer's configuration. A test waits for a condition, never for a duration.

mod agents;
mod call_inspection;
mod checkout;
mod env;
mod json;
mod keys;
mod kill;
pub mod messages;
mod normalize;
mod output;
mod process;
mod repo_state;
mod scenarios;
mod sessions;
mod skip;
mod snapshot_log;
mod terminal;
mod tui;
mod wait;

pub use agents::{RecordedCall, agent_entry};
pub use env::TestEnv;
pub use json::{collect_field, filter_events, parse_json_lines};
pub use output::CommandOutput;
pub use process::{is_process_alive, send_signal, wait_for_output};
pub use sessions::{INPUT_RECORDER, STATE_REPORTER};
pub use skip::skip_unsupported_system;
pub use snapshot_log::SnapshotLog;
pub use terminal::TerminalSession;
pub use tui::{BLOCK_SCRIPT, TuiSession, run_tui_test};
pub use wait::{wait_for_value, wait_until};
