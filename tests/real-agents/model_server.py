#!/usr/bin/env python3
"""Mocks the model API on 127.0.0.1:PORT, in the four wire formats that the real agents use.

A prompt gets a fixed answer. With FAIL400 in it, it gets that status instead; with
CALL:<hex of the JSON [tool, arguments]>, it first gets that tool call. With SCRIPT:<name>, it first
gets each call in the JSON array $MOCK_SCRIPTS/<name>, whether or not the agent offers that tool,
and then "Finished <name>."; LAST_AGENT_ID in a call stands for the sub-agent that was started last.
Request bodies are appended to $MOCK_LOG, and $MOCK_DELAY seconds pass before each reply.
"""

import json
import os
import re
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "Done: that is all."
RESULT_MARKERS = ('"tool_result"', '"role": "tool"', '_call_output"', '"functionResponse"')


def generate_anthropic_events(call, response_id, text):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {
        "id": response_id,
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{response_id}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if call else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def generate_responses_events(call, response_id, text):
    item = {
        "type": "message",
        "id": response_id,
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    if call:
        item = {
            "type": "function_call",
            "call_id": response_id,
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
        if "." in call[0]:
            item["namespace"], item["name"] = call[0].split(".")
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield {"type": "response.created", "response": {"id": response_id}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": response_id, "usage": usage}}


def generate_chat_events(call, response_id, text):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {
            "role": "assistant",
            "tool_calls": [
                {"index": 0, "id": response_id, "type": "function", "function": function}
            ],
        }
    chunk = {"id": response_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
    yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
    final_choice = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield {
        **chunk,
        "choices": [final_choice],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def generate_gemini_events(call, _response_id, text):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


def get_scripted_call(name, history):
    """Returns the first call of the script `name` that has no result in `history`."""
    with open(os.path.join(os.environ["MOCK_SCRIPTS"], name)) as file:
        calls = json.load(file)
    result_count = sum(history.count(marker) for marker in RESULT_MARKERS)
    if result_count >= len(calls):
        return None
    agent_ids = re.findall(r"agent_id\W+([0-9a-f-]{36})", history)
    return json.loads(
        json.dumps(calls[result_count]).replace("LAST_AGENT_ID", "".join(agent_ids[-1:]))
    )


def get_reply(request):
    """Returns the call to make, or None, and the text to answer with if there is no call."""
    history = json.dumps(request.get("messages") or request.get("input") or request.get("contents"))
    # The first name counts: a later one is the prompt that this conversation gave to a sub-agent.
    script = re.search(r"SCRIPT:(\w+)", history)
    if script and request.get("tools"):
        return get_scripted_call(script[1], history[script.end() :]), f"Finished {script[1]}."
    return get_requested_call(request, history), ANSWER


def get_requested_call(request, history):
    """Returns the last call that `history` requests, unless it already has a result."""
    matches = list(re.finditer(r"CALL:([0-9a-f]+)", history))
    if not matches or any(marker in history[matches[-1].end() :] for marker in RESULT_MARKERS):
        return None
    call = json.loads(bytes.fromhex(matches[-1][1]))
    return call if f'"{call[0]}"' in json.dumps(request.get("tools")) else None


class Handler(BaseHTTPRequestHandler):
    def send_text(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def send_json(self, value, status=200):
        self.send_text(status, "application/json", json.dumps(value))

    def do_GET(self):
        self.send_json({"data": [], "models": []})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(request)
        with open(os.environ.get("MOCK_LOG", os.devnull), "a") as log:
            log.write(body + "\n")
        if "count" in self.path:
            return self.send_json({"input_tokens": 10, "totalTokens": 10})
        time.sleep(float(os.environ.get("MOCK_DELAY", "0")))
        if "FAIL400" in body:
            error = {"type": "invalid_request_error", "code": 400, "message": "refused as scripted"}
            return self.send_json({"type": "error", "error": error}, 400)
        if ":generateContent" in self.path:
            # Gemini CLI asks a small model which model to use.
            routing = {
                "complexity_reasoning": "",
                "complexity_score": 1,
                "reasoning": "",
                "model_choice": "flash",
            }
            return self.send_json(next(generate_gemini_events(None, "", json.dumps(routing))))
        formats = {
            "/messages": generate_anthropic_events,
            "/responses": generate_responses_events,
            "/chat/": generate_chat_events,
            "GenerateContent": generate_gemini_events,
        }
        generate = next(
            (generate for marker, generate in formats.items() if marker in self.path), None
        )
        if not generate:
            return self.send_json({}, 404)
        stream = ""
        call, text = get_reply(request)
        for event in generate(call, uuid.uuid4().hex, text):
            stream += f"event: {event['type']}\n" if "type" in event else ""
            stream += f"data: {json.dumps(event)}\n\n"
        self.send_text(
            200,
            "text/event-stream",
            stream + ("data: [DONE]\n\n" if generate is generate_chat_events else ""),
        )


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
