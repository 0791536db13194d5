"""What is happening right now and is not in the store: a turn's output, and who is watching."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twisted.internet.defer import Deferred

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.runtimes.events import Event, ToolCall, ToolResult
from bantou_tx.store import Change
from bantou_tx.times import Clock

# A client that polls is away for a moment between two requests.
STILL_WATCHING = 10 * times.SECOND
ANY_TOOL = "*"
"""In place of an agent: listens for anyone taking up or putting down a tool."""


class Live:
    """Each agent's tool in use, its listeners, and who can answer its requests."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._tools: dict[str, ToolCall] = {}
        self.tool_changes = 0
        self._listeners: dict[str, list[Callable[[], object]]] = {}
        self._watchers: Counter[str | None] = Counter()
        self._left_at: dict[str | None, int] = {}
        self.newly_attended: Callable[[], object] = lambda: None

    def heard(self, agent: str, event: Event) -> None:
        if isinstance(event, ToolCall):
            self._set_tool(agent, event)
        elif isinstance(event, ToolResult):
            self._set_tool(agent, None)
        self.stir(agent)

    def follow(self, changes: list[Change]) -> None:
        stirred: set[str] = set()
        for change in changes:
            if change.agent is None:
                if change.kind.startswith("hold."):
                    stirred.update(self._listeners)
                continue
            stirred.add(change.agent)
            if change.kind == "turn.finished":
                self._set_tool(change.agent, None)
        for agent in stirred:
            self.stir(agent)

    def current_tool(self, agent: str) -> ToolCall | None:
        return self._tools.get(agent)

    def tool_names(self) -> dict[str, str]:
        return {agent: call.tool for agent, call in self._tools.items()}

    def _set_tool(self, agent: str, call: ToolCall | None) -> None:
        if call:
            self._tools[agent] = call
        elif not self._tools.pop(agent, None):
            return
        self.tool_changes += 1
        self.stir(ANY_TOOL)

    def listen(self, agent: str, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` when the agent prints something or its records change."""
        self._listeners.setdefault(agent, []).append(listener)

        def stop() -> None:
            self._listeners[agent].remove(listener)
            if not self._listeners[agent]:
                del self._listeners[agent]

        return stop

    @contextmanager
    def news_of(self, agent: str, timeout_ms: int) -> Iterator[Deferred[bool]]:
        """Fires with True at the first news, or False at the timeout. Enter before looking."""
        news: Deferred[bool] = Deferred()

        def fire(is_news: bool = True) -> None:
            if not news.called:
                news.callback(is_news)

        stop = self.listen(agent, fire)
        timer = self._clock.callLater(timeout_ms / times.SECOND, fire, False)
        try:
            yield news
        finally:
            stop()
            timers.cancel(timer)

    def stir(self, agent: str) -> None:
        for listener in list(self._listeners.get(agent, ())):
            listener()

    def attend(self, agent: str | None = None) -> Callable[[], None]:
        """Someone can answer this agent's permission requests, or everyone's, until they leave."""
        was_attended = agent in self.attended()
        self._watchers[agent] += 1
        if not was_attended:
            self.newly_attended()

        def leave() -> None:
            self._watchers[agent] -= 1
            self._left_at[agent] = times.now(self._clock)

        return leave

    def attended(self) -> tuple[str | None, ...]:
        """None stands for everyone."""
        since = times.now(self._clock) - STILL_WATCHING
        return tuple(
            key for key, count in self._watchers.items() if count or self._left_at[key] > since
        )

    def is_attended(self, agent: str) -> bool:
        return not {agent, None}.isdisjoint(self.attended())
