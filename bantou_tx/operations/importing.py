"""store.import"""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from bantou_tx.board.wanman import Imported, import_wanman
from bantou_tx.errors import Invalid
from bantou_tx.operations.declare import OPERATOR, Caller, Params, operation
from bantou_tx.store import Store


class Import(Params):
    path: Annotated[
        str, Meta(max_length=4096, description="The absolute path of a wanman database.")
    ]


@operation("store.import", callers=OPERATOR)
async def import_database(store: Store, caller: Caller, params: Import) -> Imported:
    """Copy a wanman database's board and mail into the store. Repeating it adds nothing."""
    if not Path(params.path).is_absolute():
        raise Invalid('"path" must be absolute, as the daemon has a directory of its own')
    return await import_wanman(store, Path(params.path))
