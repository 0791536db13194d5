"""The watchdog's own process. When its input ends, so has the daemon, and it ends the children.

Each line of input is the whole list of them.
"""

import sys

import msgspec

from bantou_tx.processes.families import ProcessId, end_all


def main() -> None:
    latest = b"[]"
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):
            latest = line
    end_all(msgspec.json.decode(latest, type=list[ProcessId]), is_recent=True)


if __name__ == "__main__":
    main()
