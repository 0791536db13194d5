"""Checks the command lines in skills with the real parser."""

import re
import shlex
from argparse import Namespace
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import bantou_tx
from bantou_tx.cli import parsing, table
from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import note, show
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

BUNDLED = Path(bantou_tx.__file__).parent / "workspace" / "skills"
ANYTHING = "\ue000"
"""Takes the place of a `<placeholder>` or a `$VARIABLE`."""

_CALL = re.compile(r"(?:^\s*(?:\$ )?|[;&|(]\s*|\b\w+=\S*\s+)(?:bantou|wanman)(?=[ \t])")
_PLACEHOLDER = re.compile(r"<[A-Za-z][^<>]*>|\$\{?\w+\}?|\$\([^()]*\)|\.\.\.|…")


@command(Argument("directory", nargs="?", type=str, help="Default: the bundled skills."))
def check(client: Client, args: Namespace) -> int:
    """Test the command lines in each `SKILL.md` against this program.

    It reads code blocks and `code spans`. In a span, arguments may be left out.
    """
    root = Path(args.directory or BUNDLED)
    if not (skills := sorted(root.rglob("SKILL.md"))):
        raise Failed(f"there is no SKILL.md in {root}")
    problems, count = [], 0
    for path in skills:
        calls = list(calls_in(path.read_text(encoding="utf-8", errors="replace")))
        count += len(calls)
        if not calls:
            note(f"warning: {path} uses no command")
        for line, call, is_whole in calls:
            if problem := problem_with(call, is_whole):
                problems.append({"path": str(path), "line": line, "problem": problem})
    lines = [one_line("{path}:{line}: {problem}".format_map(each)) for each in problems]
    lines.append(f"{count} command lines in {len(skills)} skills: {len(problems)} wrong.")
    show(args, {"skills": len(skills), "commands": count, "problems": problems}, "\n".join(lines))
    return 1 if problems else 0


def calls_in(text: str) -> Iterator[tuple[int, str, bool]]:
    """The line's number, what follows the program's name, and whether it is in a code block."""
    lines, in_block = text.splitlines(), False
    for index, line in enumerate(lines):
        if line.lstrip().startswith(("```", "~~~")):
            in_block = not in_block
        elif in_block:
            for found in _CALL.finditer(line):
                rest = "\n".join([line[found.end() :], *lines[index + 1 :]])
                yield index + 1, rest, True
        else:
            for span in re.findall(r"`([^`]+)`", line):
                yield from ((index + 1, span[m.end() :], False) for m in _CALL.finditer(span))


def _words(call: str) -> list[str]:
    """As far as the shell would take the command: quotes and backslashes may span lines."""
    text = _PLACEHOLDER.sub(ANYTHING, call.replace("\\\n", " "))
    lexer = shlex.shlex(
        re.sub(r"(?<=\s)\d(?=>)", "", text), posix=True, punctuation_chars=";&|<>)\n"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words = takewhile(lambda word: not re.fullmatch(r"[;&|<>)\n]+|#", word), lexer)
    # A usage line puts what is optional in brackets.
    return [re.sub(r"^\[(?=\S*$)|(?<=\S)\]$", "", word) for word in words]


def problem_with(call: str, is_whole: bool) -> str | None:
    try:
        words = _words(call)
        if words[:1] in ([], [ANYTHING], ["help"], ["--version"]):
            return None
        name, words = parsing.split(words)
        if name in table.COMMANDS:
            _parse(parsing.Parser(name), words)
        elif not name and not re.match(r"--config|--help|-h", words[0]):
            return f"unknown argument: {words[0]}"
    except (Failed, ValueError) as error:
        is_excused = "are required" in str(error) and not is_whole
        return None if is_excused else str(error).replace(ANYTHING, "…")
    return None


def _parse(parser: parsing.Parser, words: list[str]) -> None:
    def filled(word: str, argument: Argument | None) -> str:
        choices = argument.settings.get("choices") if argument else None
        return word.replace(ANYTHING, choices[0] if choices else "1")

    options, values = parser.sort(words)
    if flags := [value for value in values if re.fullmatch(r"--[a-z][\w-]*", value)]:
        # It would pass as text, which is hardly what a skill means.
        raise Failed(f"unknown option: {flags[0]}")
    if "--help" not in options:
        parser.check(
            [filled(option, parser.options[option.partition("=")[0]]) for option in options],
            [filled(value, None) for value in values],
        )
