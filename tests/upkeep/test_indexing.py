from bantou_tx.mail import mailbox
from bantou_tx.upkeep.indexing import Indexing
from tests.support.core import PartTestCase


class IndexingTests(PartTestCase):
    def indexed(self):
        return self.column("SELECT text FROM search_messages ORDER BY rowid")

    async def test_mail_is_indexed_after_a_while_with_no_search_and_then_no_timer_is_left(self):
        await self.start(self.new(Indexing))
        for texts in (["one"], ["one", "two"]):
            await self.write(mailbox.post, "dev", "human", "message", texts[-1])
            await self.advance(299)
            self.assertEqual(await self.indexed(), texts[:-1])
            await self.advance(1)
            self.assertEqual(await self.indexed(), texts)
            self.assertEqual(self.clock.getDelayedCalls(), [])
