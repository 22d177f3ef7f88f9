//! Converts the output of a headless agent to the events that all agents share.
//!
//! Memory use is bounded whatever the agent prints. Each built-in agent's own event format is
//! parsed in its module under `builtin`.

mod answer_buffer;
mod event;
mod json_line;
mod parser;
#[cfg(test)]
pub(super) mod testing;
mod usage;

pub use answer_buffer::AnswerBuffer;
pub use event::RunEvent;
pub(super) use json_line::parse_json_line;
pub use parser::{StderrDenial, StreamFormat, StreamParser, extract_text};
pub use usage::Usage;
