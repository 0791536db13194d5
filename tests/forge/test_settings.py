from msgspec import structs

from bantou_tx.config.load import Loaded
from bantou_tx.web import signatures
from tests.forge.fixture import ForgeTestCase
from tests.support.http import fetch


class Settings(ForgeTestCase):
    async def test_a_webhook_makes_the_poll_sooner(self):
        await self.start(hooks={"forge": {"preset": "github", "secret": "made-up"}})
        await self.site.open_issue("mate", "Greet", "", ["bantou"])
        self.clock.advance(5)
        await self.at_rest()
        self.assertEqual(await self.tasks(), [])
        signature = signatures.sign("made-up", b"{}").decode()
        headers = {"X-GitHub-Event": "issues", "X-Hub-Signature-256": signature}
        reply = await fetch(f"{self.core.urls['rpc']}/hooks/forge", b"{}", headers=headers)
        await self.at_rest()
        self.assertEqual((reply.json["status"], len(await self.tasks())), ("accepted", 1))

    async def test_a_reload_brings_a_new_token(self):
        await self.site.revoke_token()
        await self.site.open_issue("mate", "Greet", "", ["bantou"])
        await self.start()
        self.assertIn("refuses the token", await self.problems())
        config = self.core.config.current
        forge = structs.replace(config.forge, token=await self.site.new_token("owner", "repo"))
        await self.daemon.reload(Loaded(structs.replace(config, forge=forge), None, [], True))
        await self.at_rest()
        self.assertEqual((await self.problems(), len(await self.tasks())), ("", 1))
