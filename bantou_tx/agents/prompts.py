"""What a team agent is told."""

from collections.abc import Collection

from msgspec import json

from bantou_tx.board.tasks import Task
from bantou_tx.config import schema
from bantou_tx.mail.mailbox import STEER, Message
from bantou_tx.text.escaping import one_line
from bantou_tx.workspace.agent_directories import Prepared

STEERED = "A steer outranks the other messages and what you were doing: follow it first."
NO_MAIL = (
    "No message is waiting. Carry on with your role and your tasks. If nothing needs doing, stop."
)

FROM_A_PEER = (
    "A sender written name@host is outside your team; a message sent to that address reaches it."
)
ANSWERED = "This once, your closing text goes to {whom}, unless you send them a message."

HOW_TO_WORK = """\
You are {name}, one of a team of agents that works while nobody watches. The text that ends your \
turn reaches nobody: to tell another agent something, send it a message, and for the operator send \
one to `human`. Use the tools of the `bantou` MCP server, or the `bantou` command, for messages, \
tasks and the rest of the board. Set a task to in_progress when you begin it and to done when it \
is finished. Never wait or poll for an answer: end your turn, and the answer will start the next. \
Do not answer a message that only acknowledges."""

HOW_TO_LAND = """\
You work in a git worktree on the branch {branch}. A commit counts only once it has landed on \
{landing}: describe it with `bantou capsule create --task`, then run `bantou capsule submit`, and \
end your turn. It is reviewed, merged and checked{check}, and its task is then done by itself. \
Deliverables that do not belong in the repository go in {output}."""
BEHIND = (
    "[bantou] New work has landed, and could not be merged into your worktree for you. Commit what"
    " you have, run `git merge {}`, and resolve any conflict."
)


def system(
    name: str, definition: schema.AgentConfig, config: schema.Config, place: Prepared
) -> str:
    parts = [definition.system_prompt, HOW_TO_WORK.format(name=name)]
    parts.append(f"The team: {', '.join(member.name for member in config.agents[:100])}.")
    if config.goal:
        parts.append(f"The team's goal: {config.goal}")
    if config.goal and config.goal_language:
        parts.append("Write in the language of the goal.")
    if place.branch:
        check = f" with `{config.landing.check}`" if config.landing.check else ""
        where = {"landing": config.landing.branch, "output": place.writable[0] / "output"}
        parts.append(HOW_TO_LAND.format(branch=place.branch, check=check, **where))
    return "\n\n".join(filter(None, [*parts, place.role_guide]))


def turn(
    messages: list[Message],
    repeat_note: str,
    tasks: list[Task],
    has_more: bool,
    awaiting: Collection[str] = (),
) -> str:
    parts = ["\n".join(map(_message, messages)) or NO_MAIL, repeat_note]
    if any(message.priority == STEER for message in messages):
        parts.append(STEERED)
    if any("@" in message.sender for message in messages):
        parts.append(FROM_A_PEER)
    if awaiting:
        parts.append(ANSWERED.format(whom=one_line(", ".join(awaiting))))
    if tasks:
        lines = ["Your tasks, and those that nobody has:", *map(_task, tasks)]
        parts.append("\n".join([*lines, "- and more"] if has_more else lines))
    return "\n\n".join(filter(None, parts))


def _message(message: Message) -> str:
    priority = "steer" if message.priority == STEER else "normal"
    text = json.decode(message.body) if message.body.startswith('"') else message.body
    # Only we start a line at the margin, so a message cannot pass for another sender's.
    indented = "\n  ".join(text.splitlines())
    return f"[{priority}/{one_line(message.kind)}] {one_line(message.sender)}: {indented}"


def _task(task: Task) -> str:
    assignee = f" ({one_line(task.assignee)})" if task.assignee else ""
    return f"- {task.short_id} {task.status}: {one_line(task.title[:200])}{assignee}"
