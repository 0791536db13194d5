"""The record of what clients and children saw: one file, a line of JSON each, in order of time."""

import json
import os
import re
import time

FILE = "witness.jsonl"
VARIABLE = "CRASHTEST_WITNESS"
NOTE = "may have seen it before"

_TOKEN = re.compile(r"<<([a-z]+-\d+) (\w+)>>")


def token(name, quirk):
    """The text of a message: its name, and how the child that gets it is to misbehave."""
    return f"<<{name} {quirk}>>"


def tokens(text):
    return _TOKEN.findall(text)


def names(text):
    return [name for name, _ in tokens(text)]


class Witness:
    def __init__(self, path):
        self.path = path
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def saw(self, what, **details):
        line = json.dumps({"saw": what, "at": round(time.monotonic(), 3), **details})
        os.write(self._file, line.encode() + b"\n")

    def prompted(self, agent, prompt):
        self.saw("prompt", agent=agent, names=names(prompt), told=NOTE in prompt, pid=os.getpid())


def read(path):
    with open(path, encoding="utf-8") as lines:
        # A process that is killed while it writes leaves a stump, which the next line follows.
        return [json.loads(line[line.rindex('{"saw"') :]) for line in lines if line[-1] == "\n"]
