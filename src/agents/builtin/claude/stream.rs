//! Parses the output of `claude -p --output-format stream-json`.

use serde_json::Value;

use crate::agents::settings::list_elements;
use crate::agents::stream::extract_text;
use crate::agents::{StreamFormat, StreamParser, Usage};
use crate::text::{get_first_line, truncate_end};

const MAX_REPLY_WIDTH: usize = 200;

/// Claude Code's format. Its cost covers the whole conversation, and its token counts one run.
pub const FORMAT: StreamFormat = StreamFormat {
    select_cumulative_usage: |usage| Usage {
        cost_usd: usage.cost_usd,
        ..Usage::default()
    },
    ..StreamFormat::new(parse_event)
};

fn parse_event(event: &Value, parser: &mut StreamParser) -> bool {
    match (event["type"].as_str(), event["subtype"].as_str()) {
        (Some("system"), Some("init")) => parser.set_conversation_id(&event["session_id"]),
        (Some("system"), Some("permission_denied")) => {
            let id = &event["tool_use_id"];
            parser.push_denial(id, &event["tool_name"], &event["message"]);
        }
        (Some(role @ ("assistant" | "user")), _) if event["is_api_error_message"] != true => {
            let Some(blocks) = event["message"]["content"].as_array() else {
                return false;
            };
            for block in blocks {
                parse_content_block(role, block, parser);
            }
        }
        (Some("result"), _) => parse_result(event, parser),
        _ => return false,
    }
    true
}

fn parse_content_block(role: &str, block: &Value, parser: &mut StreamParser) {
    match block["type"].as_str() {
        Some("thinking") => parser.push_reasoning(&block["thinking"]),
        Some("text") if role == "assistant" => parser.push_message(&block["text"]),
        Some("tool_use") => parser.push_tool_call(&block["id"], &block["name"], &block["input"]),
        Some("tool_result") => {
            let is_error = block["is_error"] == true;
            parser.push_tool_result(&block["tool_use_id"], &block["content"], is_error);
        }
        _ => parser.push_unknown(block.clone()),
    }
}

fn parse_result(event: &Value, parser: &mut StreamParser) {
    parser.set_conversation_id(&event["session_id"]);
    for denial in list_elements(&event["permission_denials"]) {
        let reason = Value::from("permission was not granted");
        parser.push_denial(&denial["tool_use_id"], &denial["tool_name"], &reason);
    }

    let usage = &event["usage"];
    let input_counts = [
        &usage["input_tokens"],
        &usage["cache_creation_input_tokens"],
        &usage["cache_read_input_tokens"],
    ];
    parser.push_usage(
        &input_counts,
        &usage["output_tokens"],
        &event["total_cost_usd"],
    );

    // The subtype is "success" even after an API error, so `is_error` has to be checked too.
    let subtype = &event["subtype"];
    let has_error_subtype = subtype
        .as_str()
        .is_some_and(|name| name.starts_with("error"));
    if event["is_error"] == true || has_error_subtype {
        let reason = event.get("result").or(event.get("errors"));
        parser.mark_failed(reason.unwrap_or(subtype));
    } else if event["num_turns"] == 0 {
        parser.mark_failed(&format_local_command_error(&event["result"]).into());
    } else {
        if let Some(answer) = event["result"].as_str() {
            parser.set_answer(answer);
        }
        parser.mark_succeeded();
    }
}

/// Claude Code reports success for a prompt that it handled itself, such as `/login is broken`.
fn format_local_command_error(reply: &Value) -> String {
    format!(
        "the model was never called; Claude Code replied \"{}\". It treats a prompt that starts \
         with / as its own command: if this one does, start it with another word",
        truncate_end(get_first_line(&extract_text(reply)), MAX_REPLY_WIDTH)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::stream::testing::{parse_stdout, read_recording, replay_recording};

    #[test]
    fn successful_run_has_answer_and_conversation_id() {
        let replay = replay_recording(FORMAT, "claude-done.jsonl");

        assert_eq!(
            replay.events,
            [
                "other: system",
                "reasoning: I should write the file first.",
                r#"call Write: {"file_path":"/shop/hello.txt","content":"hello\n"}"#,
                "result: File created successfully at: /s",
                "text: Done: wrote hello.txt.",
                "usage: Some(200) in, Some(40) out, Some(0.0016) USD",
            ]
        );
        assert_eq!(replay.parser.result, Some(Ok(())));
        assert_eq!(replay.parser.answer.to_string(), "Done: wrote hello.txt.");
        assert_eq!(
            replay.parser.conversation_id.unwrap(),
            "d7b12655-2aa3-44d7-92d2-697eafd84911"
        );
    }

    #[test]
    fn denial_is_emitted_once_and_has_no_result() {
        let replay = replay_recording(FORMAT, "claude-refused.jsonl");

        assert_eq!(
            replay.events[3..],
            [
                "denied Write: Claude requested permissions to ",
                "text: Done: wrote hello.txt.",
                "usage: Some(200) in, Some(40) out, Some(0.0016) USD",
            ]
        );
        assert_eq!(replay.parser.last_denied_tool.unwrap(), "Write");
    }

    #[test]
    fn api_error_is_a_failure_and_not_an_answer() {
        let parser = replay_recording(FORMAT, "claude-failed.jsonl").parser;

        assert_eq!(
            parser.result,
            Some(Err("API Error: 400 mock failure 400".into()))
        );
        assert!(parser.answer.is_empty());
    }

    #[test]
    fn local_command_is_a_failure() {
        let parser = replay_recording(FORMAT, "claude-local-command.jsonl").parser;

        assert_eq!(
            parser.result.unwrap().unwrap_err(),
            "the model was never called; Claude Code replied \"/login isn't available in this \
             environment.\". It treats a prompt that starts with / as its own command: if this \
             one does, start it with another word"
        );
    }

    #[test]
    fn resumed_run_excludes_only_the_earlier_cost() {
        let earlier_usage = Usage {
            input_tokens: Some(100),
            output_tokens: Some(10),
            cost_usd: Some(0.0008),
        };
        let mut parser = StreamParser::new(Some(FORMAT), earlier_usage);

        let events = parse_stdout(&mut parser, &read_recording("claude-done.jsonl"));

        assert_eq!(
            events.last().unwrap(),
            "usage: Some(200) in, Some(40) out, Some(0.0008) USD"
        );
    }
}
