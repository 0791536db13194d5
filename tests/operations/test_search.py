from msgspec import structs

from bantou_tx.agents import turns
from bantou_tx.board.search import index
from bantou_tx.board.search.sources import SOURCES
from bantou_tx.errors import Invalid
from bantou_tx.mail import mailbox
from tests.support.board import CoreTestCase


def start_turn(tx, agent):
    turn = turns.Turn(0, agent, "claude", None, "account", tx.now)
    turn.id = tx.insert(turns.INSERT, *structs.astuple(turn)[1:])
    return turn


def finish_turn(tx, turn, result):
    turns.save(tx, structs.replace(turn, finished_at=tx.now, outcome="completed", result=result))


def indexed(tx):
    return tx.value("SELECT count(*) FROM search_messages")


class SearchTests(CoreTestCase):
    async def send(self, payload, to="dev", sender="lead"):
        self.clock.advance(1)
        return await self.store.write(mailbox.post, to, sender, "message", payload)

    async def turn(self, result, agent="dev"):
        self.clock.advance(1)
        await self.store.write(finish_turn, await self.store.write(start_turn, agent), result)

    async def artifact(self, content, agent="dev", **params):
        self.clock.advance(1)
        required = {"kind": "note", "source": "s", "confidence": 1}
        await self.call("artifact.put", agent, content=content, **required, **params)

    async def found(self, query, caller=None, **params):
        hits = (await self.call("search", caller, query=query, **params))["hits"]
        return [f"{hit['kind']} {hit['id']}" for hit in hits]

    async def test_every_kind_is_found_newest_first_and_in_pages(self):
        await self.send("deploy it")
        await self.artifact("how to Deploy")
        await self.turn("redeployed")
        await self.send("deploy again")
        await self.send("something else")
        expected = ["message 2", "turn 1", "artifact 1", "message 1"]
        self.assertEqual(await self.found("DEPLOY"), expected)
        self.assertEqual(await self.found("deploy", kinds=["turn"]), ["turn 1"])
        cursor = None
        for one in expected:
            self.assertEqual(await self.found("deploy", limit=1, cursor=cursor), [one])
            page = await self.call("search", query="deploy", limit=1, cursor=cursor)
            cursor = page.get("nextCursor")
        self.assertIsNone(cursor)

    async def test_a_task_is_found_by_what_it_says_now(self):
        async def titles(query, **params):
            hits = (await self.call("search", "qa", query=query, kinds=["task"], **params))["hits"]
            return [hit["title"] for hit in hits]

        self.patch(index, "STEP_RECORDS", 1)
        one = (await self.call("task.create", title="Mend the parser", description="commas"))["id"]
        two = (await self.call("task.create", title="Test the parser"))["id"]
        await self.call("task.update", id=two, description="colons")
        self.assertEqual(await self.found("parser"), [f"task {two}", f"task {one}"])
        for id in (one, two):
            await self.call(
                "task.update", id=id, description="quotes", result="設計", assignee="dev"
            )
        self.assertEqual(await titles("commas") + await titles("colons"), [])
        self.assertEqual(await titles("quotes 設計", agent="dev", limit=1), ["Test the parser"])
        cursor = (await self.call("search", query="設計", limit=1))["nextCursor"]
        self.assertEqual(await titles("設計", cursor=cursor), ["Mend the parser"])

    async def test_a_hit_shows_the_text_around_the_match(self):
        await self.send(f"{'a' * 200}\nthe Needle\x1b{'b' * 200}")
        (hit,) = (await self.call("search", query="needle"))["hits"]
        self.assertEqual(hit["snippet"], f"…{'a' * 75} the Needle {'b' * 79}…")
        self.assertEqual((hit["agent"], hit["sender"], hit["label"]), ("dev", "lead", "message"))

    async def test_words_phrases_short_words_and_japanese(self):
        await self.send("CI failed on the main branch")
        await self.send("decide what failed")
        await self.send("東京の天気は晴れです")
        await self.send({"file": "C#/a.cs", "note": ['say "hi"\nthere', 4711]})
        for query, expected in {
            "branch failed": [1],
            '"failed on"': [1],
            '"branch failed"': [],
            "ci": [1],
            "天気": [3],
            "晴": [3],
            "の天気は": [3],
            "天晴": [],
            "c#": [4],
            'say "hi" there 4711': [4],
        }.items():
            self.assertEqual(await self.found(query), [f"message {n}" for n in expected], query)

    async def test_an_artifact_is_found_by_its_path_and_metadata(self):
        await self.artifact(None, path="costs/rent", metadata={"city": "Ōsaka"})
        self.assertEqual(await self.found("costs/rent ōsaka"), ["artifact 1"])

    async def test_no_query_is_syntax(self):
        queries = ['"', 'a"b', "NEAR(x", "text:", "x* OR", "'; --", "100%", "^_^", "\\", "İ", "-1"]
        await self.send("nothing here")
        for query in queries:
            key = await self.send(query)
            self.assertEqual(await self.found(query), [f"message {key}"], query)
        self.assertEqual(await self.found("\x02dev\x02"), [])
        for query in ("\0", " ", '" "'):
            self.assertIn("blank", await self.refused(Invalid, "search", query=query))
        await self.refused(Invalid, "search", query="x", cursor="1.2")

    async def test_an_agent_finds_only_its_own_mail_and_turns(self):
        await self.send("secret", to="dev", sender="lead")
        await self.send("secret", to="lead", sender="qa")
        await self.send("secret \x02qa\x02", to="QA", sender="lead")
        await self.turn("secret", "dev")
        await self.artifact("secret", "dev")
        self.assertEqual(await self.found("secret", "qa"), ["artifact 1", "message 2"])
        self.assertEqual(await self.found("secret", "qa", agent="dev"), ["artifact 1"])
        self.assertEqual(await self.found("secret", agent="qa"), ["message 2"])
        self.assertEqual(await self.found("secret", "dev"), ["artifact 1", "turn 1", "message 1"])

    async def test_a_turn_is_found_once_it_finishes_although_later_ones_came_first(self):
        slow = await self.store.write(start_turn, "qa")
        await self.turn("result")
        self.assertEqual(await self.found("result"), ["turn 2"])
        await self.store.write(finish_turn, slow, "result")
        self.assertEqual(await self.found("result"), ["turn 2", "turn 1"])

    async def test_sending_indexes_nothing_and_a_search_catches_up_in_steps(self):
        def send_many(tx):
            for number in range(index.STEP_RECORDS * 2 + 1):
                mailbox.post(tx, "dev", "qa", "message", f"number {number}.")

        await self.store.write(send_many)
        self.assertEqual(await self.store.read(indexed), 0)
        await self.store.write(index.step, SOURCES[1])
        self.assertEqual(await self.store.read(indexed), index.STEP_RECORDS)
        self.assertEqual(len(await self.found(f'"number {index.STEP_RECORDS * 2}."')), 1)

    async def test_a_large_record_is_indexed_up_to_the_limit_in_a_step_of_its_own(self):
        await self.send(f"first {'x ' * index.MOST_CHARACTERS} last")
        await self.send("next")
        await self.store.write(index.step, SOURCES[1])
        self.assertEqual(await self.store.read(indexed), 1)
        self.assertEqual((await self.found("first"), await self.found("last")), (["message 1"], []))

    async def test_a_deleted_record_leaves_the_index(self):
        await self.send("pruned")
        self.assertEqual(await self.found("pruned"), ["message 1"])
        await self.send("pruned")
        await self.store.write(lambda tx: tx.execute("DELETE FROM messages"))
        self.assertEqual((await self.found("pruned"), await self.store.read(indexed)), ([], 0))
