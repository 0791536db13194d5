"""The operator in an agent's session, through the CLI's own interface.

It is a turn with no mail, so that nothing else uses the session or the worktree meanwhile. The
daemon runs the CLI, in the agent's sandbox, since it runs hooks that the agent may have written.
"""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from msgspec import structs
from twisted.internet.threads import deferToThread

from bantou_tx.agents.role import Lease
from bantou_tx.agents.turn import process_records
from bantou_tx.agents.turn.services import Services
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.latch import Latch
from bantou_tx.processes.runner import Runner
from bantou_tx.processes.terminal import Terminal
from bantou_tx.runtimes import registry
from bantou_tx.runtimes.events import Spend
from bantou_tx.runtimes.session import CannotStart

SILENCE_SECONDS = 10
"""A terminal that has not asked for output in this time has died."""
LAST_OUTPUT_SECONDS = 1


class Attachment:
    """From the operator's request until the agent is handed back."""

    def __init__(
        self, runner: Runner, subject: str, env: Mapping[str, str], on_news: Callable[[], object]
    ) -> None:
        self.id = secrets.token_hex(16)
        self.subject = subject
        self.terminal = Terminal(runner.reactor, on_news)
        self.is_leaving = Latch()
        self.is_over = False
        self.trouble = ""
        """Why it has ended, unless the operator has left."""
        self._has_started = False
        self._runner, self._env, self._on_news = runner, env, on_news
        self._silence = runner.running_time.callLater(SILENCE_SECONDS, self.leave)

    def heard_from(self) -> None:
        if self._silence.active():
            self._silence.cancel()
            self._silence = self._runner.running_time.callLater(SILENCE_SECONDS, self.leave)

    def leave(self, trouble: str = "") -> None:
        if not self.is_leaving.is_set:
            self.trouble = trouble
            self.is_leaving.set()
            if not self._has_started:
                self.end()

    async def run(self, services: Services, lease: Lease) -> tuple[Spend, ...]:
        """Returns once nothing of the CLI is left."""
        turn, store = lease.turn, services.store
        launch = structs.replace(lease.launch, env=lease.launch.env | dict(self._env))
        assert turn.session_id
        await services.pool.vacate_session(turn.session_id)
        if self.is_over:
            return ()
        self._has_started = True
        session = registry.Runtimes(self._runner).session(launch, turn.session_id)

        async def watch() -> None:
            self.leave(await session.exit())

        try:
            self.terminal.hand_over(session.open_in)
            services.background.run(watch())
            if session.process:
                await store.write(process_records.remember, turn.agent, session.process)
            await self.is_leaving.wait()
        except CannotStart as failure:
            self.leave(failure.finished.error)
        finally:
            await session.stop()
        if session.process:
            await store.write_with_retry(process_records.forget, session.process)
        await self.terminal.closed.wait_at_most(LAST_OUTPUT_SECONDS, self._runner.reactor)
        with suppress(OSError):
            count = partial(session.runtime.spent_since, launch, turn.session_id, turn.started_at)
            return await deferToThread(count)
        return ()

    def end(self) -> None:
        if self.is_over:
            return
        self.is_over = True
        self.leave()
        timers.cancel(self._silence)
        self.terminal.close()
        self._on_news()
