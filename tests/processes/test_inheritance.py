import os
from types import SimpleNamespace

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.processes.inheritance import INIT, Origin, Sighting, completed

# No process can have these pids.
SHELL, NODE, SLEEP, PARENT = range(2**23, 2**23 + 4)
OURS, UNMARKED = Origin("ours", "7"), Origin(None)


def origins(*rows):
    """Each row is a pid, its parent, its session and what it shows."""
    found = completed([Sighting(SimpleNamespace(pid=pid), *rest) for pid, *rest in rows])
    return {each.process.pid: each.origin for each in found}


class HiddenEnvironments(SynchronousTestCase):
    def test_an_orphaned_shell_has_the_origin_of_what_it_runs(self):
        found = origins((SHELL, INIT, SHELL, None), (NODE, SHELL, SHELL, OURS))
        self.assertEqual(found[SHELL], OURS)

    def test_a_child_has_its_parents_mark_and_so_has_its_session(self):
        found = origins(
            (SLEEP, INIT, SHELL, None), (SHELL, PARENT, SHELL, None), (PARENT, INIT, PARENT, OURS)
        )
        # A worker's command is not its cap's, though the worker has the cap's CLAUDE_PID.
        self.assertEqual((found[SHELL], found[SLEEP]), (Origin("ours"), Origin("ours")))

    def test_a_bystander_gets_none(self):
        others = os.getpid()
        for why, session, rows in (
            ("alone", SHELL, []),
            ("launchd's session", INIT, [(NODE, INIT, INIT, OURS)]),
            ("another user's session", others, [(NODE, INIT, others, OURS)]),
            ("mixed", SHELL, [(NODE, INIT, SHELL, OURS), (PARENT, INIT, SHELL, UNMARKED)]),
            (
                "a terminal's session",
                SHELL,
                [
                    (PARENT, INIT, PARENT, UNMARKED),
                    (SHELL, PARENT, SHELL, None),
                    (NODE, SHELL, SHELL, OURS),
                ],
            ),
        ):
            self.assertIsNone(origins((SLEEP, INIT, session, None), *rows)[SLEEP], why)
