"""The `bantou` command. Agents call it all the time, so it loads only the command at hand."""

from bantou_tx.cli.entry import main

__all__ = ["main"]
