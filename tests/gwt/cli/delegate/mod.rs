//! Headless runs: `gwt delegate`, `gwt runs` and `gwt logs`.
//!
//! The fake built-in agents replay the files in `tests/streams`, which the real agents printed.

mod closed_stdout;
mod custom_agents;
mod launch;
mod records;
mod streams;

use serde_json::Value;

/// The final answer in the recorded streams.
const ANSWER: &str = "Done: wrote hello.txt.";

/// Returns the types of `events`, separated by spaces, without `other` and consecutive duplicates.
fn summarize_event_types(events: &[Value]) -> String {
    let mut types: Vec<_> = events
        .iter()
        .map(|event| event["type"].as_str().unwrap())
        .filter(|event_type| *event_type != "other")
        .collect();
    types.dedup();
    types.join(" ")
}
