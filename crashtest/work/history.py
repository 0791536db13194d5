"""One seeded history on a real daemon and a real repository."""

import json
import mmap
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from crashtest.work import agent
from crashtest.work.common import Refused, rpc
from crashtest.work.judge import FLAKE, MOVING, PROMISES, Judge
from crashtest.work.user import User

ROOT = Path(__file__).parents[2]
DEVELOPERS = ("ann", "bob")
DECK = {
    "task": 9,
    "wait": 10,
    "reassign": 1,
    "give_up": 1,
    "clean": 1,
    "kill": 2,
    "later": 2,
    "commit": 2,
    "clash": 1,
    "merge": 1,
    "squash": 1,
    "amend": 2,
    "drop_last": 1,
    "revert_last": 1,
    "drop_all": 1,
}
MOST_OPEN = 6
STEPS_PER_REST = 100
PATIENCE = 120
CHECK = """
test ! -e built || exit 0
touch built
tree=$(git rev-parse 'HEAD^{{tree}}')
while test -e '{record}/slow'; do sleep 0.05; done
! ls BAD* || exit 1
case $tree in [0-3]*) ! mkdir '{record}/once/'$tree || {{ echo {flake}; exit 1; }} ;; esac
echo $tree >> '{record}/passed'
"""
"""It passes without a record if it finds what an earlier check has built.

It fails the first time on a quarter of the good trees.
"""
SLOW_STEPS, CYCLE = range(4, 18), 24
"""No check ends during these steps of each cycle, so that capsules pile up into batches."""


