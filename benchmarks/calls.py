"""A call of each operation, as `stores` can answer it.

A key starts with the operation's name. Its value is the parameters, or a function that prepares
them: it gets a way to call the daemon, untimed, and the number of the round.

Left out are those that copy a whole store, or need a login, a brain, a fleet, git or a real turn.
"""

from benchmarks.stores import AGENT, CAP, PAGE, prose
from tests.support.board import capsule_params

REFUSED = {"agent.send to an unknown name", "agent.stop of an idle agent"}
SOME = {"limit": PAGE}


def _first(method, field, **params):
    """The oldest record of a list."""
    return lambda ask, n: {"id": ask(method, limit=1, **params)[field][0]["id"]}


def _mail(**params):
    return lambda ask, n: {
        "number": ask("message.list", limit=1, **params)["messages"][0]["number"]
    }


def _with(prepare, **params):
    return lambda ask, n: prepare(ask, n) | params


def _rule(ask, n):
    ask("approval.answer", **_approval(ask, n), decision="allow", always=True)
    return {"id": ask("approval.rules")["rules"][0]["id"]}


def _guide(ask, n):
    ask("skill.update", agent=AGENT, content=prose(100), activate=True)
    return {"agent": AGENT}


def _fresh_mail(ask, n):
    ask("agent.send", to="agent-2", payload=prose(8))
    return {"agent": "agent-2", "limit": 1}


def _kick(ask, n):
    return {"number": ask("cap.kick", cap=CAP, prompt=prose(20))["number"]}


def _new_task(ask, n):
    return {"id": ask("task.create", title=prose(6), assignee=AGENT)["id"]}


def _clone(ask, n):
    return ask("agent.spawn", template="agent-3")


_approval = _first("approval.list", "approvals")
_capsule = _first("capsule.list", "capsules")
_initiative = _first("initiative.list", "initiatives")
_inbox = _mail(agent="human")

PAGED_READS = {
    "agent.list": SOME,
    "agent.why": {"agent": AGENT},
    "agent.diff": {"agent": AGENT},
    "approval.list": SOME,
    "approval.rules": {},
    "artifact.get": {"id": 1},
    "artifact.list": SOME | {"kind": "note"},
    "auth.status": {"provider": "claude"},
    "brain.status": {},
    "budget.get": {},
    "cap.wait": _kick,
    "capsule.get": _capsule,
    "capsule.list": SOME | {"status": "open"},
    "capsule.mine": SOME | {"agent": AGENT},
    "context.get": {"key": "key-5"},
    "context.list": SOME,
    "dashboard.link": {},
    "hook.get": {"id": 5},
    "hook.list": SOME | {"burst": 1},
    "hypothesis.list": SOME,
    "initiative.board": SOME,
    "initiative.get": _initiative,
    "initiative.list": SOME,
    "journal.read": {"tail": 100},
    "message.get": lambda ask, n: {"number": 1 + n * 10},
    "message.list": SOME | {"agent": AGENT},
    "message.list of dead letters": SOME | {"state": "dead"},
    "overview.get": {},
    "skill.get": _with(_guide, limit=PAGE),
    "task.board": SOME,
    "task.get": _first("task.list", "tasks"),
    "task.graph": SOME,
    "task.list": SOME,
    "task.story": _first("task.list", "tasks"),
    "task.list by assignee and status": {"assignee": AGENT, "status": "done", "limit": 5},
    "turn.events": {"id": 1},
    "turn.get": {"id": 1},
    "turn.list": SOME,
    "turn.list of one agent": SOME | {"agent": AGENT},
    "turn.next": {"agent": AGENT, "after": 5},
    "turn.timeline": {},
}
WRITES = {
    "agent.destroy": _clone,
    "agent.pause": {"agent": AGENT},
    "agent.recv": _fresh_mail,
    "agent.resume": lambda ask, n: ask("agent.pause", agent=AGENT) and {"agent": AGENT},
    "agent.send": {"to": AGENT, "payload": prose(12)},
    "agent.send to an unknown name": {"to": "agnet-1", "payload": prose(12)},
    "agent.spawn": {"template": AGENT},
    "agent.stop of an idle agent": {"agent": AGENT},
    "approval.answer": _with(_approval, decision="deny"),
    "approval.forget": _rule,
    "artifact.put": {"kind": "note", "source": "s", "confidence": 1, "agent": AGENT},
    "artifact.verify": lambda ask, n: {"id": 1, "verified": n % 2 == 0},
    "budget.set": lambda ask, n: {"perDay": {"usd": 10_000 + n}},
    "cap.kick": {"cap": CAP, "prompt": prose(20)},
    "cap.stop": {"cap": CAP},
    "capsule.create": lambda ask, n: capsule_params(f"lib/{n}/main.py"),
    "capsule.update": lambda ask, n: _capsule(ask, n) | {"goal": f"Goal {n}"},
    "context.set": lambda ask, n: {"key": f"new-{n}", "value": prose(10)},
    "event.push": {"type": "deploy"},
    "hypothesis.create": {"title": prose(6)},
    "hypothesis.update": lambda ask, n: {"id": 1, "status": ("active", "proposed")[n % 2]},
    "initiative.create": {"title": prose(4), "goal": prose(20)},
    "initiative.update": lambda ask, n: _initiative(ask, n) | {"goal": f"Goal {n}"},
    "message.dismiss": lambda ask, n: {"numbers": [_inbox(ask, n)["number"]]},
    "message.reply": _with(_inbox, text=prose(8)),
    "message.retry": _mail(state="dead"),
    "skill.rollback": _guide,
    "skill.update": {"agent": AGENT, "content": prose(100)},
    "supervisor.pause": {},
    "supervisor.resume": lambda ask, n: ask("supervisor.pause") and {},
    "task.claim": {"agent": AGENT},
    "task.create": lambda ask, n: {"title": prose(6), "scope": {"paths": [f"lib/{n}.py"]}},
    "task.edit": _with(_new_task, changes={"assignee": ""}),
    "task.release": _new_task,
    "task.update": _with(_new_task, status="done"),
}
SUMS = {
    "skill.metrics": {},
    "usage.daily": {},
    "usage.landed": {},
    "usage.summary": {},
    "usage.summary by model": {"by": "model"},
    "usage.summary of one agent": {"agent": AGENT},
}
"""These cost the same for one team, however long its history."""
WHOLES = {
    "health.check": {},
    "host.list": {},
    "peer.list": {},
    "cap.status": {},
    **SUMS,
}
"""Each has a line for every agent, so it cannot cost the same."""
SEARCHES = {
    "search for a common word": SOME | {"query": "invoice"},
    "search for two Japanese words": SOME | {"query": "修正 確認"},
    "search for a rare phrase": {"query": '"#777"', "limit": 1},
    "search for what is nowhere": {"query": "zebra"},
    "search in one agent's records": SOME | {"query": "invoice", "agent": AGENT},
}
