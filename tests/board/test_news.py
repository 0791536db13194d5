from bantou_tx.mail import mailbox
from tests.support.board import BoardTestCase


class NewsTests(BoardTestCase):
    def made(self, assignee="dev", **more):
        return self.call("task.create", "lead", title=assignee, assignee=assignee, **more)["id"]

    def heard(self):
        return [message.payload for message in self.do(mailbox.peek, "lead", 10)]

    def test_whoever_ends_the_last_task_its_creator_hears_of_all_in_one_message(self):
        first, second, third = self.made(), self.made("qa"), self.made()
        self.call("task.update", "dev", id=first, status="done", result="Found it.")
        self.call("task.update", "dev", id=second, status="done")
        self.assertEqual(self.heard(), [])
        self.call("task.update", id=third, status="failed")
        [text] = self.heard()
        self.assertRegex(text, "(?s)is done. Found it.*is done.*is failed")

    def test_news_that_is_no_longer_true_is_not_told(self):
        first, second = self.made(), self.made("qa")
        self.call("task.update", "dev", id=first, status="done")
        self.call("task.update", id=first, status="failed")
        self.call("task.update", "lead", id=second, status="failed")
        [text] = self.heard()
        self.assertEqual(text, f'Task {first[:8]} of dev, "dev", is failed.')

    def test_the_parts_of_a_task_do_not_wait_for_unrelated_work(self):
        self.made("qa")
        part = self.made(parentId=self.call("task.create", title="whole")["id"])
        self.call("task.update", "dev", id=part, status="done")
        [text] = self.heard()
        self.assertRegex(text, "(?s)is done.*Still open:.* of qa")

    def test_a_long_result_says_that_it_is_cut(self):
        self.call("task.update", "dev", id=self.made(), status="done", result="word " * 400)
        self.assertIn("has the rest", self.heard()[0])
