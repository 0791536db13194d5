"""`wrapper.py OFFSET ARGUMENT...` is twistd, on clocks that the file OFFSET moves.

It holds three doubles, for the wall clock, the reactor's time and the running time.
"""

import mmap
import sys
import time


def twistd():
    with open(sys.argv.pop(1), "rb") as file:
        offset = memoryview(mmap.mmap(file.fileno(), 24, access=mmap.ACCESS_READ)).cast("d")
    real_time, real_reading = time.time, time.clock_gettime
    time.time = lambda: real_time() + offset[0]
    time.clock_gettime = lambda clock: real_reading(clock) + offset[1]
    # Twisted keeps the function that it finds at import.
    from twisted.scripts.twistd import run

    from bantou_tx.concurrency.clocks import RunningClock

    running_time = RunningClock.seconds
    RunningClock.seconds = lambda clock: running_time(clock) + offset[2]
    return run


if __name__ == "__main__":
    twistd()()
