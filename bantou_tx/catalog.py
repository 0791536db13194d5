"""Every operation that the daemon serves."""

from bantou_tx.caps import operations as caps
from bantou_tx.messenger import operations as peers
from bantou_tx.operations import (
    agents,
    approvals,
    artifacts,
    auth,
    capsules,
    context,
    events,
    guides,
    hypotheses,
    importing,
    initiatives,
    messages,
    search,
    spending,
    tasks,
    turns,
)
from bantou_tx.operations.declare import declared_in
from bantou_tx.triggers import operations as hooks
from bantou_tx.upkeep import backup

OPERATIONS = declared_in(
    agents,
    approvals,
    artifacts,
    auth,
    backup,
    caps,
    capsules,
    context,
    events,
    guides,
    hooks,
    hypotheses,
    importing,
    initiatives,
    messages,
    peers,
    search,
    spending,
    tasks,
    turns,
)
