"""Keeps turns from filling the last of the disk, which the store needs."""

import shutil

from bantou_tx.agents.guards import holds, troubles
from bantou_tx.agents.guards.holds import Hold
from bantou_tx.config.schema import MB, Config
from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE


def shortage(config: Config, host: str) -> str | None:
    min_free_mb = config.retention.min_free_disk_mb
    free_mb = shutil.disk_usage(config.workspace).free // MB
    if free_mb >= min_free_mb:
        return None
    where = f" on {host}" if host else ""
    return f"{free_mb} MB of disk is free{where}, and retention.minFreeDiskMb is {min_free_mb}"


def guard(tx: Transaction, config: Config) -> None:
    """Hold everyone for a minute if the disk is low. One alert lasts until there is room again."""
    detail, scope = shortage(config, tx.host), holds.of_host(tx.host)
    if detail:
        holds.place(tx, Hold(scope, "disk", detail, tx.now + MINUTE))
        troubles.report(tx, "disk", f"No turn starts: {detail}.")
    elif holds.was_placed(tx, scope, "disk") or troubles.get(tx, "disk"):
        holds.release(tx, "disk", scope=scope)
        troubles.report(tx, "disk", None)
