"""state.json. The store remembers what was written there; anything else is a person's edit.

It is written inside the transaction that it describes, so whoever gets a reply finds it current.
"""

import stat
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from bantou_tx.agents import sessions
from bantou_tx.agents.guards import troubles
from bantou_tx.caps import wire
from bantou_tx.errors import Refusal
from bantou_tx.store import Transaction
from bantou_tx.text import phrases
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


def last_known(tx: Transaction, cap_id: str) -> State:
    return _parse(Path(NAME), tx.value("SELECT state FROM caps WHERE id = ?", cap_id))


def write(folder: Path, state: State) -> str:
    text = msgspec.json.format(msgspec.json.encode(state).decode()) + "\n"
    write_atomically(folder / NAME, text.encode())
    return text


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
    """One cap's file, and what we last wrote there."""

    def __init__(self, cap_id: str, folder: Path) -> None:
        self._cap_id = cap_id
        self._folder = folder
        self._last_written: str | None = None
        self._unwritten: State | None = None
        """What the file would say, had there been room to write it."""

    def load(self, tx: Transaction) -> tuple[State, bool]:
        """The cap's state, and whether a person has edited it. An edit is adopted."""
        path = self._folder / NAME
        text = _text(path)
        known = tx.value("SELECT state FROM caps WHERE id = ?", self._cap_id)
        # The second is ours too, from a transaction that was rolled back.
        if text == known or (text is not None and text == self._last_written):
            return self._unwritten or _parse(path, known), False
        state, self._unwritten = _parse(path, text), None
        self._remember(tx, text)
        troubles.report(tx, "state_file", None, self._cap_id)
        sessions.keep(tx, wire.address(self._cap_id), RUNTIME, state.session_id)
        return state, True

    def save(self, tx: Transaction, state: State) -> None:
        trouble = None
        try:
            self._last_written, self._unwritten = write(self._folder, state), None
        except OSError as error:
            self._unwritten = state
            tx.record("cap.failed", wire.address(self._cap_id), type=NAME, message=str(error))
            trouble = f"{self._folder / NAME} is out of date: {error.strerror or error}"
        else:
            self._remember(tx, self._last_written)
        troubles.report(tx, "state_file", trouble, self._cap_id)

    def _remember(self, tx: Transaction, text: str | None) -> None:
        tx.execute("UPDATE caps SET state = ? WHERE id = ?", text, self._cap_id)
