//! Parses the output of `codex exec --json`.

use serde_json::{Value, json};

use crate::agents::stream::StderrDenial;
use crate::agents::{StreamFormat, StreamParser};

const DENIAL_KEYWORDS: [&str; 3] = ["rejected", "Rejected", "reject command"];

/// Codex's format. Its token counts cover the whole conversation.
pub const FORMAT: StreamFormat = StreamFormat {
    parse_event,
    parse_stderr_denial,
    select_cumulative_usage: |usage| usage,
};

fn parse_event(event: &Value, parser: &mut StreamParser) -> bool {
    let item = &event["item"];
    match event["type"].as_str().unwrap_or_default() {
        "thread.started" => parser.set_conversation_id(&event["thread_id"]),
        "turn.started" => {}
        "turn.completed" => {
            let usage = &event["usage"];
            let input_counts = [&usage["input_tokens"]];
            parser.push_usage(&input_counts, &usage["output_tokens"], &Value::Null);
            parser.mark_succeeded();
        }
        "turn.failed" => parser.mark_failed(&event["error"]["message"]),
        "item.started" => match ToolItem::parse(item) {
            Some(tool) => parser.push_tool_call(&item["id"], tool.name, &tool.input),
            None => return false,
        },
        "item.completed" if item["type"] == "reasoning" => parser.push_reasoning(&item["text"]),
        "item.completed" if item["type"] == "agent_message" => parser.push_message(&item["text"]),
        "item.completed" => match ToolItem::parse(item) {
            Some(tool) => parse_completed_tool(item, &tool, parser),
            None => return false,
        },
        _ => return false,
    }
    true
}

fn parse_completed_tool(item: &Value, tool: &ToolItem, parser: &mut StreamParser) {
    let id = &item["id"];
    if !parser.has_tool_call(id) {
        parser.push_tool_call(id, tool.name, &tool.input);
    }

    let has_failed = item["status"] == "failed";
    if item["status"] == "declined" || (has_failed && is_sandbox_denial(tool.output)) {
        parser.push_denial(id, &item["type"], tool.output);
    } else {
        parser.push_tool_result(id, tool.output, has_failed);
    }
}

/// The parts of an item that is a tool call.
struct ToolItem<'a> {
    name: &'a Value,
    input: Value,
    output: &'a Value,
}

impl<'a> ToolItem<'a> {
    /// Returns `None` if `item` is not a known kind of tool call.
    fn parse(item: &'a Value) -> Option<Self> {
        let (input, output) = match item["type"].as_str()? {
            "command_execution" => (
                json!({"command": item["command"]}),
                &item["aggregated_output"],
            ),
            "file_change" => (item["changes"].clone(), &Value::Null),
            "mcp_tool_call" => (item["arguments"].clone(), &item["result"]["content"]),
            "web_search" => (json!({"query": item["query"]}), &Value::Null),
            _ => return None,
        };
        Some(Self {
            name: item.get("tool").unwrap_or(&item["type"]),
            input,
            output,
        })
    }
}

/// Codex gives a command that its sandbox denied the status of any failure, but a fixed output.
fn is_sandbox_denial(output: &Value) -> bool {
    output
        .as_str()
        .is_some_and(|output| output.starts_with("Command denied by sandbox"))
}

/// Codex omits a rejected call from its JSON output, and only logs it.
fn parse_stderr_denial(line: &str) -> Option<StderrDenial<'_>> {
    let (_, reason) = line.split_once("tools::router: error=")?;
    if !DENIAL_KEYWORDS.iter().any(|word| reason.contains(word)) {
        return None;
    }
    let tool_name = if reason.starts_with("patch") {
        "file_change"
    } else {
        "command_execution"
    };
    Some(StderrDenial { tool_name, reason })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::Usage;
    use crate::agents::stream::testing::{
        parse_stdout, read_recording, replay_recording, summarize_event,
    };

    #[test]
    fn successful_run_has_answer_and_conversation_id() {
        let replay = replay_recording(FORMAT, "codex-done.jsonl");

        assert_eq!(
            replay.events,
            [
                "reasoning: I should write the file first.",
                r#"call file_change: [{"path":"/shop/hello.txt","kind":"add"}]"#,
                "result: ",
                "text: Done: wrote hello.txt.",
                "usage: Some(200) in, Some(40) out, None USD",
            ]
        );
        assert_eq!(replay.parser.result, Some(Ok(())));
        assert_eq!(replay.parser.answer.to_string(), "Done: wrote hello.txt.");
        assert_eq!(
            replay.parser.conversation_id.unwrap(),
            "01a2e743-d6a8-7a21-8de9-4fa3cef8bd5f"
        );
    }

    #[test]
    fn sandbox_denial_differs_from_failed_command() {
        let replay = replay_recording(FORMAT, "codex-sandbox-denied.jsonl");

        assert_eq!(
            replay.events[..4],
            [
                r#"call command_execution: {"command":"/bin/bash -lc false"}"#,
                "error: ",
                r#"call command_execution: {"command":"/bin/bash -lc 'touch ../made'"}"#,
                "denied command_execution: Command denied by sandbox",
            ]
        );
    }

    #[test]
    fn rejected_patch_is_read_from_stderr() {
        let mut parser = StreamParser::new(Some(FORMAT), Usage::default());

        let stderr = read_recording("codex-refused.stderr");
        let events = parser.parse_line(&stderr, true).unwrap();

        assert_eq!(
            events.iter().map(summarize_event).collect::<Vec<_>>(),
            ["denied file_change: patch rejected: writing is block"]
        );
        assert_eq!(parser.last_denied_tool.unwrap(), "file_change");
    }

    #[test]
    fn failed_turn_is_a_failure() {
        let parser = replay_recording(FORMAT, "codex-failed.jsonl").parser;

        let reason: Value = serde_json::from_str(&parser.result.unwrap().unwrap_err()).unwrap();
        assert_eq!(reason["error"]["message"], "mock failure 400");
    }

    #[test]
    fn completed_item_without_start_emits_its_call() {
        let mut parser = StreamParser::new(Some(FORMAT), Usage::default());
        let line = r#"{"type":"item.completed","item":{"id":"1","type":"web_search","query":"q"}}"#;

        assert_eq!(
            parse_stdout(&mut parser, line),
            [r#"call web_search: {"query":"q"}"#, "result: "]
        );
    }

    #[test]
    fn resumed_run_excludes_earlier_tokens() {
        let earlier_usage = Usage {
            input_tokens: Some(150),
            output_tokens: Some(10),
            cost_usd: None,
        };
        let mut parser = StreamParser::new(Some(FORMAT), earlier_usage);

        let events = parse_stdout(&mut parser, &read_recording("codex-shell.jsonl"));

        assert_eq!(
            events.last().unwrap(),
            "usage: Some(50) in, Some(30) out, None USD"
        );
    }
}
