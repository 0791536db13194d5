"""The daemon as a process of its own: its arguments, log, signals and exit code."""

import atexit
import gc
import math
import os
import resource
import select
import signal
import stat
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.logger import ILogObserver, Logger, globalLogBeginner
from twisted.python import usage

from bantou_tx.concurrency.background import Background
from bantou_tx.concurrency.clocks import make_steady
from bantou_tx.config.load import Loaded, load
from bantou_tx.errors import Refusal, StartupError, StoreUnavailable
from bantou_tx.text.backlog import Backlog
from bantou_tx.text.escaping import one_line
from bantou_tx.text.logs import Printer, lost_lines, open_log, say, write_line
from bantou_tx.times import Clock

if TYPE_CHECKING:
    from bantou_tx.operations.reloading import Reloaded

USAGE = "usage: bantou [--config <path>]"
STOP_WITHIN_SECONDS = 4.5
EXIT_WITHIN_SECONDS = 4.9
LAST_LINES_SECONDS = 2.0
"""How long the exit waits for a reader of the log who does not read."""
OPEN_FILES = 8192
OBJECTS_PER_COLLECTION = 20_000

log = Logger()


class Options(usage.Options):
    synopsis = "[--config <path>]"
    optParameters: ClassVar = [
        ["config", None, None, "The config file [default: ~/.config/bantou/config.json]."]
    ]

    log_path: str | None = None

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        try:
            usage.Options.parseOptions(self, options)
        except usage.UsageError as error:
            _exit(2, f"{error}\n{USAGE}")

    def postOptions(self) -> None:
        _choose_reactor()
        self.loaded = _load(self["config"])
        twistd: Any = self.parent
        if twistd is None:
            return
        # The workspace's lock does a pid file's work.
        if not any(argument.startswith("--pid") for argument in sys.argv):
            twistd["pidfile"] = ""
        if not (twistd["logger"] or twistd["syslog"]):
            self.log_path = twistd["logfile"] or ("-" if twistd["nodaemon"] else "twistd.log")


def makeService(options: Options) -> Service:
    return Program(options.loaded, log_path=options.log_path)


def run(config: str | None, clock: Clock | None = None) -> None:
    """`bantou --config PATH`: the same service, without twistd."""
    _choose_reactor()
    from twisted.internet import reactor

    program: Any = Program(_load(config), clock)
    globalLogBeginner.beginLoggingTo([program.printer("-")], redirectStandardIO=False)
    runner: Any = reactor
    program.startService()
    runner.addSystemEventTrigger("before", "shutdown", program.stopService)
    runner.run()


class Program(Service):
    """The service that twistd runs: a `Daemon` that follows signals."""

    def __init__(
        self, loaded: Loaded, clock: Clock | None = None, log_path: str | None = None
    ) -> None:
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        # Importing the reactor earlier would take twistd's choice of one away.
        from twisted.internet import reactor

        from bantou_tx.daemon.service import Daemon

        make_steady(reactor)
        self._reactor: Any = reactor
        self._loaded = loaded
        self._log_path = log_path
        self._daemon = Daemon(reactor, loaded, dict(os.environ), clock)
        self._daemon.reloader.reload = self._read_again
        self._background = Background()
        self._backlogs: list[Backlog] = []
        self._is_ending = self._has_failed = False
        self._exit_by = math.inf
        atexit.register(self._write_last_lines)

    def setServiceParent(self, application: Any) -> None:
        Service.setServiceParent(self, application)
        if self._log_path:
            application.setComponent(ILogObserver, self.printer(self._log_path))

    def printer(self, path: str) -> Printer:
        settings = self._loaded.config.log
        file = FileIO(1, "w", closefd=False) if path == "-" else open_log(Path(path))
        return Printer(self._writer(file), settings.format, settings.level)

    def startService(self) -> None:
        self.running = True
        self._reactor.callWhenRunning(lambda: self._background.run(self._start()))

    def stopService(self) -> Deferred[None]:
        self.running = False
        return Deferred.fromCoroutine(self._stop())

    async def _start(self) -> None:
        # With the reactor's own handlers, twistd would die of the signal instead of exiting 0.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda n, _: self._reactor.callFromThread(self._signalled, n))
        _allow_more_files()
        self._daemon.lost.addCallback(self._fail)
        try:
            await self._daemon.start()
            # What start-up has made lives for ever, and looking through it stalls the reactor.
            gc.freeze()
        except Exception as error:
            if not isinstance(error, StartupError | StoreUnavailable | OSError):
                log.failure("the daemon could not start")
            self._fail(str(error))

    def _fail(self, why: str) -> None:
        self._has_failed = True
        atexit.register(self._exit_at_once)
        self._end()
        self._writer(FileIO(2, "w", closefd=False))(f"bantou: {one_line(why)}")

    def _signalled(self, number: int) -> None:
        if self._is_ending:
            return
        if number == signal.SIGHUP:
            self._background.run(self._reload())
        else:
            say("daemon.signalled", signal=signal.Signals(number).name)
            self._end()

    def _end(self) -> None:
        if not self._is_ending:
            self._is_ending = True
            self._reactor.stop()

    async def _read_again(self) -> "Reloaded":
        return await self._daemon.reload(load(self._loaded.path, os.environ))

    async def _reload(self) -> None:
        try:
            await self._read_again()
        except (StartupError, Refusal) as error:
            log.error("not reloaded, and nothing has changed: {error}", error=error)

    async def _stop(self) -> None:
        self._exit_by = time.monotonic() + EXIT_WITHIN_SECONDS
        # Past this it is a crash, which loses nothing either.
        self._reactor.callLater(STOP_WITHIN_SECONDS, self._exit_at_once)
        await self._daemon.stop()
        if not self._has_failed:
            say("daemon.stopped")

    def _writer(self, file: FileIO) -> Callable[[str], None]:
        # A file waits for no reader, and what is written at once survives a kill.
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return partial(write_line, file)
        self._backlogs.append(Backlog(file, partial(lost_lines, self._loaded.config.log.format)))
        return self._backlogs[-1].add

    def _write_last_lines(self) -> None:
        for backlog in self._backlogs:
            backlog.drain(min(LAST_LINES_SECONDS, self._exit_by - time.monotonic()))

    def _exit_at_once(self) -> None:
        self._write_last_lines()
        os._exit(int(self._has_failed))


def _choose_reactor() -> None:
    """Twisted's default on macOS is select, which drops each descriptor from 1,024 up."""
    if hasattr(select, "kqueue") and "twisted.internet.reactor" not in sys.modules:
        import_module("twisted.internet.kqreactor").install()


def _allow_more_files() -> None:
    """macOS starts a process with 256, fewer than the connections that one port allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _load(config: str | None) -> Loaded:
    try:
        return load(Path(config) if config else None, os.environ)
    except StartupError as error:
        _exit(1, f"bantou: {error}")


def _exit(code: int, text: str) -> NoReturn:
    print(text, file=sys.stderr)
    sys.exit(code)
