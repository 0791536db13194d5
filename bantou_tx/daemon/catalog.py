"""Every operation that the daemon serves."""

from bantou_tx.brain import operations as brain
from bantou_tx.caps import operations as caps
from bantou_tx.dashboard import links
from bantou_tx.fleet import operations as hosts
from bantou_tx.messenger import operations as peers
from bantou_tx.operations import (
    agents,
    approvals,
    artifacts,
    auth,
    capsules,
    charts,
    context,
    events,
    files,
    guides,
    hypotheses,
    importing,
    inbox,
    initiatives,
    journal,
    messages,
    outline,
    overview,
    reviews,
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
    brain,
    caps,
    capsules,
    charts,
    context,
    events,
    files,
    guides,
    hooks,
    hosts,
    hypotheses,
    importing,
    inbox,
    initiatives,
    journal,
    links,
    messages,
    outline,
    overview,
    peers,
    reviews,
    search,
    spending,
    tasks,
    turns,
)
