"""All of a session that is the same for every CLI. Each runtime has a subclass."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import structs
from twisted.internet.defer import Deferred, DeferredSemaphore
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.latch import Latch
from bantou_tx.processes.families import ProcessId
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import settings_files, versions, wire
from bantou_tx.runtimes.events import (
    Event,
    Finished,
    Notice,
    PermissionRequest,
    Spend,
    ToolCall,
    ToolResult,
    Trouble,
    Usage,
    Withdrawn,
)
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.lines import Lines
from bantou_tx.runtimes.runtime import Runtime, Setup
from bantou_tx.runtimes.session_log import SessionLog, size_of
from bantou_tx.runtimes.wire import Json
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.text.masking import MaskedStream

INTERRUPT_SECONDS = 0.5
BUSY_START_SECONDS = 0.25
# One 401 may be mended by a refreshed token. After two, waiting minutes will not help.
REFUSED_LOGIN = [401, 401]
# Claude gives up by then. Without a network, Codex never would.
MOST_RETRIES = 10
TRIAL_SECONDS = 60

TOO_LATE = f"it gave no answer within {TRIAL_SECONDS} s"
UNREACHED = "The model's API gave errors, or could not be reached."

# An id becomes a file's name and an argument.
SESSION_ID = re.compile(r"\w[\w-]{0,127}", re.ASCII)
log = Logger()


class CannotStart(Exception):
    def __init__(self, finished: Finished) -> None:
        self.finished = finished


@dataclass
class CliTurn:
    """What a session has heard of the turn that it runs."""

    listen: Callable[[Event | Withdrawn], None]
    log: SessionLog
    id: str = ""
    """The CLI's name for it."""
    has_begun: bool = False
    is_interrupted: bool = False
    spends: tuple[Spend, ...] = ()
    retries: list[int] = field(default_factory=list)
    """The status of each request that has failed since the model last answered, or 0."""
    resets_at: int | None = None
    calls: dict[str, ToolCall] = field(default_factory=dict)
    """Those that have no result yet."""
    requests: dict[str, Json] = field(default_factory=dict)
    denied: dict[str, ToolCall] = field(default_factory=dict)
    result: Finished | None = None
    over: Latch = field(default_factory=Latch)


