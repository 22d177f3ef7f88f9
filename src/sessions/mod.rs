//! Background agents, on a tmux server of gwt's own. No other module spawns tmux.
//!
//! Each pane runs a host: a gwt process that gives the agent a pseudoterminal, forwards every byte,
//! and updates the session's record from the agent's output. So listing sessions spawns no process.

mod activity_record;
mod dialog;
mod host;
mod input;
mod manager;
mod orphans;
mod record;
mod reporter;
mod screen;
mod screen_reader;
mod state_detector;
mod tmux;
mod turn;

pub use activity_record::{ACTIVITY_FILE, ActivityRecord};
pub use host::run_host;
pub use input::MAX_TEXT_BYTES;
pub use manager::SessionManager;
pub use record::{AgentState, Session};
pub use screen::{find_input_area, is_box_char, summarize_question};
pub use tmux::{DETACH_KEY, get_tmux_version, is_tmux_installed};
