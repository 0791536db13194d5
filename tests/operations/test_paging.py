"""Large records make a page shorter."""

import tracemalloc

from bantou_tx.operations import messages, paging
from bantou_tx.operations.declare import Caller
from tests.support.board import BoardTestCase, capsule_params

LARGE = "x" * 40_000


class PagesByBytes(BoardTestCase):
    def setUp(self):
        super().setUp()
        self.patch(paging, "MOST_BYTES_PER_PAGE", 100_000)

    def test_each_list_gives_every_record_in_pages_that_fit(self):
        for n in range(5):
            self.call("context.set", key=f"k{n}", value=LARGE)
            self.task(description=LARGE)
            self.call("initiative.create", title="t", goal=LARGE)
            self.call("capsule.create", **capsule_params(f"p{n}", acceptance=LARGE))
        for name, field, params in [
            ("context.list", "entries", {}),
            ("task.list", "tasks", {}),
            ("initiative.list", "initiatives", {}),
            ("capsule.list", "capsules", {}),
            ("capsule.mine", "capsules", {"agent": "dev"}),
        ]:
            pages = self.pages(name, field, limit=100, **params)
            self.assertLessEqual(max(map(len, pages)), 2, name)
            whole = self.call(name, **params)[field]
            self.assertEqual(([each for page in pages for each in page], len(whole)), (whole, 5))

    def test_a_bare_array_is_cut_too_and_goes_on_from_its_last_id(self):
        for _ in range(3):
            self.call("hypothesis.create", "dev", title="t", rationale=LARGE)
        self.assertEqual([each["id"] for each in self.call("hypothesis.list")], [3, 2])
        self.assertEqual([each["id"] for each in self.call("hypothesis.list", cursor=2)], [1])

    def test_mail_beyond_the_page_is_not_read_and_one_too_large_still_comes(self):
        for _ in range(50):
            self.do(messages.deliver, "human", "dev", "message", LARGE * 5, 1)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        page = self.do(messages.peek.handler, Caller(None), messages.Peek(agent="human"))
        self.assertLess(tracemalloc.get_traced_memory()[1], len(LARGE) * 5 * 15)
        self.assertEqual(([each.number for each in page.messages], page.next_cursor), ([1], "1"))
