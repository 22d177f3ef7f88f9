//! Reading gwt's JSON output.

use serde_json::Value;

/// Parses `text` as one JSON value per line.
#[track_caller]
pub fn parse_json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Returns an array of the `field` of each object in the array `objects`.
#[track_caller]
pub fn collect_field(objects: &Value, field: &str) -> Value {
    let objects = objects.as_array().unwrap();
    objects.iter().map(|object| object[field].clone()).collect()
}

/// Returns the events of a headless run that have the type `event_type`.
pub fn filter_events<'a>(events: &'a [Value], event_type: &str) -> Vec<&'a Value> {
    events
        .iter()
        .filter(|event| event["type"] == event_type)
        .collect()
}
