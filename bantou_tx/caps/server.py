"""The peer `bantou-server`: it declares the protocol and takes the commands sent to it."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import json
from twisted.logger import Logger

import bantou_tx
from bantou_tx.agents.turn.services import Services
from bantou_tx.caps import commands, log_lines, wire
from bantou_tx.caps.cap import Cap
from bantou_tx.caps.site import Site
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.peers import definitions, protocols, roster
from bantou_tx.store import Change, Transaction
from bantou_tx.text.logs import say

PROTOCOL_DIR = Path(bantou_tx.__file__).with_name("protocol")

log = Logger()


class ServerPeer:
    def __init__(self, services: Services, site: Site) -> None:
        self.cap: Callable[[str], Cap] = cache(lambda cap_id: Cap(site, cap_id))
        self._services = services
        self._site = site
        self._peer = self._hash = ""
        self._is_taking = self._has_mail = self._is_open = False
        services.store.watch(log_lines.follow, *log_lines.KINDS, own=True)
        # In a fleet, a command is taken by the daemon that accepted it, or by its heir.
        services.store.watch(self._follow, own=True)

    async def register(self) -> None:
        store = self._services.store
        self._peer = await store.write(self._register)
        definition = definitions.Definition(
            json.decode((PROTOCOL_DIR / "protocol.json").read_bytes()),
            (PROTOCOL_DIR / "PROTOCOL.md").read_text("utf-8"),
            f"file:{PROTOCOL_DIR}",
            "local",
        )
        digest = definitions.hash_of(definition)
        try:
            await store.write(
                protocols.declare, self._peer, wire.PROTOCOL, wire.VERSION, digest, definition
            )
            self._hash = digest
        except Refusal as refusal:
            log.warn("the protocol is not declared, so only the name finds us: {why}", why=refusal)

    def open(self, broker_url: str) -> None:
        say("peer.registered", id=self._peer, url=broker_url)
        if self._hash:
            say("protocol.declared", protocol=log_lines.PROTOCOL, hash=self._hash, dir=PROTOCOL_DIR)
        self._is_open = True
        self._wake()

    async def stop(self) -> None:
        """Commands that are still to come wait for the next daemon's peer."""
        self._is_open = False
        # The next daemon removes a peer that is left over.
        with suppress(StoreUnavailable):
            if not self._services.host.name:
                await self._services.store.write(roster.remove, self._peer)
        say("protocol.withdrawn")

    def _register(self, tx: Transaction) -> str:
        host, workspace = socket.gethostname(), str(self._site.layout.root)
        # A fleet has one such peer, or its name would be ambiguous.
        shared = [peer for peer in roster.named_here(tx, wire.SERVER_NAME) if peer.resident]
        if tx.host and shared:
            return shared[0].id
        roster.remove_leftovers(tx, wire.SERVER_NAME, host)
        return roster.register(
            tx,
            pid=os.getpid(),
            hostname=host,
            name=wire.SERVER_NAME,
            cwd=workspace,
            summary=f"{host} {workspace}",
            resident=True,
        )

    def _follow(self, changes: list[Change]) -> None:
        address = roster.address(self._peer)
        if any(
            c.kind == "host.lost" or (c.agent == address and c.kind != "message.settled")
            for c in changes
        ):
            self._wake()

    def _wake(self) -> None:
        self._has_mail = True
        if self._is_open and not self._is_taking:
            self._is_taking = True
            self._services.background.run(self._take())

    async def _take(self) -> None:
        address = roster.address(self._peer)
        try:
            while self._has_mail and self._is_open:
                self._has_mail = False
                if await self._services.insist(commands.take, self._site, self.cap, address):
                    self._has_mail = True
        finally:
            self._is_taking = False
