"""Runs the released commit, and keeps what it leaves: `python -m tests.upgrade.make_fixtures`.

It needs the repository's history, and is run again only to add to the scenario.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support import postgres
from tests.support.daemon import ROOT, Daemon
from tests.support.model import StandInModel
from tests.support.store import START
from tests.upgrade import fixture, scenario
from tests.upgrade.fixture import MADE_IN, RELEASED

COMMIT = "5c2e3ac"
LEFT_OUT = re.compile(
    r"offset|daemon\.log|workspace/(bantou\.db.*|backups/.*)|.*/hooks/.*\.sample"
    # As if pruned, which halves the fixture.
    r"|workspace/(logs/(lead|dev|qa)|home/qa.*/\.claude/projects).*"
    # Of the CLIs' own files, only sessions and the login matter.
    r"|(.*/)?\.(claude(?!$|/projects|/skills$|/\.credentials)|codex/(?!sessions|rules)|cache).*"
)


class Released(Daemon):
    def __init__(self, source, root, model, config=None):
        super().__init__(root, model, config, env={"TZ": "UTC"}, movable_clock=True)
        self._source = source
        session = self.config["session"]
        del self.config["sandbox"], session["opencode"], session["gemini"]
        session["env"] = {k: v for k, v in session["env"].items() if "OPENCODE" not in k}
        self.env["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        self.configure({})

    def spawn(self):
        command = [sys.executable, "-m", "tests.support.clocked", self.config_path, self._offset]
        with open(self._log, "ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self._source, env=self.env, stdout=log, stderr=log
            )


def conversation(records):
    """Claude's record of a session, without what it has told the model about this machine."""
    parent = None
    for line in records:
        if line["type"] in ("user", "assistant"):
            yield line | {"parentUuid": parent}
            parent = line["uuid"]
        elif line["type"] == "cost-state":
            yield line


def shortened(value):
    """Codex's record, without its own long instructions."""
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items()}
    if isinstance(value, list):
        return [shortened(each) for each in value]
    return value[:40] if isinstance(value, str) and len(value) > 500 else value


def files():
    for path in sorted(MADE_IN.rglob("*")):
        name = str(path.relative_to(MADE_IN))
        if LEFT_OUT.fullmatch(name):
            continue
        entry = fixture.pack(path)
        if cli := re.search(r"\.(claude|codex)/.*\.jsonl$", name):
            records = [json.loads(line) for line in entry[2].splitlines()]
            kept = conversation(records) if cli[1] == "claude" else shortened(records)
            entry[2] = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in kept)
        yield f"{json.dumps(name)}: {json.dumps(entry, ensure_ascii=False)}"


def without_this_machine(text, model):
    for placeholder, value in fixture.placeholders(model).items():
        text = text.replace(value, placeholder)
    text = re.sub(r"postgresql://[\w:@./-]+", "@OTHER@", text)
    text = re.sub(r"http://127\.0\.0\.1:\d+", "@OTHER@", text)
    text = re.sub(rf"{tempfile.gettempdir()}/tmp\w+", "/elsewhere", text)
    text = re.sub(rf"(?<=['\" ]){re.escape(socket.gethostname())}(?=['\" ])", "@HOST@", text)
    # The next stand-in model counts from 1 again, and claude drops a call whose id it has seen.
    text = text.replace("toolu_", "older_")
    # An agent's `bantou` leads to an installation that the upgrade has replaced.
    return re.sub(r"exec \S+ -I -S -c .*?main\(\)\)'", "exec false", text)


def make(store, source, stack):
    MADE_IN.mkdir()
    stack.callback(shutil.rmtree, MADE_IN)
    stack.callback(subprocess.run, ["chmod", "-R", "u+w", MADE_IN])
    model = StandInModel().start()
    stack.callback(model.stop)
    model.script = scenario.follow_scripts
    scenario.prepare(MADE_IN)
    daemon = Released(source, MADE_IN, model, scenario.config(MADE_IN, model))
    far = Released(source, Path(stack.enter_context(tempfile.TemporaryDirectory())), model)
    if store == "postgres":
        url = postgres.shared_cluster().new_database()
        daemon.configure({"store": url, "fleet": {"host": "near"}, "gitRemote": "origin"})
    for each in (daemon, far):
        stack.callback(each.close)
    daemon.advance(START - time.time())
    work = scenario.Scenario(daemon.start(), model)
    work.fill_the_board()
    work.work_in_git()
    work.pass_a_night()
    far.advance(daemon.now() - time.time())
    work.use_the_messenger(far)
    work.leave_turns_running()
    answers = [[name, params, daemon.rpc(name, **params)] for name, params in scenario.QUESTIONS]
    notes = {"time": daemon.now(), "ids": work.ids, "answers": answers}
    backup = store == "sqlite" and daemon.rpc("store.backup")["path"]
    daemon.kill()
    daemon.close()

    kept = {"notes.json": json.dumps(notes), "files.json": "{\n" + ",\n".join(files()) + "\n}"}
    if backup:
        kept["store.sql"] = fixture.dump_sqlite(daemon.workspace / "bantou.db")
        assert fixture.dump_sqlite(backup) == kept["store.sql"], "it also stands for the backup"
    else:
        kept["store.sql"] = fixture.dump_postgres(url)
    (RELEASED / store).mkdir(parents=True, exist_ok=True)
    for name, text in kept.items():
        (RELEASED / store / name).write_text(without_this_machine(text, model), "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as source:
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        for store in sys.argv[1:] or ("sqlite", "postgres"):
            with ExitStack() as stack:
                make(store, source, stack)
