from tests.support.daemon import Center, DaemonTestCase
from tests.support.waiting import until


class PoolTests(DaemonTestCase):
    def center(self, **session):
        return Center(self.start({"session": session}, movable_clock=True))

    def warm(self):
        return sorted(process.info["cwd"].rpartition("/")[2] for process in self.daemon.processes())

    def test_the_longest_idle_process_is_evicted_and_its_session_resumes_unnoticed(self):
        center = self.center(warm={"max": 2})
        first = center.ask("a", "remember me")
        center.ask("b", "two")
        center.ask("c", "three")
        until(lambda: self.warm() == ["b", "c"])
        self.assertEqual(center.ask("a", "again")["session_id"], first["session_id"])
        self.assertEqual(self.model.requests[-1].prompts, ["remember me", "again"])

    def test_an_idle_process_is_ended_in_time(self):
        self.center(warm={"idleMs": 600_000}).ask("a", "one")
        self.daemon.advance(500)
        self.assertEqual(self.warm(), ["a"])
        self.daemon.advance(101)
        until(lambda: not self.warm())

    def test_none_is_kept_while_memory_is_short(self):
        self.assertTrue(self.center(warm={"minFreeMb": 2**30}).ask("a", "one")["ok"])
        until(lambda: not self.warm())

    def test_a_warm_process_that_has_died_costs_no_attempt(self):
        center = self.center()
        center.ask("a", "one")
        [process] = self.daemon.processes()
        process.kill()
        process.wait(30)
        self.assertTrue(center.ask("a", "two")["ok"])
        self.assertEqual(self.daemon.outcomes(), ["completed", "completed"])

    def test_slots_are_shared_in_turn(self):
        center = self.center(maxConcurrent=1)
        center.kick("a", "[[wait:go]] [[say:a1]]")
        self.model.wait_for("a1")
        for cap, text in [("a", "a2"), ("a", "a3"), ("b", "b1"), ("c", "c1")]:
            center.kick(cap, f"[[say:{text}]]")
        self.assertEqual(center.status()["c"]["queued"], 1)
        self.assertEqual(self.daemon.why("c")["waitsFor"], "slot")
        self.model.release("go")
        order = [center.reply()["result_text"] for _ in range(5)]
        self.assertEqual(order, ["a1", "b1", "c1", "a2", "a3"])
