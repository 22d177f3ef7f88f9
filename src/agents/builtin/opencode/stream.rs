//! Parses the output of `opencode run --format json`.

use serde_json::Value;

use crate::agents::stream::extract_text;
use crate::agents::{StreamFormat, StreamParser};

/// The phrases by which the error of a tool call is recognized as a denial.
const DENIAL_PHRASES: [&str; 2] = ["rejected permission", "a rule which prevents"];

/// OpenCode's format, which reports the usage of each step.
pub const FORMAT: StreamFormat = StreamFormat::new(parse_event);

fn parse_event(event: &Value, parser: &mut StreamParser) -> bool {
    parser.set_conversation_id(&event["sessionID"]);

    let part = &event["part"];
    match event["type"].as_str().unwrap_or_default() {
        "step_start" => parser.result = None,
        "reasoning" => parser.push_reasoning(&part["text"]),
        "text" => parser.push_message(&part["text"]),
        "tool_use" => parse_tool_use(part, parser),
        "step_finish" => parse_step_finish(part, parser),
        "error" => {
            let error = &event["error"];
            parser.mark_failed(error["data"].get("message").unwrap_or(error));
        }
        _ => return false,
    }
    true
}

/// Parses a `part` that contains both a tool call and its result.
fn parse_tool_use(part: &Value, parser: &mut StreamParser) {
    let id = &part["callID"];
    let state = &part["state"];

    // A denied tool is not offered to the model, and a call to it has the name `invalid`.
    if part["tool"] == "invalid" && extract_text(&state["output"]).contains("unavailable tool") {
        parser.push_tool_call(id, &state["input"]["tool"], &Value::Null);
        parser.push_denial(id, &Value::Null, &state["input"]["error"]);
        return;
    }

    parser.push_tool_call(id, &part["tool"], &state["input"]);
    let error = &state["error"];
    if is_denial(error) {
        parser.push_denial(id, &part["tool"], error);
    } else {
        let output = state.get("output").unwrap_or(error);
        parser.push_tool_result(id, output, state["status"] == "error");
    }
}

fn is_denial(error: &Value) -> bool {
    let message = extract_text(error);
    DENIAL_PHRASES.iter().any(|phrase| message.contains(phrase))
}

fn parse_step_finish(part: &Value, parser: &mut StreamParser) {
    let tokens = &part["tokens"];
    let input_counts = [
        &tokens["input"],
        &tokens["cache"]["read"],
        &tokens["cache"]["write"],
    ];
    parser.push_usage(&input_counts, &tokens["output"], &part["cost"]);

    // No event marks the end of a run, so success means that the model itself ended the last step.
    if part["reason"] == "stop" && parser.result.is_none() {
        parser.mark_succeeded();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::stream::testing::{parse_stdout, replay_recording};

    #[test]
    fn successful_run_reports_usage_of_each_step() {
        let replay = replay_recording(FORMAT, "opencode-done.jsonl");

        assert_eq!(
            replay.events,
            [
                "reasoning: I should write the file first.",
                r#"call write: {"filePath":"/shop/hello.txt","content":"hello\n"}"#,
                "result: Wrote file successfully.",
                "usage: Some(100) in, Some(20) out, Some(0.0) USD",
                "text: Done: wrote hello.txt.",
                "usage: Some(100) in, Some(20) out, Some(0.0) USD",
            ]
        );
        assert_eq!(replay.parser.result, Some(Ok(())));
        assert_eq!(replay.parser.answer.to_string(), "Done: wrote hello.txt.");
        assert_eq!(
            replay.parser.conversation_id.unwrap(),
            "ses_d18bb9fe4ffeUJJ3O6vGRM4RVI"
        );
    }

    #[test]
    fn rejected_permission_ends_run_without_result() {
        let replay = replay_recording(FORMAT, "opencode-refused.jsonl");

        assert_eq!(
            replay.events[2],
            "denied write: The user rejected permission to "
        );
        assert_eq!(replay.parser.result, None);
    }

    #[test]
    fn call_to_unavailable_tool_is_a_denial() {
        let replay = replay_recording(FORMAT, "opencode-unavailable-tool.jsonl");

        assert_eq!(
            replay.events[..2],
            [
                "call bash: null",
                "denied bash: Model tried to call unavailable "
            ]
        );
    }

    #[test]
    fn error_event_is_a_failure() {
        let parser = replay_recording(FORMAT, "opencode-failed.jsonl").parser;

        assert_eq!(parser.result, Some(Err("mock failure 400".into())));
    }

    #[test]
    fn new_step_resets_the_result() {
        let mut parser = replay_recording(FORMAT, "opencode-done.jsonl").parser;

        parse_stdout(&mut parser, r#"{"type":"step_start"}"#);

        assert_eq!(parser.result, None);
    }
}
