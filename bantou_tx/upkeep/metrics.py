"""`GET /metrics`. Counters start at zero with the daemon, as Prometheus expects."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import Any, Literal, NamedTuple, get_args

import psutil
from klein import Klein
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from bantou_tx import times
from bantou_tx.agents.guards import holds, ledger
from bantou_tx.agents.outcomes import CONSEQUENCES
from bantou_tx.agents.views import agent_status
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Forbidden
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.store import Change, Store
from bantou_tx.upkeep import store_metrics
from bantou_tx.web.access import agent_of

CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"
BUCKETS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600)


class MetricFamily(NamedTuple):
    kind: Literal["gauge", "counter"]
    name: str
    help: str
    values: float | Mapping[str, float]
    label: str = ""


class MetricsEndpoint:
    """Counts turns as they end, and reads the rest from the store when asked."""

    def __init__(self, clock: times.Clock, store: Store, config: LiveConfig) -> None:
        self._store = store
        self._config = config
        self._first_day = ledger.day_of(times.now(clock)).isoformat()
        self._started_at: dict[int, int] = {}
        self._outcomes: Counter[str] = Counter()
        self._durations = [0] * (len(BUCKETS) + 1)
        self._seconds = 0.0

    async def start(self) -> None:
        self._spent_before = await self._store.read(store_metrics.spending, self._first_day)
        self._unwatch = self._store.watch(self._follow, "turn.", own=True)

    async def stop(self) -> None:
        self._unwatch()

    def add_routes(self, app: Klein) -> None:
        @app.route("/metrics", methods=["GET"])
        async def metrics(request: Request) -> bytes:
            if agent_of(request) is not None:
                raise Forbidden("/metrics is for the operator, not an agent")
            families = await self._read()
            durations = list(accumulate(self._durations)), self._seconds
            body = await deferToThread(_render, families, *durations)
            request.setHeader(b"content-type", CONTENT_TYPE)
            return body

    def _follow(self, changes: list[Change]) -> None:
        for change in changes:
            if change.kind == "turn.started":
                self._started_at[change.detail["id"]] = change.at
            elif change.kind == "turn.finished":
                self._outcomes[change.detail["outcome"]] += 1
                if started_at := self._started_at.pop(change.detail["id"], None):
                    seconds = max(change.at - started_at, 0) / times.SECOND
                    self._durations[bisect_left(BUCKETS, seconds)] += 1
                    self._seconds += seconds

    async def _read(self) -> list[MetricFamily]:
        members = dict.fromkeys(agent.name for agent in self._config.current.agents)
        label = partial(store_metrics.label_of, members=members)
        now = await self._store.read(store_metrics.read, label, self._first_day)
        tokens, usd = _zeros(members), _zeros(members)
        for agent, (all_tokens, all_usd) in now.spending.items():
            old_tokens, old_usd = self._spent_before.get(agent, (0, 0))
            tokens[label(agent)] += all_tokens - old_tokens
            usd[label(agent)] += all_usd - old_usd
        states = {**_zeros(get_args(agent_status.State)), **now.states}
        waiting = {**_zeros([*members, HUMAN]), **now.waiting}
        held = {**_zeros(get_args(holds.Reason)), **now.holds}
        outcomes = {**_zeros(CONSEQUENCES), **self._outcomes}
        return [
            MetricFamily("gauge", "bantou_agents", "Agents and caps.", states, "state"),
            MetricFamily(
                "gauge", "bantou_messages_waiting", "Mail that waits.", waiting, "mailbox"
            ),
            MetricFamily(
                "gauge", "bantou_messages_held", "Mail held in a loop.", now.stuck.get("held", 0)
            ),
            MetricFamily(
                "gauge", "bantou_messages_dead", "Dead letters.", now.stuck.get("dead", 0)
            ),
            MetricFamily("gauge", "bantou_approvals_pending", "Requests to answer.", now.approvals),
            MetricFamily("gauge", "bantou_holds", "Holds in force.", held, "reason"),
            MetricFamily(
                "gauge", "bantou_store_bytes", "The store's pages in use.", now.store_bytes
            ),
            MetricFamily("counter", "bantou_turns", "Finished turns.", outcomes, "outcome"),
            MetricFamily(
                "counter", "bantou_tokens", "Tokens, as budgets count them.", tokens, "agent"
            ),
            MetricFamily("counter", "bantou_cost_dollars", "As the CLIs report it.", usd, "agent"),
        ]


def _zeros(labels: Iterable[str]) -> dict[str, float]:
    """A series that appears only with its first event hides that event from `rate`."""
    return defaultdict(float, dict.fromkeys(labels, 0.0))


def _of_process() -> list[MetricFamily]:
    """prometheus-client's own collector knows only Linux."""
    process = psutil.Process()
    cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss
    return [
        MetricFamily("counter", "process_cpu_seconds", "User and system time.", cpu),
        MetricFamily("gauge", "process_resident_memory_bytes", "Resident memory.", memory),
        MetricFamily("gauge", "process_open_fds", "Open file descriptors.", process.num_fds()),
        MetricFamily("gauge", "process_start_time_seconds", "Unix time.", process.create_time()),
    ]


def _render(families: list[MetricFamily], durations: list[int], seconds: float) -> bytes:
    # Loaded with the first scrape: most daemons never see one.
    from prometheus_client import core, exposition

    kinds = {"gauge": core.GaugeMetricFamily, "counter": core.CounterMetricFamily}
    buckets = list(zip([*(str(float(b)) for b in BUCKETS), "+Inf"], durations, strict=True))

    class Collector:
        def collect(self) -> Iterator[core.Metric]:
            for kind, name, help, values, label in [*families, *_of_process()]:
                if isinstance(values, Mapping):
                    family: Any = kinds[kind](name, help, labels=[label])
                    for key, value in values.items():
                        family.add_metric([key], value)
                    yield family
                else:
                    yield kinds[kind](name, help, value=values)
            yield core.HistogramMetricFamily(
                "bantou_turn_duration_seconds", "How long turns took.", buckets, seconds
            )

    return exposition.generate_latest(Collector())
