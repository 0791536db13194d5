"""`wrapper.py OFFSET ARGUMENT...` is twistd, on a wall clock that the file OFFSET moves."""

import mmap
import sys
import time


def twistd():
    with open(sys.argv.pop(1), "rb") as file:
        offset = memoryview(mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)).cast("d")
    real_time = time.time
    time.time = lambda: real_time() + offset[0]
    # Twisted keeps the function that it finds at import.
    from twisted.scripts.twistd import run

    return run


if __name__ == "__main__":
    twistd()()
