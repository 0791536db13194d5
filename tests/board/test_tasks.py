from bantou_tx.board import context, progress_mark, tasks
from bantou_tx.mail import mailbox
from bantou_tx.store import journal
from tests.support.board import BoardTestCase, has_ready_work


class WorkTests(BoardTestCase):
    def held(self, status, agent="dev"):
        return self.call("task.update", id=self.task(status, assignee=agent), status=status)["id"]

    def test_only_work_that_is_under_way_is_ready(self):
        for status in ("pending", "blocked", "done", "failed"):
            self.held(status)
        self.held("assigned", "qa")
        self.assertFalse(self.do(has_ready_work, "dev"))
        self.held("review")
        self.assertTrue(self.do(has_ready_work, "dev"))

    def test_release_frees_an_agents_unfinished_work(self):
        ids = [self.held(status) for status in ("assigned", "in_progress", "review", "done")]
        ids += [self.held("blocked"), self.held("assigned", "qa")]
        self.do(tasks.release, "dev")
        after = [self.call("task.get", id=task) for task in ids]
        self.assertEqual(
            [(task["status"], task.get("assignee")) for task in after],
            [
                *[("pending", None)] * 2,
                *[("review", "dev"), ("done", "dev"), ("blocked", None), ("assigned", "qa")],
            ],
        )

    def test_an_overview_has_the_agents_own_tasks_and_then_the_free_ones(self):
        self.task("free", priority=9)
        self.held("assigned"), self.held("in_progress"), self.held("done")
        self.held("review", "qa")
        for limit, titles, more in [
            (3, ["in_progress", "assigned", "free"], False),
            (1, ["in_progress"], True),
        ]:
            found, has_more = self.do(tasks.overview, "dev", limit)
            self.assertEqual(([task.title for task in found], has_more), (titles, more))

    def test_the_current_task_is_the_only_one_that_can_be_meant(self):
        self.assertIsNone(self.do(tasks.current, "dev"))
        first = self.held("assigned")
        self.assertEqual(self.do(tasks.current, "dev"), first)
        self.held("review")
        self.assertIsNone(self.do(tasks.current, "dev"))
        started = self.held("in_progress")
        self.assertEqual(self.do(tasks.current, "dev"), started)
        self.held("in_progress")
        self.assertIsNone(self.do(tasks.current, "dev"))

    def test_an_assignment_is_stale_once_the_task_is_anothers(self):
        self.call("task.update", id=self.task(assignee="dev"), assignee="qa")
        self.assertTrue(self.do(tasks.is_stale, self.mail("dev")[0]))
        self.assertFalse(self.do(tasks.is_stale, self.mail("qa")[0]))

    def test_a_message_that_names_no_task_is_neither_stale_nor_waiting(self):
        for payload in ("text", [], {"taskId": 7}, {"taskId": "gone"}):
            self.do(mailbox.post, "dev", "qa", "task_assigned", payload)
        self.do(mailbox.post, "dev", "qa", "message", {"taskId": "gone"})
        mail = self.mail("dev")
        self.assertEqual([m.seq for m in mail if self.do(tasks.is_stale, m)], [mail[3].seq])
        self.assertFalse(any(self.do(tasks.is_waiting, message) for message in mail))


class JournalTests(BoardTestCase):
    def test_an_update_records_the_transition(self):
        task = self.task(assignee="dev")
        (change,) = self.changes("task.update", "lead", id=task, status="done", result="r")
        self.assertEqual((change.kind, change.agent), ("task.updated", "dev"))
        expected = {"from": "assigned", "to": "done", "fields": ["status", "result"]}
        self.assertEqual(change.detail, {"task": task, "assignee": "dev", "by": "lead", **expected})

    def test_a_write_progress_mark_and_the_same_write_again_is_not(self):
        initiative = self.call("initiative.create", title="i", goal="g")["id"]
        self.call("artifact.put", "dev", kind="k", source="s", confidence=1)
        self.call("hypothesis.create", title="h")
        for name, params in [
            ("context.set", {"key": "k", "value": "v"}),
            ("task.update", {"id": self.task(), "status": "in_progress"}),
            ("initiative.update", {"id": initiative, "priority": 9}),
            ("capsule.update", {"id": self.capsule("a")["id"], "status": "in_review"}),
            ("artifact.verify", {"id": 1}),
            ("hypothesis.update", {"id": 1, "status": "active"}),
        ]:
            self.assertTrue(any(map(progress_mark, self.changes(name, "dev", **params))), name)
            self.clock.advance(1)
            self.assertFalse(any(map(progress_mark, self.changes(name, "dev", **params))), name)

    def test_mail_and_the_daemons_own_context_are_not_progress(self):
        self.do(context.put, "token_usage", "1", mailbox.SYSTEM)
        self.do(mailbox.post, "dev", "qa", "message", "hi")
        self.assertFalse(any(map(progress_mark, self.do(journal.after, 0, 100))))
