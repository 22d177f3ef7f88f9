//! Parses the output of `copilot --output-format json`.

use serde_json::Value;

use crate::agents::{StreamFormat, StreamParser};

/// Copilot CLI's format, which has no token counts.
pub const FORMAT: StreamFormat = StreamFormat::new(parse_event);

fn parse_event(event: &Value, parser: &mut StreamParser) -> bool {
    let data = &event["data"];
    match event["type"].as_str().unwrap_or_default() {
        "assistant.reasoning" => parser.push_reasoning(&data["content"]),
        "assistant.message" => parser.push_message(&data["content"]),
        "tool.execution_start" => {
            parser.push_tool_call(&data["toolCallId"], &data["toolName"], &data["arguments"]);
        }
        "tool.execution_complete" => parse_tool_result(data, parser),
        "session.error" => parser.mark_failed(&data["message"]),
        "result" => parse_result(event, parser),
        "user.message" | "assistant.turn_start" | "assistant.turn_end" => {}
        // A later event repeats the deltas as a whole.
        event_type if event_type.ends_with("_delta") => {}
        _ => return false,
    }
    true
}

fn parse_tool_result(data: &Value, parser: &mut StreamParser) {
    let id = &data["toolCallId"];
    let error = &data["error"];
    if error["code"] == "denied" {
        parser.push_denial(id, &Value::Null, &error["message"]);
    } else {
        let output = data["result"].get("content").unwrap_or(&error["message"]);
        parser.push_tool_result(id, output, data["success"] == false);
    }
}

fn parse_result(event: &Value, parser: &mut StreamParser) {
    parser.set_conversation_id(&event["sessionId"]);

    // An earlier `session.error` has the reason, which this event lacks.
    if parser.result.is_some() {
        return;
    }
    if event["exitCode"] == 0 {
        parser.mark_succeeded();
    } else {
        parser.mark_failed(&Value::Null);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::stream::testing::replay_recording;

    #[test]
    fn successful_run_has_answer_and_conversation_id() {
        let replay = replay_recording(FORMAT, "copilot-done.jsonl");

        assert_eq!(
            replay.events,
            [
                "reasoning: I should write the file first.",
                r#"call create: {"path":"/shop/hello.txt","file_text":"hello\n"}"#,
                "result: Created file /shop/hello.txt wit",
                "text: Done: wrote hello.txt.",
            ]
        );
        assert_eq!(replay.parser.result, Some(Ok(())));
        assert_eq!(replay.parser.answer.to_string(), "Done: wrote hello.txt.");
        assert_eq!(
            replay.parser.conversation_id.unwrap(),
            "4d817463-a491-4b0d-9583-c4b64f0ad4c1"
        );
    }

    #[test]
    fn denial_takes_tool_name_from_its_call() {
        let replay = replay_recording(FORMAT, "copilot-refused.jsonl");

        assert_eq!(
            replay.events[2],
            "denied create: Permission denied because no int"
        );
        assert_eq!(replay.parser.last_denied_tool.unwrap(), "create");
    }

    #[test]
    fn session_error_is_the_reason_for_failure() {
        let parser = replay_recording(FORMAT, "copilot-failed.jsonl").parser;

        assert_eq!(parser.result, Some(Err("400 mock failure 400".into())));
    }
}
