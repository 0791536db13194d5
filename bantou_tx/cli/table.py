"""Every command: its words, and the function in `commands/` that carries it out."""

import sys

from bantou_tx.cli.declare import Command

SECTIONS = {
    "Missions": {
        "run": "missions.run",
        "takeover": "missions.takeover",
    },
    "Caps": {
        "kick": "kick.kick",
        "status": "status.status",
        "stop": "agents.stop",
        "reset": "agents.reset",
        "logs": "logs.logs",
        "peers": "status.peers",
        "hosts": "status.hosts",
        "hosts forget": "status.forget",
    },
    "Agents and mail": {
        "agents": "agents.agents",
        "agents spawn": "agents.spawn",
        "agents destroy": "agents.destroy",
        "ask": "ask.ask",
        "attach": "attach.attach",
        "send": "mail.send",
        "recv": "mail.receive",
        "escalate": "mail.escalate",
        "why": "agents.why",
        "turns": "turns.turns",
        "turn": "turns.turn",
        "pause": "agents.pause",
        "resume": "agents.resume",
    },
    "The board": {
        "task create": "tasks.create",
        "task list": "tasks.listing",
        "task tree": "task_tree.tree",
        "task get": "tasks.get",
        "task update": "tasks.update",
        "task claim": "tasks.claim",
        "task release": "tasks.release",
        "task done": "tasks.done",
        "take": "tasks.take",
        "jobs": "jobs.listing",
        "jobs run": "jobs.run",
        "submit": "capsules.hand_in",
        "context get": "context.get",
        "context set": "context.put",
        "context list": "context.listing",
        "initiative create": "initiatives.create",
        "initiative list": "initiatives.listing",
        "initiative get": "initiatives.get",
        "initiative update": "initiatives.update",
        "capsule create": "capsules.create",
        "capsule list": "capsules.listing",
        "capsule mine": "capsules.mine",
        "capsule get": "capsules.get",
        "capsule update": "capsules.update",
        "capsule submit": "capsules.submit",
        "capsule approve": "capsules.approve",
        "capsule reject": "capsules.reject",
        "artifact put": "artifacts.put",
        "artifact list": "artifacts.listing",
        "artifact get": "artifacts.get",
        "artifact verify": "artifacts.verify",
        "hypothesis create": "hypotheses.create",
        "hypothesis list": "hypotheses.listing",
        "hypothesis update": "hypotheses.update",
        "search": "search.search",
        "brain": "brain.brain",
    },
    "What needs you": {
        "report": "report.report",
        "open": "dashboard.open_dashboard",
        "watch": "watch.watch",
        "inbox": "inbox.inbox",
        "inbox clear": "inbox.clear",
        "reply": "inbox.reply",
        "retry": "inbox.retry",
        "approvals": "approvals.approvals",
        "approvals rules": "approvals.rules",
        "approvals forget": "approvals.forget",
        "approve": "approvals.approve",
        "deny": "approvals.deny",
        "usage": "spending.usage",
        "budget": "spending.budget",
    },
    "Setting up": {
        "init": "init.init",
        "config check": "config_check.check",
        "reload": "reload.reload",
        "doctor": "doctor.doctor",
        "service": "service.service",
        "clean": "clean.clean",
        "import": "store.import_database",
        "backup": "store.backup",
        "store copy": "store.copy",
        "skill:check": "skill_check.check",
        "completion": "completion.completion",
    },
}

COMMANDS = {name: place for section in SECTIONS.values() for name, place in section.items()}
WITHOUT_A_DAEMON = {
    *("report", "inbox", "inbox clear", "reply", "retry", "usage", "logs", "turns", "turn"),
    *("task list", "task tree", "task get", "capsule list", "capsule get"),
    *("artifact list", "artifact get", "initiative list", "initiative get"),
    *("context get", "context list", "hypothesis list", "approvals"),
}
"""These use the store itself while no daemon runs."""


def load(name: str) -> Command:
    module, _, function = f"bantou_tx.cli.commands.{COMMANDS[name]}".rpartition(".")
    __import__(module)
    command: Command = getattr(sys.modules[module], function)
    return command


def beneath(word: str) -> list[str]:
    """The commands of two words that start with this one."""
    return [name for name in COMMANDS if name.startswith(f"{word} ")]
