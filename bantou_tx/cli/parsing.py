"""From the words of a command line to a command and its arguments."""

from __future__ import annotations

import argparse
import os

from bantou_tx.cli import table
from bantou_tx.cli.declare import COMMON, Argument, Failed, TextArgument, as_unicode
from bantou_tx.cli.output import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import NoReturn

HELP = ("-h", "--help")


class Unknown(Failed):
    """A word that is no command, option or argument. The exit code is 2."""


class Parser(argparse.ArgumentParser):
    """For one command. Options may stand anywhere, and values and text may start with a dash."""

    def __init__(self, name: str, program: str = "bantou") -> None:
        self.command = table.load(name)
        super().__init__(
            prog=f"{program} {name}",
            description=self.command.description,
            allow_abbrev=False,
            conflict_handler="resolve",
            formatter_class=_formatter,
        )
        self.register("type", None, as_unicode)
        self.options: dict[str, Argument] = {}
        self._text: TextArgument | None = None
        self._before_text = 0
        for argument in (*COMMON, *self.command.arguments):
            self.add_argument(*argument.names, help=argument.help, **argument.settings)
            if argument.is_option:
                self.options |= dict.fromkeys(argument.names, argument)
            elif isinstance(argument, TextArgument):
                self._text = argument
            else:
                self._before_text += 1

    def error(self, message: str) -> NoReturn:
        raise Failed(f"{message}; see `{self.prog} --help`")

    def print_help(self, file: object = None) -> None:
        say(self.format_help().rstrip())

    def read(self, words: list[str]) -> argparse.Namespace:
        options, values = self.sort(words)
        args = self.check(options, values)
        if self._text:
            # Some versions of argparse drop a `--` from the text.
            text = [as_unicode(word) for word in values[self._before_text :]]
            setattr(args, self._text.names[0], self._text.read(text))
        return args

    def check(self, options: list[str], values: list[str]) -> argparse.Namespace:
        args, extra = self.parse_known_args([*options, "--", *values] if values else options)
        if extra := [word for word in extra if word != "--"]:
            raise Unknown(f"unexpected argument: {extra[0]}")
        return args

    def sort(self, words: list[str]) -> tuple[list[str], list[str]]:
        """The options, each as one word, and the positional values."""
        options: list[str] = []
        values: list[str] = []
        rest = words[::-1]
        while rest:
            word = rest.pop()
            has_begun = self._text is not None and len(values) > self._before_text
            if word == "--" and not has_begun:
                return options, values + rest[::-1]
            if option := self.options.get(word.partition("=")[0]):
                is_next = rest and "=" not in word and option.takes(rest[-1])
                value = rest.pop() if is_next else None
                options.append(word if value is None or value == "--" else f"{word}={value}")
            elif word == "--help" or (word == "-h" and not has_begun):
                options.insert(0, "--help")
            else:
                self._refuse_if_option(word, has_begun)
                values.append(word)
        return options, values

    def _refuse_if_option(self, word: str, has_begun: bool) -> None:
        name = word.partition("=")[0]
        if not (name.startswith("-") and name.lstrip("-")[:1].isalpha()) or " " in name:
            return
        import difflib

        meant = difflib.get_close_matches(name, self.options, n=1, cutoff=0.8)
        # Within a text, `git push --force` is text, but `--ster` is a slip.
        if meant or not has_begun:
            hint = f"; did you mean {meant[0]}?" if meant else ""
            as_text = " (put `--` before text that starts with a dash)" if self._text else ""
            raise Unknown(f"unknown option: {name}{hint}{as_text}")


def split(words: list[str]) -> tuple[str, list[str]]:
    """The command's name and all other words. The name may be a bare `task`, or empty."""
    common = {name: argument for argument in COMMON for name in argument.names}
    at = 0
    while at < len(words) and (option := common.get(words[at].partition("=")[0])):
        at += 2 if option.takes_value and "=" not in words[at] else 1
    before, rest = words[:at], words[at:]
    if not rest or rest[0].startswith("-"):
        return "", words
    if (name := " ".join(rest[:2])) in table.COMMANDS:
        return name, before + rest[2:]
    if rest[0] not in table.COMMANDS:
        if not (beneath := table.beneath(rest[0])):
            raise _unknown(rest[0], {name.split()[0] for name in table.COMMANDS})
        if rest[1:] and not rest[1].startswith("-"):
            raise _unknown(name, beneath)
    return rest[0], before + rest[1:]


def _unknown(name: str, known: Iterable[str]) -> Unknown:
    from bantou_tx.errors import did_you_mean

    return Unknown(f"unknown command: {name}{did_you_mean(name, known)}")


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Left to find the width itself, argparse imports shutil for every command.
    width = os.get_terminal_size().columns if os.isatty(1) else 0
    return argparse.HelpFormatter(prog, width=min(width or 100, 100) - 2)
