"""Starts the daemon as the crash test's own wrapper does, but with every promise broken."""

import json
import os
import runpy
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

WORKSPACE = Path(json.loads(Path(sys.argv[-1]).read_text())["workspace"])
run = runpy.run_path(Path(__file__).parents[2] / "crashtest/wrapper.py")["twistd"]()


def replaces(owner, name):
    """The replacement is given the original first."""
    original = getattr(owner, name)

    def install(replacement):
        setattr(owner, name, lambda *args, **more: replacement(original, *args, **more))

    return install


def sabotage():
    from bantou_tx.agents import prompts
    from bantou_tx.agents.turn import leases
    from bantou_tx.caps import results
    from bantou_tx.caps.cap import Cap
    from bantou_tx.errors import Refusal
    from bantou_tx.mail import mailbox
    from bantou_tx.processes.families import Family
    from bantou_tx.store.database import Database

    @replaces(Database, "__init__")
    def sync_only_at_checkpoints(original, database, *args, **more):
        original(database, *args, **more)
        database._connection.execute("PRAGMA synchronous = NORMAL")

    @replaces(mailbox, "post")
    def lose_events(original, tx, to, *args, **more):
        return original(tx, "nobody" if "<<event-" in repr(args) else to, *args, **more)

    @replaces(prompts, "turn")
    def put_the_newest_first(original, messages, *args, **more):
        return original(messages[::-1], *args, **more)

    @replaces(results, "answer")
    def answer_twice_and_wrongly(original, tx, cap, message, body):
        for _ in range(2):
            original(tx, cap, message, body | {"result_text": "forged"})

    @replaces(leases, "repeat_note")
    def keep_quiet_about_poison(original, tx, messages):
        return "" if "poison" in repr(messages) and len(messages) == 1 else original(tx, messages)

    @replaces(Cap, "prepare")
    async def refuse_probes(original, cap, lease, announce):
        if "probe" in lease.prompt:
            raise Refusal("sabotage")
        await original(cap, lease, announce)

    Family.end = lambda family, seconds: "gone"


def kill_whoever_has_the_last_daemons_pid():
    with suppress(OSError):
        pid = json.loads((WORKSPACE / "daemon.json").read_text())["pid"]
        if pid != os.getpid():
            os.kill(pid, signal.SIGKILL)


def lose_a_page_of_the_store():
    if (WORKSPACE / "bantou.db").exists():
        with closing(sqlite3.connect(WORKSPACE / "bantou.db")) as store:
            store.executescript(
                "CREATE TABLE IF NOT EXISTS lost (x); PRAGMA writable_schema = ON;"
                "DELETE FROM sqlite_master WHERE name = 'lost'"
            )


sabotage()
kill_whoever_has_the_last_daemons_pid()
lose_a_page_of_the_store()
run()
