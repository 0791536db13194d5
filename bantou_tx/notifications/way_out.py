"""Outgoing HTTP, loaded only once it is needed and off the reactor."""

from importlib import import_module
from typing import Any

from twisted.internet.threads import deferToThread


async def load_outgoing() -> Any:
    return await deferToThread(import_module, "bantou_tx.web.outgoing")
