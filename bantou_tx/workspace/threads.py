"""Keeps slow file work off the reactor."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorThreads
from twisted.internet.threads import deferToThreadPool

P = ParamSpec("P")
T = TypeVar("T")


def in_thread(
    reactor: object, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> Deferred[T]:
    threads = IReactorThreads(reactor)
    return deferToThreadPool(threads, threads.getThreadPool(), work, *args, **kwargs)
