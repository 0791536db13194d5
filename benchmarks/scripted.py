"""Children that stand in for claude, where a workload must choose what is printed and when."""

import sys
import textwrap

from tests.runtimes.fixture import SCRIPT_HEAD

SPEAK = """
def speak(text):
    say(type="assistant", message={"content": [{"type": "text", "text": text}]})
"""


def session(bench, body):
    """The `session` of a config. The body has the functions of `SCRIPT_HEAD`, and `speak`."""
    path = bench.scratch() / "claude"
    path.write_text(f"#!{sys.executable} -S\n{SCRIPT_HEAD}{SPEAK}\n{textwrap.dedent(body)}")
    path.chmod(0o700)
    return {"claude": str(path)}
