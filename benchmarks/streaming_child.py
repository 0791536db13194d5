"""Stands in for claude. Each turn streams as a fast model would, with a large tool result."""

import json
import sys
import time

SECONDS = 10
DELTAS_PER_SECOND = 50


def say(**line):
    print(json.dumps(line), flush=True)


def stream(**event):
    say(type="stream_event", event=event)


def block(role, **fields):
    say(type=role, message={"content": [fields]})


def take_turn(prompt):
    say(type="system", subtype="init", session_id=sys.argv[-1], model="scripted")
    for step in map(str, range(SECONDS)):
        usage = {"input_tokens": 1000, "output_tokens": 1}
        stream(type="message_start", message={"id": step, "model": "scripted", "usage": usage})
        for _ in range(DELTAS_PER_SECOND):
            stream(type="content_block_delta", delta={"type": "text_delta", "text": "a word "})
            time.sleep(1 / DELTAS_PER_SECOND)
        block("assistant", type="text", text="a word " * DELTAS_PER_SECOND)
        block("assistant", type="tool_use", id=step, name="Read", input={"file_path": "main.py"})
        block("user", type="tool_result", tool_use_id=step, content='print("a line")\n' * 4000)
    say(type="result", subtype="success", result="Done.", user_message_uuids=[prompt["uuid"]])


for message in map(json.loads, sys.stdin):
    if message["type"] == "user":
        take_turn(message)
    else:
        reply = {"subtype": "success", "request_id": message["request_id"], "response": {}}
        say(type="control_response", response=reply)
