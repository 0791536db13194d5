"""What a team agent is told."""

from collections.abc import Collection

from msgspec import json

from bantou_tx.board.returns import Return
from bantou_tx.board.tasks import Task
from bantou_tx.config import schema
from bantou_tx.mail.mailbox import STEER, SYSTEM, Message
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
tasks and the rest of the board. Never wait or poll for an answer: end your turn, and the answer \
will start the next. Do not answer a message that only acknowledges.

Each task of yours gets turns of its own, so work only on what the turn is about. If you cannot go \
on with a task, run `bantou task update ID --status blocked --result "why"`, which tells whoever \
made it. {finishing}"""
FINISH = 'When a task is finished, run `bantou task done ID "what came of it"`.'
HOW_TO_LAND = """\
When a task that changes no file of the repository is finished, run `bantou task done ID "what \
came of it"`. Deliverables that do not belong in the repository go in {output}.

Each turn starts in a git worktree that is ready for it: stay in it, and on its branch. To hand \
in a change, commit all of it, run `bantou submit`, and end your turn. It is then reviewed{check} \
and merged into {landing}, and its task is done by itself. If it is sent back, you get the \
reason: mend it, commit, and submit again. Never push."""
IN_A_SANDBOX = """\
Your commands run in a sandbox. You can write to your working directory, your home and /tmp, and \
reach the internet through the proxy in $HTTPS_PROXY. The user's other files, the machine's ports \
and its LAN are closed. Do not look for a way around that: if your work needs one of them, tell \
`human`, who can open it with sandbox.read, sandbox.write, sandbox.ports or sandbox.hosts."""
IN_REVIEW = "You are in a worktree of your own that has the commit under review checked out."
BEHIND = (
    "[bantou] The team's code has moved on, and could not be merged into your worktree for you."
    " Commit what you have, run `git merge {}`, and resolve any conflict."
)
LED_ON = (
    "Task {} has a worktree and a session of its own. Do not work on it here: end your turn, and"
    " one about that task follows at once."
)


def system(
    name: str, definition: schema.AgentConfig, config: schema.Config, own: Prepared, lands: bool
) -> str:
    finishing = FINISH
    if lands:
        check = f", checked with `{config.landing.check}`" if config.landing.check else ""
        where = {"landing": config.landing.branch, "output": own.directory / "output"}
        finishing = HOW_TO_LAND.format(check=check, **where)
    parts = [definition.system_prompt, HOW_TO_WORK.format(name=name, finishing=finishing)]
    parts.append(IN_A_SANDBOX if own.surroundings.sandbox else "")
    parts.append(f"The team: {', '.join(member.name for member in config.agents[:100])}.")
    if config.goal:
        parts.append(f"The team's goal: {config.goal}")
    if config.goal and config.goal_language:
        parts.append("Write in the language of the goal.")
    return "\n\n".join(filter(None, [*parts, own.role_guide]))


def turn(
    messages: list[Message],
    repeat_note: str,
    context: str,
    subject: str = "",
    awaiting: Collection[str] = (),
) -> str:
    parts = ["\n".join(_message(each, subject) for each in messages) or NO_MAIL, repeat_note]
    if any(message.priority == STEER for message in messages):
        parts.append(STEERED)
    if any("@" in message.sender for message in messages):
        parts.append(FROM_A_PEER)
    if awaiting:
        parts.append(ANSWERED.format(whom=one_line(", ".join(awaiting))))
    return "\n\n".join(filter(None, [*parts, context]))


def about_task(
    task: Task, branch: str | None, is_told: bool, earlier: list[Return], predecessor: str | None
) -> str:
    """`is_told` says that the session has the task's description already."""
    lines = [f"This turn is about task {task.short_id} ({task.status}): {one_line(task.title)}"]
    if task.description and not is_told:
        lines.append(_indented(f"Its description: {task.description}"))
    lines += (_indented(f"It was sent back before: {each.why}") for each in earlier[-2:])
    if predecessor:
        lines.append(f"You take it over from {predecessor}, who did the work that you see above.")
    if branch:
        lines.append(f"You are in its worktree, on the branch {branch}.")
    return "\n".join(lines)


def about_no_task(branch: str | None, tasks: list[Task], has_more: bool) -> str:
    lines = [f"You are in your own worktree, on the branch {branch}."] if branch else []
    if tasks:
        lines += ["Your tasks, and those that nobody has:", *map(_task, tasks)]
    return "\n".join([*lines, "- and more"] if has_more else lines)


def _indented(text: str) -> str:
    # Only we start a line at the margin, so a text cannot pass for another sender's message.
    return "\n  ".join(text.splitlines())


def _message(message: Message, subject: str) -> str:
    priority = "steer" if message.priority == STEER else "normal"
    text = json.decode(message.body) if message.body.startswith('"') else message.body
    sender = one_line(message.sender)
    if message.about not in (None, subject) and message.sender != SYSTEM and not subject:
        sender += f", about task {(message.about or '')[:8]}"
    return f"[{priority}/{one_line(message.kind)}] {sender}: {_indented(text)}"


def _task(task: Task) -> str:
    assignee = f" ({one_line(task.assignee)})" if task.assignee else ""
    return f"- {task.short_id} {task.status}: {one_line(task.title[:200])}{assignee}"
