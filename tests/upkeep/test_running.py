"""Upkeep in a real daemon."""

import os
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from unittest import skipUnless
from urllib.request import urlopen

import psutil
from prometheus_client.parser import text_string_to_metric_families

from bantou_tx.config.schema import Config
from bantou_tx.doctor.daemon import check as check_daemon
from tests.support.daemon import Center, Daemon, DaemonTestCase, RpcError, member, request
from tests.support.store import scratch
from tests.support.waiting import until
from tests.upkeep.receiver import Receiver

HEADLESS = {"headless": True, "agents": [member("dev")]}


def payloads(daemon):
    listed = daemon.rpc("message.list", agent="dev", limit=10_000)["messages"]
    return [message["payload"] for message in listed]


def pad(path, size):
    with open(path, "ab") as file:
        file.write(b"\n" * size)


class Backups(DaemonTestCase):
    def test_a_copy_taken_under_writes_restores_into_a_new_workspace(self):
        daemon = self.start(HEADLESS)
        task = daemon.rpc("task.create", title="kept")
        center = Center(daemon)
        letter = {"from_id": center.id, "from_name": "center", "to": "center", "text": "hi"}
        daemon.broker("send-message", **letter)
        sent, is_done = [], threading.Event()

        def write():
            while not is_done.is_set():
                sent.append(daemon.send("dev", len(sent) + 1))

        writer = threading.Thread(target=write)
        writer.start()
        try:
            before = until(lambda: len(sent) >= 50 and len(sent))
            copy = Path(daemon.rpc("store.backup", path=str(self.root / "copy.db"))["path"])
        finally:
            is_done.set()
            writer.join()
        daemon.broker("send-message", **letter)
        used = [message["id"] for message in center.poll()]
        self.assertEqual(stat.S_IMODE(copy.stat().st_mode), 0o600)
        with closing(sqlite3.connect(copy)) as database:
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])

        restored = Daemon(scratch(self), self.model, HEADLESS)
        self.addCleanup(restored.close)
        restored.workspace.mkdir()
        copy.rename(restored.workspace / "bantou.db")
        found = payloads(restored.start())
        self.assertGreaterEqual(len(found), before)
        self.assertEqual(found, list(range(1, len(found) + 1)))
        self.assertEqual(restored.rpc("task.get", id=task["id"])["title"], "kept")
        restored.broker("heartbeat", id=center.id)
        restored.broker("send-message", **letter)
        old, new = restored.broker("poll-messages", id=center.id)["messages"]
        self.assertEqual(old["id"], used[0])
        self.assertGreater(new["id"], used[1])

    def test_the_command_takes_a_file_a_directory_or_nothing_and_replaces_nothing(self):
        daemon = self.start(HEADLESS)
        (self.root / "folder").mkdir()
        for arguments, pattern in [
            (["a.db"], "a.db"),
            (["folder"], "folder/*"),
            ([], "workspace/backups/*"),
        ]:
            done = daemon.cli("backup", *arguments)
            [copy] = self.root.glob(pattern)
            self.assertIn(str(copy), done.stdout)
        (self.root / "link").symlink_to("nowhere")
        for path, why in {
            "a.db": "exists",
            "link": "exists",
            "workspace/bantou.db": "exists",
            "workspace/bantou.db-journal": "the store itself uses",
            "missing/": "No such file",
        }.items():
            done = daemon.cli("backup", path)
            self.assertEqual(done.returncode, 1)
            self.assertIn(why, done.stderr)
        self.assertIn(
            "absolute", str(self.assertRaises(RpcError, daemon.rpc, "store.backup", path="b"))
        )


