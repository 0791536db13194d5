"""Connects so that values go in and come out as they do with SQLite."""

from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.types.numeric import Int8BinaryDumper

from bantou_tx.store.postgres import driver

Connection = psycopg.Connection[tuple[Any, ...]]

SCHEMA = "bantou_store"
# Without these, a peer that vanishes is waited for for many minutes. The URL may set its own.
NETWORK = {
    "application_name": "bantou",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class _TextDumper(Dumper):
    def dump(self, text: str) -> bytes:
        return driver.escaped(text).encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return driver.unescaped(str(data, "utf-8"))


class _FlagDumper(Dumper):
    """With no type of its own, it suits an integer column and a boolean one alike."""

    def dump(self, flag: bool) -> bytes:
        return b"1" if flag else b"0"


class _SumLoader(Loader):
    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)


def connect(parts: dict[str, Any], stall_ms: int) -> Connection:
    connection: Connection = driver.connect(
        NETWORK | parts, autocommit=True, cursor_factory=psycopg.RawCursor, prepare_threshold=1
    )
    connection.prepared_max = 512
    adapters = connection.adapters
    adapters.register_dumper(str, _TextDumper)
    adapters.register_dumper(bool, _FlagDumper)
    adapters.register_dumper(int, Int8BinaryDumper)
    adapters.register_loader("text", _TextLoader)
    adapters.register_loader("numeric", _SumLoader)
    # Every query has an index, and a plan made while its table was small must use it too.
    connection.execute(
        f"SET search_path = {SCHEMA}; SET enable_seqscan = off; SET jit = off;"
        f" SET idle_in_transaction_session_timeout = {stall_ms:d}; SET lock_timeout = {stall_ms:d};"
        " SELECT set_config('synchronous_commit', 'on', FALSE)"
        " WHERE current_setting('synchronous_commit') = 'off'"
    )
    return connection
