"""The store: transactions, migrations and the journal."""

from bantou_tx.store.threads import Store
from bantou_tx.store.transaction import Change, Transaction

__all__ = ["Change", "Store", "Transaction"]
