"""state.json. The store remembers what was written there; anything else is a person's edit.

It is written inside the transaction that it describes, so whoever gets a reply finds it current.
"""

import stat
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from bantou_tx import phrases
from bantou_tx.agents import directory
from bantou_tx.caps import wire
from bantou_tx.errors import Refusal
from bantou_tx.store import Transaction
from bantou_tx.workspace.files import write_atomically

NAME = "state.json"
RUNTIME = "claude"
MOST_BYTES = 1024 * 1024

# It becomes an argument and a file name.
SessionId = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,127}\Z")]


class State(Struct, kw_only=True):
    session_id: SessionId | None = None
    state: Literal["idle", "running", "failed", "error"]
    last_started_at: str | None = None
    last_finished_at: str | None = None
    last_error: str | UnsetType | None = UNSET
    retries: Annotated[int, Meta(ge=0)] = 0


class BadState(Refusal):
    reason = "state_invalid"


def read(folder: Path) -> State:
    return _parse(folder / NAME, _text(folder / NAME))


def write(folder: Path, state: State) -> None:
    write_atomically(folder / NAME, _format(state).encode())


def _format(state: State) -> str:
    return msgspec.json.format(msgspec.json.encode(state).decode()) + "\n"


def _text(path: Path) -> str | None:
    try:
        status = path.stat()
        # An agent works in this directory, and a pipe or a huge file here would stall the store.
        if not stat.S_ISREG(status.st_mode) or status.st_size > MOST_BYTES:
            raise BadState(phrases.STATE_MISSHAPEN.format(path=path))
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise BadState(phrases.STATE_NOT_JSON.format(path=path, why=error)) from None


def _parse(path: Path, text: str | None) -> State:
    if text is None:
        return State(state="idle")
    try:
        return msgspec.json.decode(text, type=State)
    except msgspec.ValidationError as error:
        raise BadState(f"{phrases.STATE_MISSHAPEN.format(path=path)} ({error})") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadState(phrases.STATE_NOT_JSON.format(path=path, why=error)) from None


class StateFile:
    def __init__(self, cap_id: str, folder: Path) -> None:
        self._cap_id = cap_id
        self._folder = folder
        self._left: str | None = None
        """What the file held after the last save."""

    def load(self, tx: Transaction) -> tuple[State, bool]:
        """The cap's state, and whether a person has edited it. An edit is adopted."""
        path = self._folder / NAME
        text = _text(path)
        known = tx.value("SELECT state FROM caps WHERE id = ?", self._cap_id)
        # The second is no edit either: a transaction was rolled back, or the file not written.
        if text == known or (text is not None and text == self._left):
            return _parse(path, known), False
        state = _parse(path, text)
        self._remember(tx, text)
        directory.set_session(tx, wire.address(self._cap_id), RUNTIME, state.session_id)
        return state, True

    def save(self, tx: Transaction, state: State) -> None:
        text = _format(state)
        try:
            write(self._folder, state)
            self._left = text
        except OSError as error:
            tx.record("cap.failed", wire.address(self._cap_id), type=NAME, message=str(error))
            with suppress(BadState):
                self._left = _text(self._folder / NAME)
        if self._left is not None:
            self._remember(tx, text)

    def _remember(self, tx: Transaction, text: str | None) -> None:
        tx.execute("UPDATE caps SET state = ? WHERE id = ?", text, self._cap_id)
