"""A mission at the terminal: its progress, and the requests that wait for an answer."""

import contextlib
import threading
import time
from queue import SimpleQueue

from twisted.internet import reactor

from bantou_tx.cli import asking
from bantou_tx.cli.output import gist, note
from bantou_tx.client import Client, ClientError
from bantou_tx.client.shapes import Approval
from bantou_tx.missions.blocking import carry_out
from bantou_tx.missions.mission import Mission
from bantou_tx.missions.plan import Plan
from bantou_tx.missions.report import Outcome

LONGEST_LINE = 400


def watch(plan: Plan) -> Outcome:
    """One thread owns the terminal, so no line breaks into a question or blocks the daemon."""
    events: SimpleQueue[str | int | None] = SimpleQueue()
    is_over = threading.Event()

    def tell(line: str) -> None:
        events.put(f"{time.strftime('%H:%M:%S')} {gist(line, LONGEST_LINE)}")

    mission = Mission(reactor, plan, tell=tell, ask=events.put if asking.can_ask() else None)
    screen = threading.Thread(target=_show, args=(mission, events, is_over), daemon=True)
    screen.start()
    try:
        return carry_out(mission)
    finally:
        is_over.set()
        events.put(None)
        screen.join()


def _show(
    mission: Mission, events: SimpleQueue[str | int | None], is_over: threading.Event
) -> None:
    while (event := events.get()) is not None:
        # Neither a closed terminal nor a daemon that is stopping may end this thread.
        with contextlib.suppress(OSError, ClientError):
            if isinstance(event, str):
                note(event)
            elif not is_over.is_set():
                with mission.client() as client:
                    _ask(client, event)


def _ask(client: Client, id: int) -> None:
    def pending() -> Approval | None:
        return next((each for each in client.iter_approval_list() if each["id"] == id), None)

    if approval := pending():
        try:
            asking.ask(client, approval, lambda: pending() is not None)
        except EOFError:
            client.approval_answer(id, "deny")
