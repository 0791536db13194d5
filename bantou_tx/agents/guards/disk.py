"""Keeps turns from filling the last of the disk, which the store needs."""

import shutil

from bantou_tx.agents.guards import alerts, holds
from bantou_tx.agents.guards.holds import Hold
from bantou_tx.config.schema import MB, Config
from bantou_tx.store import Transaction, facts
from bantou_tx.times import MINUTE


def guard(tx: Transaction, config: Config) -> None:
    """Hold everyone for a minute if the disk is low. One alert lasts until there is room again."""
    min_free_mb = config.retention.min_free_disk_mb
    free_mb = shutil.disk_usage(config.workspace).free // MB
    fact, scope = facts.here(tx, "disk.low"), holds.of_host(tx.host)
    is_low, was_low = free_mb < min_free_mb, facts.get(tx, fact, False)
    if is_low != was_low:
        facts.put(tx, fact, is_low)
        holds.release(tx, "disk", scope=scope)
    if is_low:
        where = f" on {tx.host}" if tx.host else ""
        detail = (
            f"{free_mb} MB of disk is free{where}, and retention.minFreeDiskMb is {min_free_mb}"
        )
        holds.place(tx, Hold(scope, "disk", detail, tx.now + MINUTE))
        if not was_low:
            alerts.alert(tx, "disk", None, f"No turn starts: {detail}.")
