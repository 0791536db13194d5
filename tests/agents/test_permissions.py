from types import SimpleNamespace

from twisted.trial.unittest import TestCase

from bantou_tx.agents.guards import approvals
from bantou_tx.agents.turn.permissions import Permissions
from bantou_tx.agents.turns import Turn
from bantou_tx.config.schema import Config
from bantou_tx.runtimes.events import PermissionRequest
from tests.support.store import new_clock, open_store


class PermissionTests(TestCase):
    async def test_an_answer_that_shares_the_requests_commit_is_not_lost(self):
        store = open_store(self, clock := new_clock())
        turn = Turn(1, "dev", "claude", None, "", 0)

        def ask_and_answer(tx, request, is_attended):
            asked = approvals.ask(tx, turn, request, 1000, True)
            approvals.answer(tx, asked.id, "deny", "Not now.", False)
            return asked

        services = SimpleNamespace(
            store=store,
            running_time=clock,
            config=SimpleNamespace(current=Config()),
            live=SimpleNamespace(is_attended=lambda agent: True),
        )
        permissions = Permissions(services, turn, lambda: None)
        self.patch(permissions, "_record", ask_and_answer)
        request = PermissionRequest("r", "Bash", {"command": "ls"})
        self.assertEqual(await permissions.decide(request), ("denied", "Not now."))
