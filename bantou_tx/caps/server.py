"""The peer `bantou-server`: it declares the protocol and takes the commands sent to it."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from msgspec import json
from twisted.logger import Logger

import bantou_tx
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.caps import commands, log_lines, wire
from bantou_tx.caps.cap import Caps
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.peers import definitions, protocols, roster
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.text.logs import say
from bantou_tx.times import Clock

PROTOCOL_DIR = Path(bantou_tx.__file__).with_name("protocol")

log = Logger()


class ServerPeer:
    """Our entry in the roster, and the routine that empties its mailbox."""

    def __init__(self, clock: Clock, store: Store, caps: Caps) -> None:
        self._store = store
        self._caps = caps
        self._peer = self._hash = ""
        self._taking = WatchedRoutine(clock, store, "taking commands", self._take)
        store.watch(log_lines.follow, *log_lines.KINDS, own=True)

    async def register(self) -> None:
        store = self._store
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
        # A command is taken by the daemon that accepted it, or by its heir.
        self._store.watch(self._follow, own=True)
        self._caps.host.watch(self._taking.wake)
        self._taking.wake()

    async def stop(self) -> None:
        """Commands that are still to come wait for the next daemon's peer."""
        await self._taking.cancel()
        # The next daemon removes a peer that is left over.
        with suppress(StoreUnavailable):
            if self._caps.host.is_alone:
                await self._store.write(roster.remove, self._peer)
        say("protocol.withdrawn")

    def _register(self, tx: Transaction) -> str:
        host, workspace = socket.gethostname(), str(self._caps.layout.root)
        # Daemons that share a store share this peer, or its name would be ambiguous.
        shared = [peer for peer in roster.named_here(tx, wire.SERVER_NAME) if peer.resident]
        if shared and not self._caps.host.is_alone:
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
        if any(c.agent == address and c.kind != "message.settled" for c in changes):
            self._taking.wake()

    async def _take(self) -> None:
        address = roster.address(self._peer)
        if await self._store.write_with_retry(commands.take, self._caps, address):
            self._taking.wake()
