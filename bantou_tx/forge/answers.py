"""Posts on a pull request: its agent's answers, and what the daemon has to say."""

from contextlib import suppress
from itertools import groupby

from bantou_tx.board import pulls
from bantou_tx.board.pulls import PullRecord
from bantou_tx.config.live import LiveConfig
from bantou_tx.forge import marks
from bantou_tx.forge.api.contract import Gone
from bantou_tx.forge.link import Link
from bantou_tx.forge.rounds import Ended
from bantou_tx.store import Store, Transaction
from bantou_tx.text.quoting import digest

NOT_PUSHED = "(Some of this work has not been pushed.)"


class Answers:
    """Each text has a key, and is looked for before it is posted."""

    def __init__(self, store: Store, config: LiveConfig, link: Link) -> None:
        self._store = store
        self._config = config
        self._link = link

    async def post(self, pull: PullRecord, ended: list[Ended], note: str) -> None:
        """One for each turn that people's remarks have had."""
        asked = (each for each in ended if each.round.cause == "remarks" and each.last_words)
        for _, group in groupby(asked, key=lambda each: each.turn and each.turn.id):
            together = list(group)
            key = digest(f"{pull.capsule} {together[0].round.message}")
            threads = {each.round.thread for each in together}
            words = [together[0].last_words, note]
            if not (len(threads) == 1 and await self._reply(pull, threads.pop(), key, words)):
                await self._comment(pull, key, [*(e.round.quotation for e in together), *words])

    async def post_notice(self, pull: PullRecord) -> None:
        await self.say(pull, pull.unposted)
        await self._store.write(_posted, pull)

    async def say(self, pull: PullRecord, text: str) -> None:
        """Once for each of its commits."""
        await self._comment(pull, digest(f"{pull.capsule} {pull.head} {text}"), [text])

    async def _reply(self, pull: PullRecord, thread: str, key: str, parts: list[str]) -> bool:
        """False if there is no such thread."""
        if thread:
            with suppress(Gone):
                if not marks.find(await self._link.forge.reviews(pull.number), key):
                    await self._link.forge.reply(pull.number, thread, self._body(key, parts))
                return True
        return False

    async def _comment(self, pull: PullRecord, key: str, parts: list[str]) -> None:
        if not marks.find(await self._link.forge.comments(pull.number), key):
            await self._link.forge.add_comment(pull.number, self._body(key, parts))

    def _body(self, key: str, parts: list[str]) -> str:
        text = "\n\n".join(filter(None, parts))
        return marks.marked(key, self._config.mask(text.encode()).decode())


def _posted(tx: Transaction, seen: PullRecord) -> None:
    if pulls.require(tx, seen.capsule).unposted == seen.unposted:
        pulls.change(tx, seen.capsule, unposted="")
