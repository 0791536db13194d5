"""A small store and a large one, with the same kinds of record, and a daemon for each."""

import random
import time
from contextlib import closing
from typing import NamedTuple

import msgspec

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import approvals, holds, ledger
from bantou_tx.caps import jobs, state_file, wire
from bantou_tx.config import schema
from bantou_tx.mail import mailbox
from bantou_tx.peers import roster
from bantou_tx.runtimes.events import PermissionRequest, Spend
from bantou_tx.store.database import Database
from bantou_tx.store.schema import MIGRATIONS
from bantou_tx.times import SECOND
from tests.support.board import capsule_params, run
from tests.support.daemon import member


class Size(NamedTuple):
    agents: int
    tasks: int
    messages: int
    turns: int
    caps: int
    """And as many peers."""


SMALL = Size(agents=21, tasks=300, messages=1000, turns=250, caps=1)
"""Just enough to fill a page of each list."""
LARGE = Size(agents=1000, tasks=100_000, messages=1_000_000, turns=100_000, caps=100)
LONG = SMALL._replace(turns=LARGE.turns)
"""The small store's team, with the large one's turns."""
PAGE = 10
ROUNDS = 81
"""Each store has this many of whatever a call uses up."""

AGENT = "agent-1"
CAP = "cap-0"
_WORDS = """
the a of to and in is for with after before test build review merge branch commit parser cache
timeout retry export invoice login schema release flaky passes fails 修正 確認 完了 テスト 仕様
"""
WORDS = _WORDS.split()


def prose(words):
    return " ".join(random.choices(WORDS, k=words))


def team(size):
    return [member(f"agent-{number}") for number in range(size.agents)]


def daemons(bench, large=LARGE):
    """The large one and the small one, yet to be started. They run no turns."""
    now = round(time.time() * SECOND)
    return [daemon_on(bench, size, now) for size in (large, SMALL)]


def daemon_on(bench, size, now):
    daemon = bench.daemon({"agents": team(size)}, env={"WANMAN_HEADLESS": "1"})
    daemon.workspace.mkdir(mode=0o700)
    with closing(Database.open(daemon.workspace / "bantou.db")) as store, store.writing(now) as tx:
        tx.execute("PRAGMA cache_size = -500000")
        directory.enrol(tx, msgspec.convert(team(size), list[schema.AgentConfig]))
        _history(tx, size)
        _board(tx, size)
        _visitors(tx, size, daemon.workspace)
        _waiting(tx, size)
    return daemon


def _multiply(tx, table, count, **columns):
    """Copy a table's first row, which the product has written. Each expression may use `n`."""
    described = tx.rows(f"PRAGMA table_info({table})")
    names = [name for _, name, *_, is_key in described if not is_key or name in columns]
    values = ", ".join(columns.get(name, f"first.{name}") for name in names)
    tx.execute(
        "WITH RECURSIVE series (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < ?)"
        f" INSERT INTO {table} ({', '.join(names)})"
        f" SELECT {values} FROM (SELECT * FROM {table} LIMIT 1) AS first CROSS JOIN series",
        count - 1,
    )


