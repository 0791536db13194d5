"""Children that misbehave as the real CLIs will not."""

import signal
import tracemalloc

from bantou_tx.runtimes.claude.session import GREETING_SECONDS
from bantou_tx.runtimes.events import Finished, Spend, Text
from bantou_tx.runtimes.lines import LONGEST_LINE
from tests.runtimes.fixture import RuntimeTestCase
from tests.support.waiting import eventually, is_alive


class FaultTests(RuntimeTestCase):
    async def test_a_huge_result_line_ends_the_turn_in_bounded_memory(self):
        self.script(r"""
            begin()
            sys.stdout.write('{"result":"')
            for _ in range(100):
                sys.stdout.write('日本語 text\\n\\"' * 30_000)
            print('","is_error":false,"subtype":"success","type":"result"}', flush=True)
            sys.stdin.read()
        """)
        session = await self.started()
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        finished = await self.turn(session, "go")
        self.assertLess(tracemalloc.get_traced_memory()[1], 6 * LONGEST_LINE)
        self.assertEqual(finished.ending, "completed")
        self.assertTrue(finished.text.startswith('日本語 text\n"日本語'))
        self.assertTrue(finished.text.endswith("[cut]"))
        self.assertGreater(session.log_size, 50_000_000)

    async def test_garbage_is_passed_over(self):
        self.script(r"""
            begin()
            os.write(1, b"\xff\x00 not json\n\n42\nnull\n" + b"[" * 100_000 + b"\n")
            os.write(1, b"x" * 5_000_000 + b"\n")
            say(type="assistant", message={"content": [1, {"type": "text", "text": 2}]})
            say(type="stream_event", event={"usage": {"output_tokens": "many"}})
            say(type="control_response", response=[])
            say(type="result", subtype="success", result="other", user_message_uuids=["other"])
            finish("half a pair \ud83d")
        """)
        turn = self.begin(await self.started(), "go")
        self.assertEqual(await turn.finished, Finished("completed", "half a pair ?"))
        self.assertEqual(turn.all(Text), [])

    async def test_the_result_line_counts_and_not_the_exit_code(self):
        self.script("""
            begin()
            sys.stdout.write(json.dumps({"type": "result", "subtype": "success", "result": "fine"}))
            sys.exit(3)
        """)
        self.assertEqual(await self.turn(await self.started(), "go"), Finished("completed", "fine"))

    async def test_a_child_that_leaves_its_prompt_unread_has_exited(self):
        self.script("""
            greet()
            os.read(0, 1)
            sys.exit("noise\\n" * 100_000 + "the reason")
        """)
        session = await self.started()
        finished = await self.turn(session, "x" * 5_000_000)
        self.assertEqual((finished.ending, finished.exit_code), ("exited", 1))
        self.assertTrue(finished.error.endswith("the reason"))
        self.assertLess(len(finished.error), 10_000)
        self.assertEqual((await self.turn(session, "again")).ending, "exited")

    async def test_a_worker_that_holds_the_pipes_delays_nothing(self):
        self.script(f"""
            begin()
            subprocess.Popen({self.sleeper("worker")!r}, shell=True, start_new_session=True)
        """)
        session = await self.started(keeps_workers=True)
        self.assertEqual((await self.turn(session, "go")).ending, "crashed")
        await session.stop()
        self.assertTrue(is_alive(await self.pid_of("worker")))

    async def test_a_child_that_ignores_sigterm_is_killed_with_its_descendants(self):
        self.script(f"""
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            begin()
            unmarked = {{"PATH": os.environ["PATH"]}}
            subprocess.run({self.sleeper("command")!r}, shell=True, env=unmarked)
        """)
        session = await self.started(keeps_workers=True)
        turn = self.begin(session, "go")
        command = await self.pid_of("command")
        await session.stop()
        self.assertFalse(is_alive(command) or is_alive(session.process.pid))
        self.assertEqual((await turn.finished).ending, "interrupted")

    async def test_a_start_that_hangs_can_be_stopped(self):
        self.script("time.sleep(300)")
        session = self.runtimes.session(self.launch(), None)
        starting = self.in_background(session.start())
        await session.stop()
        self.assertEqual((await starting).ending, "interrupted")

    async def test_a_child_that_never_answers_the_greeting_gets_its_prompt(self):
        await self.assertChargesEachTurnAlone("model_usage_since_last_result=used(100)")

    async def test_totals_that_come_after_the_prompt_are_still_the_baseline(self):
        totals = {"m": {"inputTokens": 900}}
        reply = {"request_id": "get_usage", "response": {"session": {"model_usage": totals}}}
        await self.assertChargesEachTurnAlone(
            late=f"say(type='control_response', response={reply})"
        )

    async def assertChargesEachTurnAlone(self, more="", late="pass"):
        self.script(f"""
            used = lambda count: {{"m": {{"inputTokens": count}}}}
            for total in (1000, 1100):
                while hear()["type"] != "user":
                    pass
                {late}
                say(type="result", subtype="success", modelUsage=used(total), {more})
        """)
        session = self.runtimes.session(self.launch(), "resumed")
        starting = self.in_background(session.start())
        await eventually(lambda: session.process)
        self.clock.advance(GREETING_SECONDS)
        self.assertIsNone(await starting)
        for _ in range(2):
            turn = self.begin(session, "go")
            self.assertEqual((await turn.finished).ending, "completed")
            self.assertEqual(turn.spends, (Spend("m", 100, 0, 0, 0, 0),))

    async def test_a_session_that_was_stopped_first_never_starts(self):
        session = self.runtimes.session(self.launch(), None)
        await session.stop()
        self.assertEqual((await session.start()).ending, "interrupted")
        self.assertIsNone(session.process)

    async def test_what_cannot_be_run_is_named(self):
        cases = {
            "gone: No such file": {"cwd": self.root / "gone"},
            "too long": {"env": {"BIG": "x" * 3_000_000}},
            "invalid argument": {"env": {"KEY": "secret\0"}},
        }
        for cause, changes in cases.items():
            failure = await self.runtimes.session(self.launch(**changes), None).start()
            self.assertEqual(failure.ending, "cannot_start")
            self.assertIn(cause, failure.error)

    async def test_a_log_that_cannot_be_written_does_not_stop_the_turn(self):
        self.script("begin(); finish()")
        (self.root / "logs").write_text("a file is in the way")
        self.assertEqual(await self.turn(await self.started(), "go"), Finished("completed", "done"))

    async def test_a_heading_starts_a_line_even_after_one_that_was_cut_off(self):
        self.script("begin(); finish()")
        session = await self.started()
        self.log(session).parent.mkdir()
        self.log(session).write_text('{"type":"assi')
        await self.turn(session, "go")
        self.assertTrue(self.log(session).read_text().startswith('{"type":"assi\n# '))

    async def test_a_signal_that_ends_it_is_reported(self):
        self.script("begin(); os.kill(os.getpid(), signal.SIGHUP)")
        finished = await self.turn(await self.started(), "go")
        self.assertEqual((finished.ending, finished.exit_code), ("crashed", -signal.SIGHUP))
