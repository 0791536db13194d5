"""`bantou run` and `bantou takeover` as processes, with the real CLIs on the stand-in model."""

import json
import os
import subprocess

from bantou_tx.config import projects
from tests.support.clis import clean_env, session_config
from tests.support.daemon import BIN, DaemonTestCase
from tests.support.git import write
from tests.support.waiting import PATIENCE, until


def bash(*commands):
    return "".join(f"[[bash:{command}]]" for command in commands) + "[[say:ok]]"


def snapshot(directory, besides=()):
    """Every file's bytes and mode."""
    return {
        str(name): (path.read_bytes(), path.stat().st_mode)
        for path in directory.rglob("*")
        if path.is_file() and (name := path.relative_to(directory)).parts[0] not in besides
    }


class MissionTestCase(DaemonTestCase):
    timeout = 300

    def setUp(self):
        super().setUp()
        self.project = self.root / "project"
        self.project.mkdir()
        self.env = clean_env(self.root / "home") | {"XDG_DATA_HOME": str(self.root / "data")}
        self.config = self.root / "settings.json"
        self.configure()

    def configure(self, session=None, **more):
        # `auto` needs a check that only the real service makes.
        settings = session_config(self.model, self.root / "home")
        settings |= {"permissionMode": "acceptEdits", "warm": {"max": 0}, **(session or {})}
        opened = {"sandbox": {"write": [str(self.root)]}}
        write(self.root, {self.config.name: json.dumps({"session": settings, **opened, **more})})

    def workspace_of(self, project):
        return projects.workspace_for(project, self.env)

    def spawn(self, *arguments, **options):
        self._said = self.root / "said"
        with open(self._said, "wb") as said:
            process = subprocess.Popen(
                [BIN / "bantou", *map(os.fspath, arguments), "--config", self.config],
                cwd=self.project,
                env=self.env,
                **{"stdin": subprocess.DEVNULL, "stdout": said, "stderr": said, **options},
            )
        self.addCleanup(process.wait, PATIENCE)
        self.addCleanup(process.terminate)
        return process

    @property
    def said(self):
        return self._said.read_text()

    def wait_until(self, condition, process):
        until(lambda: condition() or process.poll() is not None)
        self.assertTrue(condition(), self.said)

    def ends_with(self, code, process):
        try:
            process.wait(PATIENCE * 2)
        finally:
            self.assertEqual(process.returncode, code, self.said)
        logs = [log.read_text() for log in self.root.rglob("daemon.log")]
        self.assertNotIn("Traceback", "\n".join([self.said, *logs]))
        return self.said

    def bantou(self, code, *arguments):
        return self.ends_with(code, self.spawn(*arguments))
