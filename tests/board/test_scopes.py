from bantou_tx.errors import Invalid, OverLimit
from tests.support.board import BoardTestCase


class ScopeTests(BoardTestCase):
    def overlap(self, first, second):
        """Whether the second scope is refused while the first is active."""
        held = self.task(scope=first)
        try:
            self.call("task.update", id=self.task(scope=second), status="done")
        except Invalid as error:
            self.assertIn(held[:8], str(error))
            return True
        finally:
            self.call("task.update", id=held, status="done")
        return False

    def test_what_overlaps_in_either_order(self):
        for first, second, expected in [
            ({"paths": ["a/b.py"]}, {"paths": ["a/b.py"]}, True),
            ({"paths": ["a/b.py"]}, {"paths": ["./a//b.py"]}, True),
            ({"paths": ["a/b.py"]}, {"paths": ["a/c.py"]}, False),
            ({"paths": ["a"]}, {"paths": ["a/b.py"]}, False),
            ({"patterns": ["a/**"]}, {"paths": ["a/b/c.py"]}, True),
            ({"patterns": ["a/*"]}, {"paths": ["a"]}, True),
            ({"patterns": ["a/"]}, {"patterns": ["a/b/**"]}, True),
            ({"patterns": ["a/**"]}, {"patterns": ["a"]}, True),
            ({"patterns": ["/srv/**"]}, {"paths": ["/srv/x"]}, True),
            ({"patterns": ["a/**"]}, {"paths": ["ab/c", "a.py", "a0"]}, False),
            ({"patterns": ["%/**", "_"]}, {"paths": ["a/b"]}, False),
        ]:
            self.assertEqual(self.overlap(first, second), expected, (first, second))
            self.assertEqual(self.overlap(second, first), expected, (second, first))

    def test_a_scope_without_paths_harms_no_later_task(self):
        task = self.call("task.create", title="t", scope={"patterns": ["docs/**"]})
        self.assertEqual(task["scope"], {"paths": [], "patterns": ["docs/**"]})
        self.task(scope={}), self.task(scope={"paths": None})
        self.task(scope={"paths": ["src/a.py"]})
        self.refused(Invalid, "task.create", title="t", scope={"paths": ["docs/a.md"]})

    def test_a_blocked_or_reopened_task_holds_its_scope(self):
        task = self.task(scope={"paths": ["a"]})
        self.call("task.update", id=task, status="failed")
        self.call("task.update", id=task, status="blocked")
        self.refused(Invalid, "task.create", title="t", scope={"paths": ["a"]})

    def test_an_edited_scope_is_checked_against_the_others_only(self):
        task = self.task(scope={"paths": ["a/x", "b"]})
        self.task(scope={"paths": ["c"]})
        self.refused(Invalid, "task.update", id=task, scope={"paths": ["c"]})
        self.call("task.update", id=task, scope={"patterns": ["a/**"]})
        self.task(scope={"paths": ["b"]})

    def test_a_path_that_is_too_deep_names_the_limit(self):
        text = self.refused(OverLimit, "task.create", title="t", scope={"paths": ["a/" * 65]})
        self.assertIn("64", text)
