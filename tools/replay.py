"""Replays traffic recorded from the original programs against fresh daemons.

python -m tools.replay DIRECTORY    the directory with replay.py and spec/
"""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.daemon import BIN, Daemon
from tests.support.model import StandInModel


def main(recordings):
    with open(recordings / "spec/wanman-exchanges.jsonl") as exchanges:
        team = json.loads(exchanges.readline())
    mesh = {"mesh": "on", "bind": "127.0.0.1"}
    runs = [
        ("messenger", "broker", {"broker": {"token": "test-token", "id": "broker-a"}}, {}),
        ("mesh", "broker", {"broker": {"token": "test-token", "id": "broker-m", **mesh}}, {}),
        ("wanman", "rpc", team["config"], team["env"]),
    ]
    model, failures = StandInModel().start(), 0
    for kind, door, config, env in runs:
        with (
            tempfile.TemporaryDirectory() as root,
            closing(Daemon(Path(root), model, config, env=env, bin=BIN)) as daemon,
        ):
            replay = [sys.executable, recordings / "replay.py", kind, daemon.start().urls[door]]
            failures += subprocess.run(replay).returncode
    return failures


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
