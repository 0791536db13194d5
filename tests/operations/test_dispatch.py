import json
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Raw, Struct, UnsetType
from twisted.internet.defer import CancelledError
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx import errors
from bantou_tx.agents import directory
from bantou_tx.daemon.catalog import OPERATIONS
from bantou_tx.operations import dispatch
from bantou_tx.operations.declare import Caller, Params
from bantou_tx.operations.parameters import Parameters
from tests.api.notes import open_notes

HUMAN, DEV = Caller(), Caller("dev")


class Scope(Struct):
    paths: list[str]


class Everything(Params):
    title: str
    size: Annotated[int, Meta(ge=1, le=10)] = 5
    priority: Literal["normal", "steer"] = "normal"
    label: Annotated[str, Meta(max_length=3)] = ""
    task_scope: Scope | None = None
    weights: dict[str, int] = {}  # noqa: RUF012
    payload: Any = "none"
    verbatim: Raw = Raw(b"0")
    expected: str | UnsetType | None = UNSET


class ParameterTests(SynchronousTestCase):
    def decode(self, **members):
        return Parameters(Everything).decode(json.dumps({"title": "t", **members}).encode())

    def complaint(self, **members):
        return str(self.assertRaises(errors.Invalid, self.decode, **members))

    def test_a_wrong_value_is_named_with_what_is_allowed(self):
        for members, start in (
            ({"priority": "now"}, '"priority" must be one of "normal", "steer"'),
            ({"size": 11}, '"size" must be an integer from 1 to 10'),
            ({"size": "1"}, '"size" must be an integer from 1 to 10'),
            ({"label": "long"}, '"label" must be a string (Expected `str` of length <= 3)'),
            ({"taskScope": {"paths": [1]}}, '"taskScope.paths[0]" must be a string'),
            ({"taskScope": {}}, 'Missing "taskScope.paths": it must be a list (each item a str'),
            ({"weights": {"a": "b"}}, '"weights[...]" must be an integer'),
        ):
            self.assertEqual(self.complaint(**members)[: len(start)], start)

    def test_a_pattern_is_told_in_words(self):
        kick = Parameters(OPERATIONS["cap.kick"].params)
        for members, complaint in (
            ({"cap": "a b"}, '"cap" must be a name of letters, digits, _ and -'),
            ({"prompt": "\0"}, '"prompt" must be a non-empty string without NUL'),
            ({"repo": "-x"}, '"repo" must be a non-empty string without NUL, not starting with -'),
        ):
            raw = json.dumps({"cap": "a", "prompt": "p", **members}).encode()
            self.assertEqual(str(self.assertRaises(errors.Invalid, kick.decode, raw)), complaint)

    def test_the_empty_string_is_not_offered_as_a_choice(self):
        update = Parameters(OPERATIONS["task.update"].params)
        refusal = self.assertRaises(errors.Invalid, update.decode, b'{"id":"a","status":"x"}')
        self.assertIn('"review" (', str(refusal))

    def test_a_long_wrong_value_is_not_repeated_whole(self):
        self.assertLess(len(self.complaint(priority="`" * 100_000)), 300)

    def test_a_required_string_that_is_empty_or_null_is_missing(self):
        for title in ("", None):
            self.assertIn('Missing "title"', self.complaint(title=title))

    def test_null_counts_as_absent_unless_the_parameter_tells_them_apart(self):
        params = self.decode(size=None, priority=None, payload=None, expected=None, unknown=None)
        self.assertEqual(params, Everything(title="t", expected=None))

    def test_a_payload_keeps_its_type_and_characters(self):
        for payload in ('{"a": null}', "世界\0😀", 1.0, 2**70, False, {"a": None}, [None]):
            self.assertEqual(repr(self.decode(payload=payload, size=None).payload), repr(payload))
        params = Parameters(Everything).decode(b'{"title":"t","size":null,"verbatim":1.10}')
        self.assertEqual(bytes(params.verbatim), b"1.10")

    def test_params_go_by_name_or_are_left_out(self):
        self.assertEqual(Parameters(Params).decode(b"null"), Params())
        for raw in (b"[1]", b"[null]", b'"x"'):
            with self.assertRaisesRegex(errors.Invalid, "must be an object"):
                Parameters(Params).decode(raw)


