"""The daemon with a runtime that answers at once and starts no process."""

import sys
import uuid

from bantou_tx.daemon import program
from bantou_tx.runtimes.events import Finished, Spend, Usage
from bantou_tx.runtimes.registry import Runtimes


class Instant:
    sees_current_files = True
    process, alive, log_size, last_heard = None, True, 0, 0

    def __init__(self, launch, resume):
        self.launch, self.id = launch, resume or str(uuid.uuid4())

    async def start(self):
        return None

    async def run(self, prompt, listen):
        listen(Usage((Spend("stand-in", 100, 10, usd=0.001),)))
        return Finished("completed", text="Done.")

    def interrupt(self):
        pass

    async def stop(self):
        pass


if __name__ == "__main__":
    Runtimes.session = lambda self, launch, resume: Instant(launch, resume)
    program.run(sys.argv[1])
