"""The daemon with a timer that notes how late it is. SIGUSR1 logs the worst since the last."""

import signal
import sys
import time

from twisted.internet import reactor

from bantou_tx.daemon import program

PERIOD = 0.002


class Watch:
    def __init__(self):
        self.stalls, self.work = [], []

    def tick(self, then, worked):
        now = time.perf_counter(), time.thread_time()
        self.stalls.append(now[0] - then - PERIOD)
        self.work.append(now[1] - worked)
        reactor.callLater(PERIOD, self.tick, *now)

    def report(self, *_):
        print("stalled", max(self.stalls), max(self.work), flush=True)
        self.stalls, self.work = [], []


if __name__ == "__main__":
    watch = Watch()
    signal.signal(signal.SIGUSR1, lambda *_: reactor.callFromThread(watch.report))
    reactor.callWhenRunning(watch.tick, time.perf_counter(), time.thread_time())
    program.run(sys.argv[1])
