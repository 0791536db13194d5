"""A state machine on a real store, whose every run starts from the same empty one."""

from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from tests.properties.seeded import seeded
from tests.support.store import RuleTestCase


class Machine(RuleBasedStateMachine):
    def __init__(self, tx):
        super().__init__()
        self.tx = tx
        self._start = tx.now
        tx.execute("SAVEPOINT run")

    def teardown(self):
        self.tx.close()
        self.tx.execute("ROLLBACK TO run")
        self.tx.execute("RELEASE run")
        self.tx.changes.clear()
        self.tx.now, self.tx.turn = self._start, None


class MachineTestCase(RuleTestCase):
    def explore(self, machine, runs, steps):
        settings = seeded(runs, stateful_step_count=steps)
        self.do(lambda tx: run_state_machine_as_test(lambda: machine(tx), settings=settings))
