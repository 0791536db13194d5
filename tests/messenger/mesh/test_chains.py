"""A ring of agents on two hosts. The turns are the store's own; only the model is left out."""

from bantou_tx.agents import directory, team, turns
from bantou_tx.agents.guards import chains
from bantou_tx.config import schema
from bantou_tx.mail import mailbox
from bantou_tx.operations import inbox, messages
from bantou_tx.operations.declare import Caller
from tests.messenger.mesh.hosts import MeshTestCase

DEV = schema.AgentConfig(name="dev", system_prompt="", lifecycle="on-demand", model="standard")


def take_turn(tx, to, makes_progress):
    """Says whether the mail was let through. As in life, progress is known only at the end."""
    flowing = chains.hold_endless(tx, mailbox.peek(tx, "dev", 10))
    if flowing:
        turn = turns.Turn(0, "dev", "claude", None, "", tx.now)
        chains.link(tx, turn, flowing)
        turns.start(tx, directory.get(tx, "dev"), turn, flowing)
        tx.turn = turn.id
        messages.send.handler(tx, Caller("dev"), messages.Send(to=to, payload="and you?"))
        turn.progress, turn.finished_at = makes_progress, tx.now
        turns.save(tx, turn)
        mailbox.move(tx, flowing, "settled")
    return bool(flowing)


class RingTests(MeshTestCase):
    async def setUp(self):
        super().setUp()
        self.a, self.b = await self.pair()
        for host in (self.a, self.b):
            await host.store.write(team.configure, [DEV])
        await self.a.knows("b", agents=["dev"])
        await self.b.knows("a", agents=["dev"])
        await self.a.store.write(mailbox.post, "dev", "human", "message", "begin")

    async def count_turns(self, most, makes_progress=lambda hop: False):
        for hop in range(most):
            host, other = (self.a, self.b) if hop % 2 == 0 else (self.b, self.a)
            await self.until(lambda host=host: host.store.read(mailbox.depth, "dev"))
            if not await host.store.write(take_turn, f"dev@{other.name}", makes_progress(hop)):
                return hop
        return most

    async def test_it_halts_as_soon_as_one_on_a_single_host_and_a_retry_starts_afresh(self):
        self.assertEqual(await self.count_turns(50), chains.LONGEST)
        [alert] = await self.a.store.read(mailbox.peek, "human", 10)
        self.assertIn("dev -> dev@b -> dev", alert.payload["text"])
        held = inbox.One(number=alert.payload["message"])
        await self.a.store.write(inbox.retry.handler, Caller(), held)
        self.assertEqual(await self.count_turns(50), chains.LONGEST)

    async def test_progress_on_either_host_lets_it_go_on(self):
        self.assertEqual(await self.count_turns(60, lambda hop: hop in (20, 41)), 60)
