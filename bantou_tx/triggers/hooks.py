"""`POST /hooks/<name>`: the one route that a stranger may call, since each request is signed."""

from klein import Klein
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Missing
from bantou_tx.store import Store
from bantou_tx.times import Clock
from bantou_tx.triggers import bursts, deliveries
from bantou_tx.web.bodies import read_body, reply_json

OPEN_ROUTE = "POST /hooks/*"


class Webhooks(WatchedRoutine):
    """Takes deliveries in, and closes each burst of them when it is due."""

    def __init__(self, clock: Clock, store: Store, config: LiveConfig) -> None:
        super().__init__(clock, store, "delivering webhooks", lambda: store.write(bursts.close_due))
        self._store = store
        self._config = config
        store.watch(lambda _: self.wake(), "hook.received")

    def add_routes(self, app: Klein) -> None:
        @app.route("/hooks/<name>", methods=["POST"])
        async def hook(request: Request, name: str) -> bytes:
            return reply_json(request, await self._receive(request, name))

    async def _receive(self, request: Request, name: str) -> bursts.HookReceipt:
        hook = self._config.current.hooks.get(name)
        if hook is None:
            raise Missing("there is no such hook: add it under `hooks` in the config")
        delivery = await deferToThread(
            deliveries.read, name, hook, request.requestHeaders, read_body(request)
        )
        receipt = await self._store.write(bursts.accept, delivery, hook.merge_ms)
        is_news = hook.preset == "github" and receipt != bursts.DUPLICATE and not delivery.unwanted
        if not (self._config.current.forge and is_news):
            return receipt
        # The forge is then asked, so nothing in the delivery needs to be believed.
        await self._store.write(lambda tx: tx.record("forge.nudged", hook=name))
        return bursts.ACCEPTED