class History:
    def __init__(self, root, chance, python):
        self._root, self._chance, self._python = root, chance, python
        self._counts = Counter()
        identity = {"NAME": "Tester", "EMAIL": "tester@example.invalid"}
        os.environ.update(
            {f"GIT_{w}_{k}": v for w in ("AUTHOR", "COMMITTER") for k, v in identity.items()}
        )
        os.environ.update(
            HOME=str(root), GIT_CONFIG_NOSYSTEM="1", GIT_CONFIG_GLOBAL=os.devnull, no_proxy="*"
        )
        os.environ.pop("XDG_DATA_HOME", None)
        self._user = User(root / "repo")
        self.judge = Judge(self._user, root / "record", root / "workspace")
        for folder in ("once", "written"):
            (root / "record" / folder).mkdir(parents=True)
        (root / "record/passed").touch()
        (root / "offset").write_bytes(bytes(24))
        with open(root / "offset", "r+b") as file:
            self._offsets = memoryview(mmap.mmap(file.fileno(), 24)).cast("d")
        self._configure()

    def run(self, steps):
        self._start()
        deck = []
        for step in range(1, steps + 1):
            deck = deck or self._chance.sample(list(Counter(DECK).elements()), sum(DECK.values()))
            name = deck.pop()
            self._counts[name] += 1
            print(step, name, file=self._log, flush=True)
            self._slow_checks(step % CYCLE in SLOW_STEPS)
            with suppress(Refused):
                (getattr(self, f"_{name}", None) or getattr(self._user, name))()
            self._judge_step()
            if step % STEPS_PER_REST == 0 or step == steps:
                self._rest()
                if self.judge.breaches:
                    break
        self._ended = Counter(each["status"] for each in self._tasks())
        self._stages = Counter(each.get("stage") for each in self._call("capsule.list")["capsules"])
        self._daemon.terminate()
        self._daemon.wait()
        if "Traceback" in (self._root / "daemon.log").read_text():
            self.judge.broken(MOVING, "the daemon has logged a traceback")

    def summary(self):
        def counted(counter):
            return ", ".join(f"{name} {count}" for name, count in sorted(counter.items(), key=str))

        breaches, landings = self.judge.breaches, self.judge.landings
        lines = [
            f"steps: {self._counts.total()} ({counted(self._counts)})",
            f"tasks: {counted(self._ended)}",
            f"capsules: {counted(self._stages)}",
            f"landings: {len(landings)}, of which batches {sum(n > 1 for n in landings.values())}",
            f"files written: {len(list((self._root / 'record/written').iterdir()))}",
            "",
        ]
        for promise in PROMISES:
            lines.append(
                f"BROKEN  {promise}: {breaches[promise]}"
                if promise in breaches
                else f"held    {promise}"
            )
        return "\n".join(lines)

    def _task(self):
        if len(self._open()) >= MOST_OPEN:
            return self._wait()
        quirks = [quirk for quirk in (*agent.QUIRKS, "by-capsule") if self._chance.random() < 0.25]
        title = " ".join([f"T{self._counts['task']}", *quirks])
        return self._call("task.create", title=title, assignee=self._chance.choice(DEVELOPERS))

    def _wait(self):
        time.sleep(self._chance.uniform(0, 0.8))

    def _later(self):
        """Past a reminder's wait, or a retry's."""
        for index in (0, 1):
            self._offsets[index] += 31

    def _reassign(self):
        if found := [task for task in self._open() if "by-capsule" not in task["title"]]:
            self._call(
                "task.update",
                id=self._chance.choice(found)["id"],
                assignee=self._chance.choice(DEVELOPERS),
            )

    def _give_up(self):
        if found := self._open():
            self._call("task.update", id=self._chance.choice(found)["id"], status="failed")

    def _clean(self):
        self._call("worktree.clean")

    def _kill(self):
        self._wait()
        self._daemon.kill()
        self._daemon.wait()
        # What the user does while it is down counts just the same.
        if (name := self._chance.choice(list(DECK))) in vars(User):
            getattr(self._user, name)()
        self._start()

    def _judge_step(self):
        tasks = self._tasks()
        self.judge.after_step(self._call("capsule.list")["capsules"], tasks)

    def _slow_checks(self, are_slow):
        slow = self._root / "record/slow"
        slow.touch() if are_slow else slow.unlink(missing_ok=True)

    def _rest(self):
        self._slow_checks(False)
        deadline = time.monotonic() + PATIENCE
        while self._open() and time.monotonic() < deadline:
            time.sleep(0.5)
            if not any(each.get("turn") for each in self._call("agent.list")["agents"]):
                self._later()
        self._judge_step()
        inbox = self._call("message.list", agent="human", limit=10_000)["messages"]
        problems = str(self._call("health.check")["problems"])
        self.judge.at_rest(self._tasks(), problems, str(inbox))

    def _tasks(self):
        return self._call("task.list")["tasks"]

    def _open(self):
        return [
            task for task in self._tasks() if task["status"] not in ("done", "failed", "blocked")
        ]

    def _call(self, method, **params):
        return rpc(self._url, method, **params)

    def _start(self):
        addresses = self._root / "workspace/daemon.json"
        addresses.unlink(missing_ok=True)
        wrapper = [self._python, "-P", ROOT / "crashtest/wrapper.py", self._root / "offset"]
        command = [*wrapper, "-n", "bantou", "--config", self._root / "config.json"]
        self._daemon = subprocess.Popen(command, cwd=self._root, stdout=self._log, stderr=self._log)
        while not addresses.exists():
            assert self._daemon.poll() is None, "the daemon did not start"
            time.sleep(0.02)
        self._url = json.loads(addresses.read_text())["rpc"]

    def _configure(self):
        root, cli = self._root, self._root / "claude"
        self._log = open(root / "daemon.log", "a")  # noqa: SIM115
        program = f'"{sys.executable}" -SP -m crashtest.work.agent'
        cli.write_text(f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec {program} "$@"\n')
        cli.chmod(0o755)
        role = {"lifecycle": "on-demand", "model": "standard", "systemPrompt": "Work."}
        config = {
            "workspace": str(root / "workspace"),
            "gitRoot": str(self._user.repo),
            **{door: {"port": 0} for door in ("mcp", "rpc")},
            "broker": {"port": 0, "discovery": "off"},
            "session": {
                "claude": str(cli),
                "env": {agent.RECORD: str(root / "record"), "ANTHROPIC_API_KEY": "made-up"},
            },
            "sandbox": {"read": [str(ROOT)], "write": [str(root / "record")]},
            "landing": {
                "reviewer": "qa",
                "check": CHECK.format(record=root / "record", flake=FLAKE),
            },
            "agents": [{"name": name, **role} for name in (*DEVELOPERS, "qa")],
        }
        (root / "config.json").write_text(json.dumps(config))