def _history(tx, size):
    """A turn every 20 seconds, which on the large store makes 23 days."""
    agent = f"'agent-' || (n % {size.agents})"
    turn_at = f"{tx.now} - ({size.turns} - n) * 20000"
    sent_at = f"{tx.now} - ({size.messages} - n) * 2000"
    tx.execute("CREATE TEMP TABLE texts (id INTEGER PRIMARY KEY, text)")
    tx.execute_many("INSERT INTO texts (text) VALUES (?)", [(prose(8),) for _ in range(1000)])
    text = "(SELECT text FROM texts WHERE id = n % 1000 + 1) || ' #' || n"

    turn = turns.Turn(0, AGENT, "claude", "sonnet", "key", tx.now, result=prose(8))
    turn.finished_at, turn.outcome = tx.now, "completed"
    turn.id = tx.insert(turns.INSERT, *msgspec.structs.astuple(turn)[1:])
    ledger.charge(tx, turn, [Spend("sonnet", 900, 300, 20_000, 1000, 0.02)])
    times = {"started_at": turn_at, "finished_at": f"{turn_at} + 9000"}
    _multiply(tx, "turns", size.turns, agent=agent, result=text, **times)
    day = f"date(({turn_at}) / 1000, 'unixepoch', 'localtime')"
    _multiply(tx, "spends", size.turns, turn="n + 1", model="first.model", day=day, agent=agent)
    for who in ("agent", "'*'"):
        tx.execute(
            f"REPLACE INTO daily_spend SELECT day, {who}, sum(input_tokens + output_tokens"
            " + cache_write_tokens), sum(usd) FROM spends GROUP BY 1, 2"
        )
    _sum_spends(tx)
    tx.execute("UPDATE agents SET finished_turns = ?", size.turns // size.agents)

    first = mailbox.get(tx, mailbox.post(tx, AGENT, "human", "message", prose(8)))
    mailbox.move(tx, [first], "settled")
    body, had_by = f"json_quote({text})", f"n * {size.turns} / {size.messages} + 1"
    _multiply(tx, "messages", size.messages, mailbox=agent, body=body, sent_at=sent_at, turn=had_by)
    tx.execute("INSERT INTO deliveries SELECT turn, seq FROM messages WHERE turn IS NOT NULL")
    tx.execute(
        "INSERT INTO journal (at, kind, agent, turn, detail) SELECT sent_at, 'message.settled',"
        " mailbox, turn, json_object('message', seq) FROM messages"
    )


def _sum_spends(tx):
    """The copies went past the ledger, so sum them as an upgrade does."""
    statements = (MIGRATIONS / "0014_usage.sql").read_text().split(";\n")
    tx.execute("DELETE FROM spend_sums")
    tx.execute(next(each for each in statements if each.startswith("INSERT INTO spend_sums")))


def _board(tx, size):
    """Most tasks are done. A tenth as many are artifacts, and a twentieth capsules."""
    agent, id = f"'agent-' || (n % {size.agents})", "lower(hex(randomblob(18)))"
    open_tasks = max(size.tasks // 20, 2 * ROUNDS)
    done = run(tx, "task.create", title=prose(6), description=prose(40))
    run(tx, "task.update", id=done.id, status="done", result=prose(20))
    _multiply(tx, "tasks", size.tasks - open_tasks, id=id, assignee=agent, priority="n % 10")
    tx.execute("UPDATE board_counts SET records = ? WHERE status = 'done'", size.tasks - open_tasks)
    for n in range(open_tasks // 2):
        first = run(tx, "task.create", title=prose(6), scope={"paths": [f"src/{n}/main.py"]})
        assignee = f"agent-{n % size.agents}"
        run(tx, "task.create", title=prose(6), assignee=assignee, dependsOn=[first.id])
    for n in range(max(size.tasks // 20, PAGE + 1)):
        owner = AGENT if n <= PAGE else f"agent-{n % size.agents}"
        run(tx, "capsule.create", **capsule_params(f"src/{n}/main.py", ownerAgent=owner))
        run(tx, "initiative.create", title=prose(4), goal=prose(20))
        run(tx, "hypothesis.create", title=prose(6))
        run(tx, "context.set", key=f"key-{n}", value=prose(10))
    run(tx, "artifact.put", AGENT, kind="note", source="s", confidence=1, content=prose(60))
    _multiply(tx, "artifacts", size.tasks // 10, agent=agent)


def _visitors(tx, size, workspace):
    for n in range(size.caps):
        folder = workspace / "caps" / f"cap-{n}"
        folder.mkdir(parents=True)
        state_file.write(folder, state_file.State(state="idle"))
        jobs.enrol(tx, folder.name, folder)
        roster.register(tx, pid=n + 1, hostname="desk", name=f"peer-{n}")
    # A kick then starts no CLI.
    holds.place(tx, holds.Hold(wire.address(CAP), "paused", "paused", None))


def _waiting(tx, size):
    """Mail for each agent, and what the operator has yet to look at."""
    for n in range(size.agents * (PAGE + 1)):
        mailbox.post(tx, f"agent-{n % size.agents}", "human", "message", prose(8))
    for _ in range(max(size.messages // 1000, 2 * ROUNDS)):
        mailbox.post(tx, "human", AGENT, "message", prose(8))
        dead = mailbox.get(tx, mailbox.post(tx, AGENT, "human", "message", prose(8)))
        mailbox.move(tx, [dead], "dead")
    asker = turns.get(tx, 1)
    for n in range(size.turns // 100):
        request = PermissionRequest("", "Bash", {"command": f"old {n}"})
        approvals.ask(tx, asker, request, 0, is_heard=False)
    for n in range(2 * ROUNDS):
        request = PermissionRequest("", "Bash", {"command": f"{n}"})
        approvals.ask(tx, asker, request, 10**9, is_heard=True)
    tx.execute(
        "INSERT INTO hook_deliveries (received_at, type, summary, body) VALUES (?, 'push', ?, ?)",
        *(tx.now, '{"ref": "main"}', '{"ref": "main"}'),
    )
    _multiply(tx, "hook_deliveries", max(size.turns // 10, PAGE + 1))
    tx.execute("INSERT INTO bursts VALUES (1, 'github', ?, ?, ?, 1)", AGENT, tx.now, tx.now)
    tx.execute("INSERT INTO burst_deliveries SELECT 1, id FROM hook_deliveries")