class Disk(DaemonTestCase):
    def test_a_low_disk_alerts_once_while_every_agent_is_idle(self):
        webhook = Receiver(self)
        config = {"notify": {"url": webhook.url}, "retention": {"minFreeDiskMb": 2**40}}
        daemon = self.start(HEADLESS | config, movable_clock=True)
        until(lambda: webhook.posts, "the alert")
        first = daemon.why("dev")["until"]
        daemon.advance(60)
        until(lambda: daemon.why("dev").get("until", 0) > first, "the next look")
        self.assertEqual(len(daemon.alerts("disk")), 1)
        self.assertEqual(webhook.bodies[0]["notices"][0]["reason"], "disk")

    def test_a_low_disk_shows_with_no_agent_and_its_alert_goes_when_there_is_room(self):
        daemon = self.start({"retention": {"minFreeDiskMb": 2**40}})
        self.assertIn("No turn starts", daemon.rpc("health.check")["problems"][0])
        until(lambda: daemon.alerts("disk"))
        daemon.stop()
        daemon.configure({"retention": {"minFreeDiskMb": 1}})
        daemon.start()
        until(lambda: daemon.rpc("health.check")["status"] == "ok")
        self.assertEqual(daemon.inbox(), [])

    @skipUnless(psutil.LINUX, "only Linux can limit the files of a process that is running")
    def test_a_full_disk_refuses_sends_loses_nothing_and_is_notified(self):
        webhook = Receiver(self)
        daemon = self.start(HEADLESS | {"notify": {"url": webhook.url}}, movable_clock=True)
        process, accepted = psutil.Process(daemon.process.pid), []
        process.rlimit(psutil.RLIMIT_FSIZE, (1_000_000, psutil.RLIM_INFINITY))
        with self.assertRaises(RpcError) as refusal:
            for n in range(1000):
                daemon.send("dev", text := f"{n} {'x' * 20_000}")
                accepted.append(text)
        self.assertIn("the store failed", str(refusal.exception))
        self.assertEqual(payloads(daemon), accepted)

        process.rlimit(psutil.RLIMIT_FSIZE, (50_000, psutil.RLIM_INFINITY))
        daemon.advance(60)
        until(lambda: webhook.posts, "the alert")
        self.assertIn("No message is accepted", webhook.texts[0][0])
        for port in "rpc", "broker":
            self.assertEqual(request(f"{daemon.urls[port]}/health")[1]["status"], "degraded")
        self.assertIn("Problem: The store refuses writes", daemon.cli("status").stdout)
        self.assertIn("refuses writes", daemon.rpc("overview.get")["problems"][0])
        [finding] = check_daemon(Config(workspace=str(daemon.workspace)))
        self.assertEqual((finding.status, finding.text[:17]), ("fail", "The store refuses"))

        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        daemon.advance(60)
        until(lambda: daemon.rpc("health.check")["status"] == "ok", "health without a send")
        daemon.send("dev", "there is room again")
        daemon.kill()
        self.assertEqual(payloads(daemon.start()), [*accepted, "there is room again"])


class SessionLogs(DaemonTestCase):
    def test_a_warm_session_goes_on_when_its_log_is_rotated_and_then_pruned(self):
        config = {"agents": [member("dev", "idle_cached")], "retention": {"logsMb": 1}}
        daemon = self.start(config, movable_clock=True)

        def transcript(turn):
            return str(daemon.rpc("turn.events", id=turn["id"])["events"])

        first = daemon.settled(daemon.send("dev", "[[say:first]]"))
        pad(first["log"], 500_000)
        daemon.advance(900)
        rotated = until(
            lambda: {daemon.rpc("turn.get", id=first["id"])["log"]} - {first["log"]}
        ).pop()
        second = daemon.settled(daemon.send("dev", "[[say:second]]"))
        self.assertEqual(second["log"], first["log"])
        self.assertIn("first", transcript(first))
        self.assertNotIn("first", transcript(second))

        pad(rotated, 2_000_000)
        os.utime(rotated, (daemon.now() - 86_400,) * 2)
        daemon.advance(900)
        until(lambda: "has been removed" in transcript(first))
        self.assertIn("second", transcript(second))


class Metrics(DaemonTestCase):
    def scrape(self):
        with urlopen(f"{self.daemon.urls['rpc']}/metrics") as reply:
            families = text_string_to_metric_families(reply.read().decode())
        return {
            " ".join([s.name, *s.labels.values()]): s.value for f in families for s in f.samples
        }

    def test_figures_follow_turns_mail_and_holds(self):
        daemon = self.start({"agents": [member("dev"), member("qa")]})
        turn = daemon.settled(daemon.send("dev", "hello"))
        daemon.rpc("agent.spawn", template="qa", name="made-up")
        daemon.rpc("supervisor.pause")
        for to in "qa", "qa", "made-up", "human":
            daemon.send(to, "hello")
        found = self.scrape()
        expected = {
            "bantou_agents paused": 3,
            "bantou_agents running": 0,
            "bantou_messages_waiting qa": 2,
            "bantou_messages_waiting (clones)": 1,
            "bantou_messages_waiting human": 1,
            "bantou_messages_dead": 0,
            "bantou_turns_total completed": 1,
            "bantou_turn_duration_seconds_bucket 3600.0": 1,
            "bantou_tokens_total dev": turn["tokens"],
            "bantou_cost_dollars_total dev": turn["usd"],
        }
        self.assertEqual({name: found[name] for name in expected}, expected)
        self.assertGreater(found["bantou_holds paused"], 0)
        self.assertGreater(found["process_resident_memory_bytes"], 10**7)
        daemon.stop()
        daemon.start()
        self.assertEqual(self.scrape()["bantou_tokens_total dev"], 0)

    def test_the_daemon_starts_without_the_libraries_that_it_may_never_need(self):
        code = "import sys, bantou_tx.tap; print({'treq', 'prometheus_client'} & set(sys.modules))"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", code]), b"set()\n")
