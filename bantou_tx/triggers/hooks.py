"""`POST /hooks/<name>`: the one route that a stranger may call, since each request is signed."""

from klein import Klein
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from bantou_tx.concurrency.routine import Routine
from bantou_tx.errors import Missing
from bantou_tx.operations.core import Core
from bantou_tx.triggers import bursts, deliveries
from bantou_tx.web.bodies import read_body, reply_json

OPEN_ROUTE = "POST /hooks/*"


class Webhooks:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.routine = Routine(core.clock, "hooks", lambda: core.store.write(bursts.close_due))

    async def start(self) -> None:
        self._unwatch = self._core.store.watch(lambda _: self.routine.wake(), "hook.received")
        self.routine.wake()

    async def stop(self) -> None:
        self._unwatch()
        await self.routine.stop()

    def add_routes(self, app: Klein) -> None:
        @app.route("/hooks/<name>", methods=["POST"])
        async def hook(request: Request, name: str) -> bytes:
            return reply_json(request, await self._receive(request, name))

    async def _receive(self, request: Request, name: str) -> bursts.HookReceipt:
        core = self._core
        hook = core.config.hooks.get(name)
        if hook is None:
            raise Missing("there is no such hook: add it under `hooks` in the config")
        delivery = await deferToThread(
            deliveries.read, name, hook, request.requestHeaders, read_body(request)
        )
        return await core.store.write(bursts.accept, delivery, hook.merge_ms)
