"""Shows an agent's request to the operator, and takes the answer at the terminal."""

from __future__ import annotations

import os
import select
import sys
import termios
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bantou_tx.cli.output import as_json, note
from bantou_tx.client import Client, Refused
from bantou_tx.text.escaping import one_line

if TYPE_CHECKING:
    from bantou_tx.client.shapes import Approval

QUESTION = "AskUserQuestion"
CHOICES = {"y": "yes", "yes": "yes", "n": "no", "no": "no", "a": "always", "always": "always"}


class _NoLongerPending(Exception):
    """The request waits no longer."""


def can_ask() -> bool:
    if not (os.isatty(0) and os.isatty(2)):
        return False
    try:
        # A job in the background would be stopped as soon as it read.
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True


def request_lines(approval: Approval) -> list[str]:
    """All that is asked for, with nothing cut short."""
    if approval["tool"] == QUESTION:
        return [
            line
            for asked in _objects(approval["input"], "questions")
            for line in _question_lines(asked)
        ]
    lines = []
    for name, value in approval["input"].items():
        first, *rest = (value if isinstance(value, str) else as_json(value)).split("\n")
        lines += [f"  {name}: {first}", *(f"  {'|':>{len(name) + 1}} {line}" for line in rest)]
    return [one_line(line) for line in lines]


def ask(client: Client, approval: Approval, is_pending: Callable[[], bool]) -> None:
    """Returns once the request is answered, here or elsewhere. Raises EOFError at Ctrl-D."""
    is_question = approval["tool"] == QUESTION
    note(f"{approval['agent']} {'asks' if is_question else 'asks to use ' + approval['tool']}:")
    for line in request_lines(approval):
        note(line)
    try:
        (_answer if is_question else _decide)(client, approval, is_pending)
    except (_NoLongerPending, Refused) as error:
        if isinstance(error, Refused) and error.reason != "conflict":
            raise
        note("The request was answered elsewhere, or has lapsed.")


def _decide(client: Client, approval: Approval, is_pending: Callable[[], bool]) -> None:
    note(one_line(f"Always would cover {approval['covers']}."))
    choice = None
    while choice is None:
        choice = CHOICES.get(_read("Allow it? [y]es, [n]o, [a]lways: ", is_pending).lower())
    client.approval_answer(
        approval["id"], "deny" if choice == "no" else "allow", always=choice == "always"
    )


def _answer(client: Client, approval: Approval, is_pending: Callable[[], bool]) -> None:
    questions, answers = _objects(approval["input"], "questions") or [{}], []
    for number, question in enumerate(questions, 1):
        which = f" to question {number}" * (len(questions) > 1)
        if not (answer := _read(f"Your answer{which} (none declines): ", is_pending)):
            client.approval_answer(approval["id"], "deny")
            return
        options = enumerate(_objects(question, "options"), 1)
        answers.append({str(n): str(each.get("label")) for n, each in options}.get(answer, answer))
    client.approval_answer(approval["id"], "allow", answers=answers)


def _read(prompt: str, is_pending: Callable[[], bool]) -> str:
    # What was typed before the request was shown is no answer to it.
    termios.tcflush(0, termios.TCIFLUSH)
    print(prompt, end="", file=sys.stderr, flush=True)
    while not select.select([0], [], [], 1)[0]:
        if not is_pending():
            note("")
            raise _NoLongerPending
    if not (typed := os.read(0, 65536)):
        note("")
        raise EOFError
    return typed.decode(errors="replace").strip()


def _question_lines(question: dict[str, Any]) -> list[str]:
    lines = [f"  {question.get('question')}"]
    for number, option in enumerate(_objects(question, "options"), 1):
        lines.append(f"    {number}. {option.get('label')}  {option.get('description', '')}")
    return [one_line(line.rstrip()) for line in lines]


def _objects(within: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """A model wrote this, so it may have any shape."""
    found = within.get(key)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []
