"""The watchdog's own process. When its input ends, so has the daemon, and it ends the children.

Each line of input is the whole list of them.
"""

import sys
from threading import Thread

import msgspec

from bantou_tx.runtimes.processes import ProcessId, end


def main() -> None:
    latest = b"[]"
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):
            latest = line
    for process in msgspec.json.decode(latest, type=list[ProcessId]):
        Thread(target=end, args=[process], kwargs={"same_boot": True}).start()


if __name__ == "__main__":
    main()
