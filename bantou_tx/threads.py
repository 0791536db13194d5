"""Keeps slow work off the reactor."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from twisted.internet.defer import Deferred
from twisted.internet.threads import deferToThreadPool

P = ParamSpec("P")
T = TypeVar("T")


def in_thread(
    reactor: Any, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> Deferred[T]:
    return deferToThreadPool(reactor, reactor.getThreadPool(), work, *args, **kwargs)
