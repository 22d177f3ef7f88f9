//! Parses the output of `gemini -o stream-json`.

use serde_json::Value;

use crate::agents::{StreamFormat, StreamParser};

/// Gemini CLI's format.
pub const FORMAT: StreamFormat = StreamFormat::new(parse_event);

fn parse_event(event: &Value, parser: &mut StreamParser) -> bool {
    match event["type"].as_str().unwrap_or_default() {
        "init" => parser.set_conversation_id(&event["session_id"]),
        "message" if event["role"] == "user" => {}
        "message" if event["delta"] == true => match event["content"].as_str() {
            Some(text) => parser.push_text_delta(text),
            None => return false,
        },
        "message" => parser.push_message(&event["content"]),
        "tool_use" => {
            parser.push_tool_call(&event["tool_id"], &event["tool_name"], &event["parameters"]);
        }
        "tool_result" => parse_tool_result(event, parser),
        "result" => parse_result(event, parser),
        _ => return false,
    }
    true
}

fn parse_tool_result(event: &Value, parser: &mut StreamParser) {
    let id = &event["tool_id"];
    let error = &event["error"];
    if is_denial(error) {
        parser.push_denial(id, &Value::Null, &error["message"]);
    } else {
        let output = event.get("output").unwrap_or(&error["message"]);
        parser.push_tool_result(id, output, event["status"] == "error");
    }
}

fn parse_result(event: &Value, parser: &mut StreamParser) {
    let stats = &event["stats"];
    let input_counts = [&stats["input_tokens"]];
    parser.push_usage(&input_counts, &stats["output_tokens"], &Value::Null);

    if event["status"] == "success" {
        parser.mark_succeeded();
    } else {
        parser.mark_failed(&event["error"]["message"]);
    }
}

fn is_denial(error: &Value) -> bool {
    // A tool that would have to ask for permission is not registered at all.
    if error["type"] == "policy_violation" || error["type"] == "tool_not_registered" {
        return true;
    }

    // A path outside the worktree, or outside the plans directory in plan mode, is reported as an
    // invalid argument.
    let message = error["message"].as_str().unwrap_or_default();
    message.starts_with("Access denied:") || message.starts_with("Path not in workspace")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::stream::testing::replay_recording;

    #[test]
    fn successful_run_joins_deltas_into_answer() {
        let replay = replay_recording(FORMAT, "gemini-done.jsonl");

        assert_eq!(
            replay.events,
            [
                r#"call write_file: {"file_path":"hello.txt","content":"hello\n"}"#,
                "result: ",
                "text: Done: ",
                "text: wrote hello.txt.",
                "usage: Some(200) in, Some(40) out, None USD",
            ]
        );
        assert_eq!(replay.parser.result, Some(Ok(())));
        assert_eq!(replay.parser.answer.to_string(), "Done: wrote hello.txt.");
        assert_eq!(
            replay.parser.conversation_id.unwrap(),
            "33c66a45-bf91-41fc-ac55-17a11c81bf33"
        );
    }

    #[test]
    fn policy_violation_is_a_denial() {
        let replay = replay_recording(FORMAT, "gemini-refused.jsonl");

        assert_eq!(
            replay.events[1],
            "denied write_file: Tool execution denied by policy."
        );
        assert_eq!(replay.parser.last_denied_tool.unwrap(), "write_file");
    }

    #[test]
    fn invalid_argument_is_a_denial_only_for_forbidden_path() {
        let create_error = |message| json!({"type": "invalid_tool_params", "message": message});

        assert!(is_denial(&create_error("Path not in workspace: /etc")));
        assert!(!is_denial(&create_error("file_path is required")));
    }

    #[test]
    fn error_status_is_a_failure() {
        let parser = replay_recording(FORMAT, "gemini-failed.jsonl").parser;

        assert_eq!(
            parser.result,
            Some(Err("[API Error: mock failure 400]".into()))
        );
    }
}
