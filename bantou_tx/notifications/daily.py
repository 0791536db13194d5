"""The report that is posted each day. One that was missed is posted late, and once."""

from datetime import datetime, timedelta

from bantou_tx import times
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.views import report
from bantou_tx.notifications.formats import MOST_BYTES
from bantou_tx.notifications.notices import Notification
from bantou_tx.store import Transaction, facts

LAST = "notify.reported"
"""When the last one was made, or else when they were turned on."""
FIRST = "notify.first_report"
MOST_LISTED = 10
ROOM = MOST_BYTES - 200
"""A heading and escapes are added to it."""


def switch(tx: Transaction, is_on: bool) -> None:
    if is_on != (facts.get(tx, LAST) is not None):
        facts.put(tx, LAST, tx.now if is_on else None)
        facts.put(tx, FIRST, is_on)


def due(tx: Transaction, at: str) -> int:
    last = min(facts.get(tx, LAST) or tx.now, tx.now)
    time = datetime.strptime(at, "%H:%M").time()
    days = (ledger.day_of(last) + timedelta(days=more) for more in (0, 1))
    moments = (round(datetime.combine(day, time).timestamp() * times.SECOND) for day in days)
    return next(each for each in moments if each > last)


def make(tx: Transaction) -> Notification:
    since = tx.now - times.DAY if facts.get(tx, FIRST) else facts.get(tx, LAST)
    texts = map(report.of(tx, since, MOST_LISTED).text, range(MOST_LISTED, -1, -1))
    text = next(each for each in texts if len(each.encode()) <= ROOM)
    return Notification(0, tx.now, "report", None, text)


def note_posted(tx: Transaction, made: Notification) -> None:
    facts.put(tx, LAST, made.at)
    facts.put(tx, FIRST, False)
