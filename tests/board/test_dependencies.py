from bantou_tx.board import tasks
from bantou_tx.errors import Invalid
from tests.support.board import BoardTestCase, has_ready_work, run


class DependencyTests(BoardTestCase):
    def finish(self, task, status="done"):
        self.call("task.update", id=task, status=status)

    def kinds(self, agent):
        return [message.kind for message in self.mail(agent)]

    def test_a_dependency_given_by_its_short_id_wakes_its_dependant(self):
        first = self.task()
        second = self.task(assignee="dev", dependsOn=[first[:8], first])
        self.assertEqual(self.call("task.get", id=second)["dependsOn"], [first])
        self.assertFalse(self.do(has_ready_work, "dev"))
        self.assertTrue(self.do(tasks.is_waiting, self.mail("dev")[0]))

        self.finish(first)

        assigned, ready = self.mail("dev")
        self.assertEqual((ready.kind, ready.sender), ("task_ready", "system"))
        self.assertEqual(ready.payload["taskId"], second)
        self.assertTrue(self.do(has_ready_work, "dev"))
        self.assertFalse(self.do(tasks.is_waiting, assigned))

    def test_only_the_last_dependency_wakes_and_only_by_being_done(self):
        a, b = self.task(), self.task()
        self.task(assignee="dev", dependsOn=[a, b])
        self.finish(a), self.finish(a), self.finish(b, "failed")
        self.assertEqual(self.kinds("dev"), ["task_assigned"])
        self.finish(b)
        self.assertEqual(self.kinds("dev"), ["task_assigned", "task_ready"])

    def test_a_reopened_dependency_is_unmet_again(self):
        first = self.task()
        self.finish(first)
        second = self.task(assignee="dev", dependsOn=[first])
        self.assertTrue(self.do(has_ready_work, "dev"))
        self.finish(first, "in_progress")
        self.assertFalse(self.do(has_ready_work, "dev"))
        self.assertEqual(self.call("task.get", id=second)["unmetDependencies"], 1)

    def test_a_finished_dependant_is_not_woken(self):
        first = self.task()
        self.finish(self.task(assignee="dev", dependsOn=[first]))
        self.finish(first)
        self.assertEqual(self.kinds("dev"), ["task_assigned"])

    def test_removing_the_last_dependency_wakes_once(self):
        first = self.task()
        self.call("task.update", id=self.task(assignee="dev", dependsOn=[first]), dependsOn=[])
        self.finish(first)
        self.assertEqual(self.kinds("dev"), ["task_assigned", "task_ready"])

    def test_an_absent_dependency_is_refused(self):
        text = self.refused(Invalid, "task.create", title="t", dependsOn=["deadbeef"])
        self.assertEqual(text, '"dependsOn": Task "deadbeef" not found')
        self.assertEqual(self.call("task.list"), {"tasks": []})

    def test_a_task_cannot_wait_for_itself(self):
        task = self.task()
        self.assertIn("cycle", self.refused(Invalid, "task.update", id=task, dependsOn=[task[:8]]))

    def test_a_cycle_is_found_at_the_end_of_a_long_ladder(self):
        """Each task waits for the two before it, so the paths cannot be walked one by one."""

        def ladder(tx):
            ids = []
            for _ in range(2000):
                ids.append(run(tx, "task.create", title="t", dependsOn=ids[-2:]).id)
            return ids

        ids = self.do(ladder)
        text = self.refused(Invalid, "task.update", id=ids[0], dependsOn=[ids[-1]])
        self.assertIn(ids[-1][:8], text)
        self.call("task.update", id=ids[-1], dependsOn=[ids[0]])
