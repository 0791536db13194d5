"""The morning's page."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.guards.ledger import Spent
from bantou_tx.agents.views import report
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Transaction
from bantou_tx.times import DAY


class ShowReport(Params):
    since: Annotated[
        Annotated[int, Meta(ge=0, le=2**47)] | None,
        Meta(description="A time in ms. Default: 24 hours ago."),
    ] = None
    limit: Annotated[int, Meta(ge=0, le=1000, description="The most items in a section.")] = 10


class Report(Result):
    since: int
    summary: str
    sections: list[report.ReportSection]
    spent: Spent
    text: str


@operation("report.get", callers=OPERATOR, reads=True)
def get_report(tx: Transaction, caller: Caller, params: ShowReport) -> Report:
    """What has landed, failed, been denied and been spent since a time, and what waits for you."""
    found = report.of(tx, tx.now - DAY if params.since is None else params.since, params.limit)
    return Report(found.since, found.summary, found.sections, found.spent, found.text())
