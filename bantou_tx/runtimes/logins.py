"""Asks the CLIs whether they are logged in, and runs their own login commands."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from twisted.internet.defer import Deferred, gatherResults

from bantou_tx.concurrency import timers
from bantou_tx.concurrency.latch import Latch
from bantou_tx.config.schema import Settings
from bantou_tx.runtimes.child import Child
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.runtimes.spawned import plain
from bantou_tx.runtimes.watchdog import Watchdog
from bantou_tx.times import Clock

CHECK_SECONDS = 20
LOGIN_SECONDS = 300
MOST_OUTPUT = 16384
GITHUB = "github"

_URL = re.compile(r"https://\S+(?=\s)")
_CODE = re.compile(r"(?<!\S)[A-Z0-9]{4}-[A-Z0-9]{4,5}(?=\s)")


class Login(Struct, frozen=True, rename="camel", omit_defaults=True):
    name: str
    status: Literal["authenticated", "unauthenticated", "pending", "error"]
    login_url: str | None = None
    login_code: str | None = None
    error: str | None = None


class Billing(Struct, frozen=True):
    account: str
    """As `registry.account` names it."""
    is_logged_in: bool
    rotates: bool
    """Its token is replaced as it is used, so agents that share it can log each other out."""
    error: str | None = None


class _Command:
    """Says `has_shown` once it has printed a link, and the code for it if there is to be one."""

    def __init__(self, make_child: Callable[[Callable[[bytes], None]], Child]) -> None:
        self.child = make_child(self._hear)
        self.child.on_stderr = self._hear
        self.has_shown = Latch()
        self.timed_out = False
        self._output = b""
        self.child.ended.wait().addCallback(lambda _: self.has_shown.set())

    def time_out(self) -> None:
        self.timed_out = True
        Deferred.fromCoroutine(self.child.stop())

    def login(self, name: str) -> Login:
        text = plain(self._output)
        if self.child.exit_code == 0 and not self.timed_out:
            return Login(name, "authenticated")
        if self.timed_out or self.child.exited.is_set:
            why = "it did not finish in time" if self.timed_out else self.child.launch_error
            why = why or text.strip()[-500:] or f"exit code {self.child.exit_code}"
            return Login(name, "error", error=why)
        url, code = _URL.search(text), _CODE.search(text)
        return Login(name, "pending", url[0] if url else None, code[0] if code else None)

    def _hear(self, data: bytes) -> None:
        self._output = (self._output + data)[-MOST_OUTPUT:]
        text = plain(self._output)
        if _URL.search(text) and (_CODE.search(text) or "/device" not in text):
            self.has_shown.set()


class Logins:
    def __init__(
        self, reactor: Any, clock: Clock, settings: Settings, env: Mapping[str, str]
    ) -> None:
        """`env` is the whole environment, with `settings.env` laid over it."""
        self._reactor = reactor
        self._clock = clock
        self._settings = settings
        self._env = env
        self._home = Path(env.get("HOME", "~"))
        self._watchdog = Watchdog(reactor)
        self._running: set[Child] = set()
        self._begun: dict[str, _Command] = {}

    async def providers(self) -> list[Login]:
        checks = [Deferred.fromCoroutine(self.check(name)) for name in (*RUNTIMES, GITHUB)]
        return await gatherResults(checks)

    async def check(self, name: str) -> Login:
        """Whether it has a key or a login. Only a turn can tell whether that is still good."""
        runtime = RUNTIMES.get(name)
        if runtime and runtime.payer(self._env, self._home).login_dir is None:
            return Login(name, "authenticated")
        command = self._run(name, runtime.check_login if runtime else ("auth", "status"))
        await command.child.ended.wait()
        login = command.login(name)
        if login.status == "authenticated" or command.timed_out:
            return login
        return Login(name, "unauthenticated", error=command.child.launch_error or None)

    async def billing(self, runtime: str) -> Billing:
        payer = RUNTIMES[runtime].payer(self._env, self._home)
        login = await self.check(runtime)
        is_in = login.status == "authenticated"
        rotates = is_in and payer.login_dir is not None
        return Billing(f"{runtime} {payer.name}", is_in, rotates, login.error)

    async def start(self, name: str, code: str | None = None) -> Login:
        """Begin a login, or join the one under way. `code` is typed in at its prompt."""
        command = self._begun.get(name)
        if command is None or command.child.exited.is_set:
            runtime = RUNTIMES.get(name)
            arguments = runtime.log_in if runtime else ("auth", "login", "--web")
            command = self._begun[name] = self._run(name, arguments, LOGIN_SECONDS)
        await command.has_shown.wait()
        if code:
            command.child.write(f"{code}\n".encode())
            await command.child.ended.wait_at_most(CHECK_SECONDS, self._clock)
        return command.login(name)

    def status(self, name: str) -> Login:
        command = self._begun.get(name)
        return command.login(name) if command else Login(name, "unauthenticated")

    async def close(self) -> None:
        await gatherResults([Deferred.fromCoroutine(c.stop()) for c in list(self._running)])
        await self._watchdog.close()

    def _run(self, name: str, arguments: Sequence[str], seconds: int = CHECK_SECONDS) -> _Command:
        # A login may open a browser, which is the user's to keep.
        command = _Command(lambda hear: Child(self._reactor, self._watchdog, "login", hear, True))
        program = "gh" if name == GITHUB else getattr(self._settings, name)
        timer = self._clock.callLater(seconds, command.time_out)

        def ended(_: None) -> None:
            self._running.discard(command.child)
            timers.cancel(timer)

        self._running.add(command.child)
        command.child.ended.wait().addCallback(ended)
        command.child.start([program, *arguments], Path("/"), self._env)
        return command
