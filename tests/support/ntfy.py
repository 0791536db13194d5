"""A real ntfy server on a loopback port. All of this blocks."""

import json
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from unittest import SkipTest
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.store import scratch
from tests.support.waiting import PATIENCE, until

NTFY = Path(sys.prefix, "ntfy", "bin", "ntfy")
LOGIN = "operator:made-up-ntfy-password"


class Ntfy:
    """Only its one user may read, and anyone may write to a topic that ends in `-answers`."""

    def __init__(self, case):
        if not NTFY.exists():
            raise SkipTest("ntfy is not in .venv/ntfy; .ci/run installs it")
        self._root = scratch(case)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self._env = {
            "NTFY_LISTEN_HTTP": self.address,
            "NTFY_CACHE_FILE": str(self._root / "cache.db"),
            "NTFY_AUTH_FILE": str(self._root / "users.db"),
            "NTFY_AUTH_DEFAULT_ACCESS": "deny-all",
            "NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS": "127.0.0.1",
        }
        case.addCleanup(self.stop)
        self.start()
        name, _, password = LOGIN.partition(":")
        for words in (["user", "add", "--role=admin", name], ["access", "*", "*-answers", "write"]):
            env = self._env | {"NTFY_PASSWORD": password}
            subprocess.run([NTFY, *words], env=env, check=True, capture_output=True)

    def start(self):
        with open(self._root / "log", "ab") as log:
            self._process = subprocess.Popen([NTFY, "serve"], env=self._env, stderr=log)
        until(self._is_up, "ntfy")

    def stop(self):
        self._process.kill()
        self._process.wait(PATIENCE)

    def messages(self, topic):
        login = {"Authorization": f"Basic {b64encode(LOGIN.encode()).decode()}"}
        lines = _fetch(Request(f"http://{self.address}/{topic}/json?poll=1", headers=login))
        return [json.loads(line) for line in lines.splitlines()]

    def press(self, action):
        """As the phone's app does."""
        _fetch(Request(action["url"], action["body"].encode(), action.get("headers", {})))

    def _is_up(self):
        assert self._process.poll() is None, (self._root / "log").read_text()
        with suppress(OSError):
            return _fetch(Request(f"http://{self.address}/v1/health"))


def _fetch(request):
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as answer:
        return answer.read()
