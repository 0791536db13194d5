"""A blocking client of the daemon. docs/reference/api.md has the operations, `shapes` the results.

with Client() as client:
    client.agent_send("dev", payload="Run the tests.")
    for task in client.iter_task_list(status="done"):
        print(task["title"])
"""

from bantou_tx.client.errors import ClientError, Disconnected, Missed, NoDaemon, Refused, Suspended
from bantou_tx.client.methods import Client

__all__ = ["Client", "ClientError", "Disconnected", "Missed", "NoDaemon", "Refused", "Suspended"]