class CliSession(ABC):
    """One process, which holds one conversation and runs one turn at a time."""

    def __init__(
        self,
        runtime: Runtime,
        runner: Runner,
        spawning: DeferredSemaphore,
        launch: Launch,
        resume: str | None,
    ) -> None:
        self.runtime = runtime
        self.launch = launch
        self.id = resume
        """Known once `start` has succeeded."""
        self.last_heard = times.now(runner.running_time)
        self.troubles: set[str] = set()
        """What this process has found amiss."""
        self._runner = runner
        self._reactor = runner.reactor
        self._clock = runner.running_time
        self._spawning = spawning
        self._is_new = resume is None
        self._is_stopping = False
        self._mask = runner.mask
        self._mask.learn(launch.env)
        self._lines = Lines(self._line, self._spill)
        self._masked = MaskedStream(self._mask, self._lines.feed)
        self._mounted: dict[Path, int | None] = {}
        """The inode of each file and directory that its sandbox was given."""
        self._child = runner.child(launch.owner, self._output, launch.keeps_workers)
        self._turn: CliTurn | None = None
        self._replies: dict[str, Deferred[Json]] = {}
        self._child.exited.wait().addCallback(lambda _: self._end_output())
        self._child.ended.wait().addCallback(lambda _: self._ended())

    # What each runtime supplies.

    @abstractmethod
    def _command(self) -> tuple[list[str], dict[str, str]]:
        """Its argv and environment. It may write the files that these point to."""

    def _terminal_command(self) -> tuple[list[str], dict[str, str]]:
        """The same for its own interface, on the session `id`. Only with `has_terminal`."""
        raise NotImplementedError

    @abstractmethod
    async def _greet(self) -> None:
        """Make it ready and set `id`, or raise `CannotStart`."""

    @abstractmethod
    def _send_prompt(self, turn: CliTurn, prompt: str | None) -> None: ...

    @abstractmethod
    def _send_interrupt(self, turn: CliTurn) -> None: ...

    @abstractmethod
    def _send_answer(self, turn: CliTurn, request: Json, allow: bool, message: str) -> None: ...

    @abstractmethod
    def _receive(self, message: Json) -> None: ...

    @abstractmethod
    def _spends(self) -> tuple[Spend, ...]:
        """All that the running turn is known to have spent."""

    @property
    @abstractmethod
    def context_tokens(self) -> int:
        """The input of its latest request, cached or not."""

    @abstractmethod
    def _is_worth_keeping(self, message: Json) -> bool:
        """False for a fragment of what a later line gives whole."""

    # What the daemon calls.

    @property
    def process(self) -> ProcessId | None:
        return self._child.process

    @property
    def alive(self) -> bool:
        return bool(self.process) and not self._child.exited.is_set and not self._is_stopping

    @property
    def sees_current_files(self) -> bool:
        """False once a login or a worktree has been replaced: its sandbox shows the old one."""
        return all(_inode(path) == inode for path, inode in self._mounted.items())

    @property
    def is_retrying(self) -> bool:
        """Its turn waits for a model that does not answer."""
        return bool(self._turn and self._turn.retries)

    @property
    def log_size(self) -> int:
        """The offset in the session log at which the next line will start."""
        return size_of(self._log_path) if self.id else 0

    async def start(self) -> Finished | None:
        """Spawn it and wait until it is ready, with no model call. A result says why not."""
        # A CLI's start keeps a core busy, and a crowd of them would leave the reactor none.
        await self._spawning.acquire()
        next_start = self._reactor.callLater(BUSY_START_SECONDS, self._spawning.release)
        try:
            if self._is_stopping:
                return Finished("interrupted")
            self._spawn(self._command)
            await self._greet()
        except CannotStart as failure:
            await self.stop()
            return failure.finished
        finally:
            if next_start.active():
                next_start.reset(0)
        return None

    def open_in(self, terminal: int) -> None:
        """In place of `start`: the CLI's own interface, for a person."""
        self._child.terminal = terminal
        self._spawn(self._terminal_command)

    async def exit(self) -> str:
        """Waits until nothing of it is left, and says what went wrong, if anything did."""
        await self._child.ended.wait()
        code = 0 if self._is_stopping else self._child.exit_code
        return self._child.launch_error or (f"it exited with {code}" if code else "")

    async def try_out(self) -> Finished | None:
        """In place of `start`: finds, with no model call, what would keep a turn from running."""
        if not self.runtime.check_login:
            limit = self._clock.callLater(TRIAL_SECONDS, self._child.stop)
            failure = await self.start()
            is_late = not limit.active()
            timers.cancel(limit)
            await self.stop()
            return Finished("exited", error=TOO_LATE) if is_late else failure
        if failure := self._broken_settings():
            return failure
        (program, *_), env = self._command()
        argv, limit_ms = [program, *self.runtime.check_login], TRIAL_SECONDS * times.SECOND
        done = await self._runner.run(argv, self.launch.cwd, env, limit_ms, sandbox=self._sandbox())
        if done.code in (126, 127) or done.timed_out:
            return Finished("cannot_start", error=TOO_LATE if done.timed_out else done.stderr)
        has_key = not self.runtime.payer(Setup.of(self.launch)).login_dir
        return None if has_key or not done.code else Finished("logged_out")

    async def run(
        self, prompt: str | None, listen: Callable[[Event | Withdrawn], None]
    ) -> Finished:
        """One turn, or with no prompt a compaction. `listen` gets every event but the last."""
        assert self._turn is None, "a session runs one turn at a time"
        if not self.alive:
            return self._death(has_begun=False)
        self.last_heard = times.now(self._clock)
        mode = "new" if self._is_new else "resume"
        heading = f"# {times.to_iso(times.now(self._runner.clock))} mode={mode} session={self.id}"
        turn = self._turn = CliTurn(listen, SessionLog(self._log_path, heading))
        self._send_prompt(turn, prompt)
        self._is_new = False
        with self._child.at_work():
            await turn.over.wait()
        assert turn.result
        return turn.result

    def interrupt(self) -> None:
        """End the turn in-band, tools included, and keep the process. Harmless when idle."""
        if (turn := self._turn) and not turn.is_interrupted:
            turn.is_interrupted = True
            self._send_interrupt(turn)

    def answer(self, request: str, allow: bool, message: str) -> None:
        """Settle a permission request. To a question, `message` is the answer."""
        if (turn := self._turn) and request in turn.requests:
            self.last_heard = times.now(self._clock)
            self._send_answer(turn, turn.requests.pop(request), allow, message)

    async def stop(self) -> None:
        self._is_stopping = True
        if turn := self._turn:
            self.interrupt()
            await turn.over.wait_at_most(INTERRUPT_SECONDS, self._reactor)
        await self._child.stop()

    # What a runtime builds on.

    def _send(self, message: dict[str, Any]) -> None:
        self._child.write(wire.encode(message))

    async def _reply_to(self, request: str) -> Json:
        """For `_greet`. `_receive` passes the reply to `_replied`."""
        if self._child.ended.is_set:
            raise CannotStart(self._death(has_begun=False))
        reply = self._replies[request] = Deferred()
        try:
            return await reply
        finally:
            self._replies.pop(request, None)

    def _replied(self, request: str, reply: Json) -> None:
        if request in self._replies:
            self._replies.pop(request).callback(reply)

    def _fail_start(self, finished: Finished) -> None:
        while self._replies:
            self._replies.popitem()[1].errback(CannotStart(finished))

    def _emit(self, turn: CliTurn, event: Event | Withdrawn) -> None:
        if isinstance(event, ToolCall):
            turn.calls[event.id] = event
        elif isinstance(event, ToolResult):
            turn.calls.pop(event.id, None)
        elif isinstance(event, Trouble):
            self.troubles.add(event.text)
        with log.failuresHandled("while passing on an event"):
            turn.listen(event)

    def _ask(self, turn: CliTurn, request: PermissionRequest, message: Json) -> None:
        turn.requests[request.id] = message
        self._emit(turn, request)

    def _withdraw(self, turn: CliTurn, request: str) -> None:
        if turn.requests.pop(request, None):
            self._emit(turn, Withdrawn(request))

    def _deny(self, turn: CliTurn, call: str) -> None:
        if call in turn.calls:
            turn.denied[call] = turn.calls[call]

    def _report_usage(self, turn: CliTurn) -> None:
        if (spends := self._spends()) != turn.spends:
            turn.spends = spends
            self._emit(turn, Usage(spends))

    def _retrying(self, turn: CliTurn, status: int) -> None:
        turn.retries.append(status)
        if turn.retries[-2:] == REFUSED_LOGIN or len(turn.retries) > MOST_RETRIES:
            self.interrupt()

    def _require_version(self, told: str) -> None:
        """For `_greet`. A wrapper or a stand-in need not tell one."""
        if self.runtime.is_too_old(version := versions.named_in(told)):
            raise CannotStart(self._too_old(f"Version {version} of"))

    def _too_old(self, which: str) -> Finished:
        needed = f"bantou needs {self.runtime.oldest} or later: {self.runtime.install_advice}"
        return Finished("unusable", error=f"{which} {self.launch.runtime} is too old. {needed}")

    def _finish(self, turn: CliTurn, finished: Finished) -> None:
        if turn is not self._turn:
            return
        self._turn = None
        self._report_usage(turn)
        turn.denied |= {call.id: call for call in finished.denied}
        if finished.ending == "interrupted":
            if turn.retries[-2:] == REFUSED_LOGIN:
                finished = Finished("logged_out", error="The model's API refused the login (401).")
            elif len(turn.retries) > MOST_RETRIES:
                finished = Finished("overloaded", error=UNREACHED)
            elif turn.is_interrupted:
                finished = Finished("interrupted")
            else:
                finished = Finished("failed", error=finished.error or "The CLI gave up the turn.")
        turn.result = structs.replace(
            finished,
            resets_at=turn.resets_at if finished.ending == "usage_limit" else None,
            denied=tuple(turn.denied.values()),
        )
        self._close_log(turn)
        turn.over.set()

    def _close_log(self, turn: CliTurn) -> None:
        turn.log.close()

    @property
    def _log_path(self) -> Path:
        return self.launch.log_dir / f"{self.id}.jsonl"

    def _spawn(self, command: Callable[[], tuple[list[str], dict[str, str]]]) -> None:
        if self.id is not None and not SESSION_ID.fullmatch(self.id):
            error, self.id = f"{self.id[:200]!r} is not a session id", None
            raise CannotStart(Finished("session_lost", error=error))
        if broken := self._broken_settings():
            raise CannotStart(broken)
        try:
            argv, env = command()
            sandbox = self._sandbox()
        except OSError as failure:
            raise CannotStart(Finished("cannot_start", error=str(failure))) from failure
        self._child.start(argv, self.launch.cwd, env, sandbox=sandbox)

    def _broken_settings(self) -> Finished | None:
        """To go on without them would send the code to a model that the user did not mean."""
        files = self.runtime.users_files(Setup.of(self.launch)) if self.launch.team else ()
        damage = next(filter(None, map(settings_files.damage, files)), None)
        return Finished("unusable", error=damage) if damage else None

    def _sandbox(self) -> Sandbox | None:
        if not (self.launch.sandbox and self.launch.team):
            return None
        sandbox = self.runtime.needs(self.launch, self.launch.team).added_to(self.launch.sandbox)
        self._mounted = {each.source: _inode(each.source) for each in sandbox.mounts}
        return sandbox

    def _output(self, data: bytes) -> None:
        self.last_heard = times.now(self._clock)
        self._masked.feed(data)

    def _end_output(self) -> None:
        self._masked.end()
        self._lines.end_line()

    def _spill(self, piece: bytes) -> None:
        if self._turn:
            self._turn.log.write(piece)

    def _line(self, line: bytes, was_spilled: bool) -> None:
        message = wire.decode(line)
        if turn := self._turn:
            if not was_spilled and self._is_worth_keeping(message):
                turn.log.write(line + b"\n")
            elif was_spilled and not message:
                self._emit(turn, Notice("A line of output was too long to read."))
        self._receive(message)

    def _ended(self) -> None:
        self._fail_start(self._death(has_begun=False))
        if turn := self._turn:
            self._finish(turn, self._death(turn.has_begun))

    def _death(self, has_begun: bool) -> Finished:
        child = self._child
        if child.launch_error:
            return Finished("cannot_start", error=child.launch_error)
        if self._is_stopping:
            return Finished("interrupted")
        stderr = self._mask(child.stderr.encode()).decode()
        return Finished("crashed" if has_begun else "exited", "", stderr, child.exit_code)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
