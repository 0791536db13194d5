"""Lets code that blocks, such as a command, wait for work on the reactor."""

import signal
import threading
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar, cast

from twisted.internet.defer import Deferred
from twisted.internet.threads import blockingCallFromThread
from twisted.python.failure import Failure
from twisted.python.threadable import isInIOThread

from bantou_tx.errors import StartupError

T = TypeVar("T")

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def global_reactor() -> Any:
    """Importing it any earlier would take twistd's choice of one away."""
    from twisted.internet import reactor

    return reactor


def block_on(work: Coroutine[Any, Any, T], stop: Callable[[], object] | None = None) -> T:
    """Runs the reactor meanwhile, unless another thread does.

    The first Ctrl-C calls `stop`, or cancels the work. The second kills the program.
    """
    reactor = global_reactor()
    if reactor.running and not isInIOThread():
        in_reactor: Callable[[], Any] = partial(Deferred.fromCoroutine, work)
        return cast(T, blockingCallFromThread(reactor, in_reactor))
    if reactor.running or threading.current_thread() is not threading.main_thread():
        work.close()
        raise StartupError("this blocks: call it in the main thread, or beside a running reactor")
    results: list[T | Failure] = []
    signalled: list[int] = []
    before = {number: signal.getsignal(number) for number in (*STOPPING, signal.SIGCHLD)}

    def start() -> None:
        def interrupted(number: int, frame: object) -> None:
            signalled.append(number)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            reactor.callFromThread(stop or (lambda: ended.cancel()))

        for number in STOPPING:
            signal.signal(number, interrupted)
        ended = Deferred.fromCoroutine(work).addBoth(results.append)
        # A reactor that has been stopped cannot run again.
        ended.addCallback(lambda _: reactor.callLater(0, reactor.crash))

    reactor.callLater(0, start)
    try:
        reactor.run()
    finally:
        # Idle threads would keep the process from exiting.
        most = reactor.getThreadPool().max
        reactor.suggestThreadPoolSize(0)
        reactor.suggestThreadPoolSize(most)
        for number, handler in before.items():
            signal.signal(number, handler)
    if signalled and not stop:
        raise KeyboardInterrupt
    if isinstance(result := results[0], Failure):
        result.raiseException()
    return result
