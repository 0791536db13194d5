"""What a team agent is told."""

from collections.abc import Collection

from msgspec import json

from bantou_tx.board.returns import Return
from bantou_tx.board.tasks import ASSIGNED, READY, Task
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
You are one of a team of agents that works while nobody watches. The text that ends your turn \
reaches nobody: use `bantou send NAME "text"`, with `human` for the operator. That command \
(`bantou --help`) and the `bantou` MCP tools also have the board. Never wait or poll: end your \
turn, and an answer starts the next. Do not answer a mere acknowledgement.

Each task gets turns of its own, so work only on what the turn is about. You need not fetch or \
start it. If you are stuck, run `bantou task update ID --status blocked --result "why"`. Whoever \
made it is told of that, and of its end. {finishing}"""
WHO = "You are {name}. Your output directory is {output}."
FINISH = 'When a task is finished, run `bantou task done ID "what came of it"`.'
HOW_TO_LAND = """\
End one that changes no file of the repository with `bantou task done ID "what came of it"`; its \
deliverables go in your output directory.

Stay in the git worktree that your turn starts in, and on its branch. To hand in a change, commit \
all of it, run `bantou submit`, and end your turn. It is reviewed{check} and {landing}, which \
ends its task. If it is sent back, mend it and submit again. Never push."""
AS_A_PULL_REQUEST = (
    "opened as a pull request, whose text is made of your commit messages: say what changed and"
    " why in them. People merge it"
)
IN_A_SANDBOX = """\
Your commands run in a sandbox. You can write to your working directory, your home and /tmp, and \
reach the internet through $HTTPS_PROXY. The user's other files, the machine's ports and its LAN \
are closed. Look for no way around that: ask `human`, who can open them with sandbox.read, \
sandbox.write, sandbox.ports or sandbox.hosts."""
IN_REVIEW = "You are in a worktree of your own that has the commit under review checked out."
BEHIND = (
    "[bantou] The team's code has moved on, and could not be merged into your worktree for you."
    " Commit what you have, run `git merge {}`, and resolve any conflict."
)
BEHIND_ITS_PULL_REQUEST = (
    "[bantou] People have pushed to this task's pull request, and that could not be merged into"
    " your worktree for you. Commit what you have, run `git merge {}`, and keep their changes."
)
LED_ON = (
    "Task {} has a worktree and a session of its own. Do not work on it here: end your turn, and"
    " one about that task follows at once."
)


def role(name: str, definition: schema.AgentConfig, own: Prepared) -> str:
    who = WHO.format(name=name, output=own.directory / "output")
    return "\n\n".join(filter(None, (who, definition.system_prompt, own.role_guide)))


def system(config: schema.Config, own: Prepared, lands: bool) -> str:
    """The same for the whole team, which therefore shares its cache."""
    finishing = FINISH
    if lands:
        check = f", checked with `{config.landing.check}`" if config.landing.check else ""
        landing = AS_A_PULL_REQUEST if config.forge else f"merged into {config.landing.branch}"
        finishing = HOW_TO_LAND.format(check=check, landing=landing)
    parts = [HOW_TO_WORK.format(finishing=finishing)]
    parts.append(IN_A_SANDBOX if own.surroundings.sandbox else "")
    parts.append(f"The team: {', '.join(member.name for member in config.agents[:100])}.")
    if config.goal:
        parts.append(f"The team's goal: {config.goal}")
    if config.goal and config.goal_language:
        parts.append("Write in the language of the goal.")
    return "\n\n".join(filter(None, parts))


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
    lines = [f"You are on your own branch, {branch}."] if branch else []
    if tasks:
        lines += ["Your tasks, and those that nobody has:", *map(_task, tasks)]
    return "\n".join([*lines, "- and more"] if has_more else lines)


def _indented(text: str) -> str:
    # Only we start a line at the margin, so a text cannot pass for another sender's message.
    return "\n  ".join(text.splitlines())


def _message(message: Message, subject: str) -> str:
    priority = "steer" if message.priority == STEER else "normal"
    sender = one_line(message.sender)
    if message.about not in (None, subject) and message.sender != SYSTEM and not subject:
        sender += f", about task {(message.about or '')[:8]}"
    return f"[{priority}/{one_line(message.kind)}] {sender}: {_indented(_text_of(message))}"


def _text_of(message: Message) -> str:
    """A task's description follows the rest of its payload, since JSON's escapes blur it."""
    if (description := description_in(message)) is not None:
        rest = {key: value for key, value in message.payload.items() if key != "description"}
        return f"{json.encode(rest).decode()}\n{description}"
    return message.text


def description_in(message: Message) -> str | None:
    """That of the task which it hands out, as it read when the message was sent."""
    payload = message.payload if message.kind in (ASSIGNED, READY) else None
    found = payload.get("description") if isinstance(payload, dict) else None
    return found if isinstance(found, str) else None


def _task(task: Task) -> str:
    assignee = f" ({one_line(task.assignee)})" if task.assignee else ""
    return f"- {task.short_id} {task.status}: {one_line(task.title[:200])}{assignee}"