class DispatchTests(TestCase):
    async def setUp(self):
        self.core, self.dispatcher = await open_notes(self)

    async def call(self, name, caller=HUMAN, **params):
        result = await self.dispatcher.call(caller, name, json.dumps(params).encode())
        return json.loads(bytes(result))

    async def batch(self, *calls):
        outcomes = await self.start(*calls)
        return [json.loads(bytes(o)) if isinstance(o, Raw) else o.reason for o in outcomes]

    def start(self, *calls):
        return self.dispatcher.batch(HUMAN, [(n, json.dumps(p).encode()) for n, p in calls])

    async def test_an_unknown_operation_is_refused_with_the_nearest(self):
        with self.assertRaisesRegex(dispatch.UnknownOperation, 'did you mean "note.add"'):
            await self.call("note.ad")

    async def test_an_agent_may_not_call_the_operators_operations(self):
        await self.call("note.clear")
        with self.assertRaises(errors.Forbidden):
            await self.call("note.clear", DEV)

    async def test_an_agent_that_is_gone_is_refused_everything(self):
        await self.core.store.write(directory.remove, "dev")
        for name in ("note.add", "note.list", "health.check"):
            with self.assertRaisesRegex(errors.Forbidden, "no longer an agent"):
                await self.call(name, DEV, text="x")

    async def test_an_agents_writes_belong_to_its_running_turn(self):
        await self.core.store.write(lambda tx: tx.execute("UPDATE agents SET turn = 7"))
        turns = []
        self.core.store.watch(lambda changes: turns.extend(change.turn for change in changes))
        await self.dispatcher.batch(DEV, [("note.add", b'{"text":"x"}')] * 2)
        await self.call("note.add", DEV, text="x")
        await self.call("note.add", text="x")
        self.assertEqual(turns, [7, 7, 7, None])

    async def test_a_repeated_key_repeats_the_answer_for_that_caller_only(self):
        answers = [
            await self.call("note.add", caller, text="x", idempotencyKey="k")
            for caller in (HUMAN, HUMAN, DEV, DEV)
        ]
        self.assertEqual([answer["count"] for answer in answers], [1, 1, 2, 2])
        with self.assertRaisesRegex(errors.Invalid, "idempotencyKey"):
            await self.call("note.add", text="x", idempotencyKey=7)

    async def test_a_refused_call_does_not_use_up_its_key(self):
        with self.assertRaises(errors.Conflict):
            await self.call("note.add", text="x", then="Conflict", idempotencyKey="k")
        self.assertEqual((await self.call("note.add", text="x", idempotencyKey="k"))["count"], 1)

    async def test_a_batchs_rules_share_one_commit_and_fail_alone(self):
        commits = []
        self.core.store.watch(commits.append)
        outcomes = await self.batch(
            ("note.add", {"text": "a"}),
            ("note.add", {"text": "b", "then": "Conflict"}),
            ("note.add", {}),
            ("note.list", {}),
            ("note.add", {"text": "c"}),
            ("note.list", {}),
        )
        self.assertEqual(outcomes[1:4] + outcomes[5:], ["conflict", "invalid", ["a"], ["a", "c"]])
        self.assertEqual([len(changes) for changes in commits], [2])

    async def test_a_batch_keeps_its_order_across_coroutines(self):
        add, health = ("note.add", {"text": "a"}), ("health.check", {})
        outcomes = await self.batch(health, add, add, health, health, add, health)
        self.assertEqual([each["count"] for each in outcomes], [0, 1, 2, 2, 2, 3, 3])

    async def test_a_bug_is_logged_once_and_spares_its_neighbours(self):
        outcomes = await self.batch(
            ("note.add", {"text": "a"}),
            ("note.add", {"text": "b", "then": "bug"}),
            ("note.list", {}),
        )
        self.assertEqual(outcomes[1:], ["internal", ["a"]])
        self.assertEqual(len(self.flushLoggedErrors(KeyError)), 1)

    async def test_a_write_that_the_disk_has_no_room_for_spares_its_neighbours(self):
        def fill_disk(tx):
            tx.value(f"PRAGMA max_page_count = {tx.value('PRAGMA page_count') + 10}")

        await self.core.store.write(fill_disk)
        outcomes = await self.batch(
            ("note.add", {"text": "a"}),
            ("note.add", {"text": "b" * 1_000_000}),
            ("note.add", {"text": "c"}),
            ("note.list", {}),
        )
        self.assertEqual([outcomes[1], outcomes[3]], ["store_unavailable", ["a", "c"]])

    async def test_a_number_too_large_for_the_store_is_the_callers_mistake(self):
        with self.assertRaisesRegex(errors.Invalid, "too large"):
            await self.call("note.list", limit=2**70)

    async def test_a_batch_stops_once_its_results_pass_the_limit(self):
        self.patch(dispatch, "MOST_BATCH_REPLY_BYTES", 100)
        await self.call("note.add", text="x" * 60)
        outcomes = await self.batch(*[("note.list", {})] * 3, ("health.check", {}))
        self.assertEqual(outcomes[1:], [["x" * 60], "over_limit", "over_limit"])

    async def test_hanging_up_ends_a_long_poll_but_not_the_writes_around_it(self):
        add, wait = ("note.add", {"text": "a"}), ("note.wait", {})
        answer = self.start(add, wait, wait, add)
        await self.core.waiting
        answer.cancel()
        await self.assertFailure(answer, CancelledError)
        await self.core.cancelled
        self.assertEqual((await self.call("note.add", text="b"))["count"], 3)

    async def test_hanging_up_lets_a_coroutine_that_writes_finish(self):
        answer = self.start(("note.addLater", {"text": "a"}))
        await self.core.waiting
        answer.cancel()
        await self.assertFailure(answer, CancelledError)
        self.core.go_on.callback(None)
        self.assertEqual((await self.call("note.add", text="b"))["count"], 2)
