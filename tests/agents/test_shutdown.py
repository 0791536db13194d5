import sys

from tests.runtimes.fixture import SCRIPT_HEAD
from tests.support.daemon import DaemonTestCase, member
from tests.support.waiting import is_alive, until

DEAF = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
begin()
print(os.getpid(), file=open("pids", "a"), flush=True)
time.sleep(600)
"""


class ShutdownTests(DaemonTestCase):
    def test_work_in_progress_and_its_record_survive_and_queued_mail_needs_no_nudge(self):
        daemon = self.start({"agents": [member("dev")]})
        turn = daemon.settled(daemon.send("dev", "first"))
        task = daemon.rpc("task.create", title="t")["id"]
        daemon.rpc("task.claim", id=task, agent="dev")

        def kept():
            skills = daemon.rpc("skill.snapshot", id=turn["snapshot"])
            return daemon.rpc("task.get", id=task), daemon.rpc("usage.summary"), skills

        before = kept()
        self.assertEqual((before[0]["status"], before[0]["assignee"]), ("in_progress", "dev"))
        daemon.stop()
        daemon.configure({"headless": True})
        queued = daemon.start().send("dev", "queued")
        self.assertEqual(kept(), before)

        daemon.stop()
        daemon.configure({"headless": False})
        self.assertEqual(daemon.start().settled(queued)["outcome"], "completed")

    def test_a_deaf_child_blocks_no_steer_and_outlives_no_shutdown(self):
        deaf = self.root / "deaf"
        deaf.write_text(f"#!{sys.executable}\n{SCRIPT_HEAD}{DEAF}")
        deaf.chmod(0o755)
        daemon = self.start(
            {"agents": [member("dev", claude=str(deaf))], "sandbox": {"mode": "off"}}
        )
        record = daemon.workspace / "agents/dev/pids"

        def prompted():
            return list(map(int, record.read_text().split())) if record.exists() else []

        daemon.send("dev", "job")
        until(prompted)
        daemon.send("dev", "change course", priority="steer")
        until(lambda: len(prompted()) == 2, "the steer's turn")
        self.assertEqual(daemon.outcomes(), ["steered", None])
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual([is_alive(pid) for pid in prompted()], [False, False])
