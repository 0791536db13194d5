import json

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.load import load
from bantou_tx.errors import StartupError
from tests.support.store import scratch


def agent(name="dev", **fields):
    basics = {"systemPrompt": "Build.", "lifecycle": "on-demand", "model": "standard"}
    return {"name": name, **basics, **fields}


def team(*agents, **keys):
    return {"agents": list(agents) or [agent()], **keys}


class ConfigTestCase(SynchronousTestCase):
    def setUp(self):
        self.home = scratch(self)
        self.path = self.home / "config.json"

    def load(self, content, **environ):
        """`content` is a document, the file's text or its bytes."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2)
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(self.path, {"HOME": str(self.home), **environ})

    def refusal(self, content, **environ):
        """The error's one line, after the name of its source."""
        line = str(self.assertRaises(StartupError, self.load, content, **environ))
        self.assertTrue(line.isprintable(), line)
        source, _, problem = line.partition(": ")
        self.assertIn(source, (str(self.path), "environment") if environ else (str(self.path),))
        return problem
