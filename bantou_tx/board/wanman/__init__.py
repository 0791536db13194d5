"""Carries a wanman database over into the store."""

from bantou_tx.board.wanman.importing import Imported, import_once, import_wanman

__all__ = ["Imported", "import_once", "import_wanman"]
