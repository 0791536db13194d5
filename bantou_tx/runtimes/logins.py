"""Asks the CLIs whether they are logged in, and runs their own login commands."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from twisted.internet.defer import Deferred, gatherResults

from bantou_tx.concurrency import timers
from bantou_tx.concurrency.latch import Latch
from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.of_runtimes import command_of
from bantou_tx.config.schema import Settings
from bantou_tx.processes.runner import Runner
from bantou_tx.processes.spawning import plain
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.runtimes.runtime import Setup
from bantou_tx.times import SECOND

CHECK_SECONDS = 20
LOGIN_SECONDS = 300
MOST_OUTPUT = 16384
GITHUB = "github"
PROVIDERS = (*(name for name, runtime in RUNTIMES.items() if runtime.log_in), GITHUB)
"""Those that can log in through the daemon."""
TOO_LATE = "it did not finish in time"

_URL = re.compile(r"https://\S+(?=\s)")
_CODE = re.compile(r"(?<!\S)[A-Z0-9]{4}-[A-Z0-9]{4,5}(?=\s)")


class Login(Struct, frozen=True, rename="camel", omit_defaults=True):
    name: str
    status: Literal["authenticated", "unauthenticated", "pending", "error"]
    login_url: str | None = None
    login_code: str | None = None
    error: str | None = None


async def check(runner: Runner, name: str, settings: Settings, env: Mapping[str, str]) -> Login:
    """Whether it has a key or a login. Only a turn can tell whether that is still good."""
    runtime, setup = RUNTIMES.get(name), Setup(settings, env, places.home(env))
    if runtime and runtime.payer(setup).login_dir is None:
        return Login(name, "authenticated")
    if runtime and not runtime.check_login:
        return Login(name, "authenticated" if runtime.has_login(setup) else "unauthenticated")
    argv = [_program(name, settings), *(runtime.check_login if runtime else ("auth", "status"))]
    done = await runner.run(argv, Path("/"), env, CHECK_SECONDS * SECOND)
    if done.timed_out:
        return Login(name, "error", error=TOO_LATE)
    if done.code:
        return Login(name, "unauthenticated", error=done.stderr if done.code == 127 else None)
    return Login(name, "authenticated")


def _program(name: str, settings: Settings) -> str:
    return "gh" if name == GITHUB else command_of(settings, name)[0]


class _LoginCommand:
    """Sets `has_shown` once it has printed a link, and the code for it if there is to be one."""

    def __init__(self, runner: Runner, argv: Sequence[str], env: Mapping[str, str]) -> None:
        # A login may open a browser, which is the user's to keep.
        self.child = runner.child("login", self._hear, keeps_workers=True)
        self.child.on_stderr = self._hear
        self.has_shown = Latch()
        self._timed_out = False
        self._output = b""
        timer = runner.running_time.callLater(LOGIN_SECONDS, self._time_out)
        self.child.ended.wait().addCallback(lambda _: timers.cancel(timer))
        self.child.ended.wait().addCallback(lambda _: self.has_shown.set())
        self.child.start(argv, Path("/"), env)

    def login(self, name: str) -> Login:
        text, child = plain(self._output), self.child
        if self._timed_out:
            return Login(name, "error", error=TOO_LATE)
        if child.exit_code == 0:
            return Login(name, "authenticated")
        if child.exited.is_set:
            why = child.launch_error or text.strip()[-500:] or f"exit code {child.exit_code}"
            return Login(name, "error", error=why)
        url, code = _URL.search(text), _CODE.search(text)
        return Login(name, "pending", url[0] if url else None, code[0] if code else None)

    def _time_out(self) -> None:
        self._timed_out = True
        self.child.stop()

    def _hear(self, data: bytes) -> None:
        self._output = (self._output + data)[-MOST_OUTPUT:]
        text = plain(self._output)
        if _URL.search(text) and (_CODE.search(text) or "/device" not in text):
            self.has_shown.set()


class Logins:
    """The logins that the operator has begun through the daemon."""

    def __init__(self, runner: Runner, config: LiveConfig) -> None:
        self._runner = runner
        self._config = config
        self._begun: dict[str, _LoginCommand] = {}

    async def providers(self) -> list[Login]:
        session, env = self._config.current.session, self._config.session_env
        checks = (check(self._runner, name, session, env) for name in PROVIDERS)
        return await gatherResults([Deferred.fromCoroutine(each) for each in checks])

    async def start(self, name: str, code: str | None = None) -> Login:
        """Begin a login, or join the one under way. `code` is typed in at its prompt."""
        command = self._begun.get(name)
        if command is None or command.child.exited.is_set:
            arguments = RUNTIMES[name].log_in if name in RUNTIMES else ("auth", "login", "--web")
            argv = [_program(name, self._config.current.session), *arguments]
            command = _LoginCommand(self._runner, argv, self._config.session_env)
            self._begun[name] = command
        await command.has_shown.wait()
        if code:
            command.child.write(f"{code}\n".encode())
            await command.child.ended.wait_at_most(CHECK_SECONDS, self._runner.clock)
        return command.login(name)

    def status(self, name: str) -> Login:
        command = self._begun.get(name)
        return command.login(name) if command else Login(name, "unauthenticated")
