"""How a command is declared. Its parser, help, completion and reference all read this.

@command(Argument("agent", help="Whom to greet."), TextArgument("greeting", help="What to say."))
def greet(client: Client, args: Namespace) -> None:
    '''The first line is the summary.'''
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable
    from typing import Any

    from bantou_tx.client import Client

    Run = Callable[[Client, Namespace], int | None]


class Failed(Exception):
    """Ends the command with this one line and exit code 1."""


class Argument:
    """Takes what argparse's `add_argument` takes. An option has at most one value."""

    def __init__(self, *names: str, help: str, **settings: Any) -> None:
        if "dest" in settings and "choices" not in settings:
            settings.setdefault("metavar", names[0].lstrip("-").upper())
        self.names, self.help, self.settings = names, help, settings
        self.dest = settings.get("dest") or names[0].lstrip("-").replace("-", "_")
        self.is_option = names[0].startswith("-")
        self.takes_value = settings.get("action") not in ("store_true", "store_false")

    def takes(self, word: str) -> bool:
        """Whether this word, coming next, is the option's value."""
        return self.takes_value and not (self.settings.get("nargs") == "?" and word[:1] == "-")


class Switch(Argument):
    """An option that takes no value."""

    def __init__(self, *names: str, help: str) -> None:
        super().__init__(*names, help=help, action="store_true")


class TextArgument(Argument):
    """The remaining words, joined by spaces. A lone `-` stands for standard input."""

    def __init__(self, name: str, *, help: str, required: bool = True) -> None:
        self.is_required = required
        count: dict[str, Any] = {"nargs": "+"} if required else {"nargs": "*", "default": []}
        super().__init__(name, help=help, **count)

    def read(self, words: list[str]) -> str:
        text = " ".join(words)
        if text == "-":
            text = sys.stdin.buffer.read().decode(errors="replace").rstrip("\n")
        if self.is_required and not text.strip():
            raise Failed(f"the {self.names[0]} is empty")
        return text


class Command:
    """A command's function with its arguments, and the help from its docstring."""

    def __init__(self, run: Run, arguments: tuple[Argument, ...]) -> None:
        self.run, self.arguments = run, arguments
        paragraphs = [" ".join(each.split()) for each in (run.__doc__ or "").split("\n\n")]
        self.summary, self.description = paragraphs[0], " ".join(paragraphs)


def command(*arguments: Argument) -> Callable[[Run], Command]:
    """The function may return an exit code. Its client connects only if it is used."""
    return lambda run: Command(run, arguments)


def given(args: Namespace, arguments: tuple[Argument, ...]) -> dict[str, Any]:
    """These options' values, as keywords for the client's method."""
    return {each.dest: getattr(args, each.dest) for each in arguments}


def commas(text: str) -> list[str]:
    return [part.strip() for part in as_unicode(text).split(",") if part.strip()]


def as_unicode(word: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD, since JSON cannot carry them."""
    return word.encode(errors="surrogateescape").decode(errors="replace")


def me(otherwise: str = "cli") -> str:
    return as_unicode(os.environ.get("WANMAN_AGENT_NAME") or otherwise)


COMMON = (
    Switch("--json", help="Print the result as JSON."),
    Argument("--url", help="The daemon's URL. Default: `WANMAN_URL`."),
    Argument(
        "--ca", metavar="PATH", type=str, help="What signs its certificate. Default: `BANTOU_CA`."
    ),
    Argument("--config", metavar="PATH", type=str, help="The config of the daemon that is meant."),
)
