"""How many runs of the check twenty approved capsules cost, and how long they take to land."""

import time

from benchmarks.table import Row, faster
from tests.support.daemon import member
from tests.support.git import commit, git
from tests.support.waiting import until

CAPSULES = 20
CHECK_SECONDS = 1
BAD_POSITIONS = (1, 10, 20)
PATIENCE = 600
POLL_SECONDS = 0.05
"""A pause before each look, so that looking does not slow the daemon."""


class Queue:
    """A daemon with twenty capsules in review. `bad` is the position of one that fails."""

    def __init__(self, bench, bad=None):
        repo, daemon = bench.scratch(), bench.daemon()
        self._runs = daemon.root / "runs"
        git(repo, "init", "--initial-branch=main")
        commit(repo, {"README.md": "Hello.\n"})
        check = f"echo run >>'{self._runs}'; sleep {CHECK_SECONDS}; test ! -e bad"
        team = {"agents": [member("dev")], "headless": True}
        landing = {"check": check, "base": "main"}
        daemon.configure({"gitRoot": str(repo), "landing": landing, **team})
        self._daemon, self.ids = daemon.start(), []
        for position in range(1, CAPSULES + 1):
            name = "bad" if position == bad else f"good{position}"
            git(repo, "switch", "--create", name, "main")
            commit(repo, {name: "text\n"})
            made = daemon.rpc("capsule.create", goal=name, ownerAgent="dev", branch=name)
            daemon.rpc("capsule.update", id=made["id"], status="in_review")
            self.ids.append(made["id"])
        until(lambda: self.stages() == ["review"] * CAPSULES, timeout=PATIENCE)

    def stages(self):
        time.sleep(POLL_SECONDS)
        return [each["stage"] for each in self._daemon.rpc("capsule.list")["capsules"]]

    def land(self, ids):
        """Approves them one after the other, and says how long it took until all were through."""
        began = time.perf_counter()
        for id in ids:
            self._daemon.rpc("capsule.review", id=id, verdict="approve")
        until(lambda: {"approved", "landing"}.isdisjoint(self.stages()), timeout=PATIENCE)
        return time.perf_counter() - began

    def runs(self, landed):
        assert self.stages().count("landed") == landed, self.stages()
        return len(self._runs.read_text().split())


def _runs(work, count, most, against=""):
    return Row(f"Runs of the check, {work}", str(count), against, "", f"≤ {most}", count <= most)


def all_good(bench):
    together, singly = Queue(bench), Queue(bench)
    ours, theirs = together.land(together.ids), sum(singly.land([id]) for id in singly.ids)
    against = f"one at a time: {singly.runs(CAPSULES)}"
    yield _runs("20 approved capsules", together.runs(CAPSULES), 3, against)
    yield faster(f"Landing them, with a check of {CHECK_SECONDS} s", ours, "one at a time", theirs)


def one_bad(bench):
    counts = []
    for position in BAD_POSITIONS:
        queue = Queue(bench, position)
        queue.land(queue.ids)
        counts.append(queue.runs(CAPSULES - 1))
    yield _runs("one bad among 20: the most, with it first, tenth or last", max(counts), 12)


WORKLOADS = {"queue-good": all_good, "queue-bad": one_bad}
