"""What turns leave in the agents' homes, in the skills' directory and in a running turn's log."""

import os
import signal

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.agents import sessions, turns
from bantou_tx.agents.views import transcripts
from bantou_tx.runtimes import session_log
from bantou_tx.upkeep.leftovers import Leftovers
from bantou_tx.workspace.snapshots import Snapshots
from tests.support.core import PartTestCase
from tests.support.daemon import DaemonTestCase, member
from tests.support.store import scratch
from tests.support.waiting import until
from tests.upkeep.test_retention import DAY, MB, begin, finish


def session(number):
    return f"{number:08}-0000-4000-8000-000000000000"


def rollout(number):
    return (
        f"home/dev/.codex/sessions/2027/01/04/rollout-2027-01-04T10-00-00-{session(number)}.jsonl"
    )


class Files(PartTestCase):
    async def setUp(self):
        super().setUp()
        self.snapshots = Snapshots(self.layout.snapshots, self.root / "skills")
        await self.configure(agents=[member("dev")])

    def file(self, name, days_old=31, size=10):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x" * size)
        for each in path, path.parent:
            os.utime(each, (self.clock.seconds() - days_old * DAY,) * 2)
        return path

    async def test_old_files_of_sessions_that_are_over_go_and_nothing_else(self):
        project = "home/dev/.claude/projects/p"
        going = [rollout(1), f"{project}/{session(1)}.jsonl", f"{project}/{session(1)}/result.txt"]
        going += ["home/dev/.cache/claude-cli-nodejs/p/mcp-logs-bantou/1.jsonl"]
        kept = [rollout(2), f"{project}/{session(2)}.jsonl", f"{project}/memory/MEMORY.md"]
        kept += ["home/dev/.codex/auth.json", "home/dev/notes.md", "users/.codex/log/codex.log"]
        paths = [*map(self.file, going + kept), self.file(rollout(3), days_old=29)]
        (self.root / "home/qa").mkdir()
        (self.root / "home/qa/.codex").symlink_to(self.root / "users/.codex")
        (self.root / "home/dev/.codex/log").symlink_to(self.root / "users/.codex/log")
        (self.root / "home/linked").symlink_to(self.root / "users")
        await self.write(sessions.keep, "qa", "codex", session(2), "a task")
        await self.start(self.new(Leftovers))
        self.assertEqual([path for path in paths if path.exists()], paths[len(going) :])

    async def test_the_oldest_go_until_the_rest_fit_but_none_of_a_running_turn(self):
        await self.configure(agents=[member("dev")], retention={"logsMb": 1})
        paths = [self.file(rollout(age), age, MB * 2 // 5) for age in range(1, 5)]
        await self.start(self.new(Leftovers))
        self.assertEqual([path.exists() for path in paths], [True, True, False, False])
        turn = await self.write(begin)
        of_a_subagent = self.file(rollout(9), 0, 2 * MB)
        await self.advance(DAY)
        self.assertTrue(of_a_subagent.exists())
        await self.write(finish, turn)
        await self.advance(900)
        self.assertFalse(of_a_subagent.exists())

    async def test_a_snapshot_stays_while_it_is_the_latest_or_a_turn_names_it(self):
        taken = []
        for text in "unused", "named", "latest":
            self.file("skills/mine/SKILL.md").write_text(text)
            taken.append(await self.snapshots.current())
            os.utime(taken[-1].path, (0, 0))
        await self.write(begin, snapshot=taken[1].id)
        await self.configure(agents=[member("dev")], skillSnapshots=str(self.layout.snapshots))
        await self.start(self.new(Leftovers))
        self.assertTrue(taken[0].path.exists())
        await self.configure(agents=[member("dev")])
        self.assertCountEqual(self.layout.snapshots.iterdir(), [each.path for each in taken[1:]])


class RealClis(DaemonTestCase):
    def test_kept_sessions_go_on_once_all_else_has_been_pruned(self):
        kinds = {"kept": "idle_cached", "fresh": "on-demand"}
        runtimes = ("claude", "codex")
        agents = [member(f"{k}-{r}", kinds[k], runtime=r) for k in kinds for r in runtimes]
        daemon = self.start({"agents": agents}, movable_clock=True)
        sent = {each["name"]: daemon.send(each["name"], "[[bash:true]] first") for each in agents}
        ids = {name: daemon.settled(number)["sessionId"] for name, number in sent.items()}

        def files_of(agent):
            return list((daemon.workspace / "home" / agent).rglob(f"*{ids[agent]}*.jsonl"))

        self.assertTrue(all(map(files_of, ids)))
        [copies] = daemon.workspace.glob("home/kept-codex/.codex/thread_history_*.sqlite")
        with copies.open("rb") as old_copies:
            daemon.configure({"retention": {"days": 0.5, "logsMb": 1}})
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait_for_log("reloaded")
            daemon.advance(DAY)
            until(lambda: not any(files_of(f"fresh-{runtime}") for runtime in runtimes))
            until(lambda: daemon.advance(60) or not os.fstat(old_copies.fileno()).st_nlink)
        for runtime in runtimes:
            turn = daemon.settled(daemon.send(f"kept-{runtime}", "[[bash:echo again]]"))
            self.assertEqual(turn["sessionId"], ids[f"kept-{runtime}"])
            self.assertIn("first", str(self.model.requests[-1].prompts))
            self.assertIn("again", self.model.requests[-1].results[0])


class LongTurn(SynchronousTestCase):
    def test_its_log_keeps_its_start_and_its_end_at_their_offsets(self):
        self.patch(session_log, "PART_BYTES", 100_000)
        path = scratch(self) / "s.jsonl"
        path.write_bytes(earlier := b"an earlier turn\n")
        log, heading = session_log.SessionLog(path, "# heading"), b"# heading\n"
        line = b'{"type":"assistant","message":{"content":[{"type":"text","text":"%04d%s"}]}}\n'
        lines = [line % (number, b"." * 5000) for number in range(1010)]
        for each in lines:
            log.write(each)
        log.close()
        self.assertEqual(path.stat().st_size, sum(map(len, [earlier, heading, *lines])))
        self.assertLess(path.stat().st_blocks * 512, 500_000)
        self.assertTrue(path.read_bytes().startswith(earlier))

        turn = turns.Turn(1, "dev", "claude", None, "", 0, log=str(path), log_start=len(earlier))
        first = transcripts.read(turn, None)
        told = [event.text[:9] for event in first.events + transcripts.read(turn, first.end).events]
        self.assertEqual((told[0], told[-1]), ("0000.....", "1009....."))
        self.assertIn("A line of", told)
