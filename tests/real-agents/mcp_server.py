#!/usr/bin/env python3
"""An MCP server on stdio with two tools that do nothing, to see which of them reach the model."""

import json
import sys

TOOLS = [
    {"name": name, "description": name, "inputSchema": {"type": "object", "properties": {}}}
    for name in ("alpha", "beta")
]

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        reply = {
            "result": {
                "protocolVersion": version,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "m", "version": "1"},
            }
        }
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": TOOLS}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
