"""Which of an agent's requests for permission are allowed without asking the operator."""

import re
import shlex
from pathlib import Path

from bantou_tx.runtimes.acp.calls import Call
from bantou_tx.runtimes.acp.settings import AcpSettings
from bantou_tx.runtimes.launch import Launch

HARMLESS = ("echo", "ls", "pwd", "true")
ON_FILES = ("read", "search", "edit", "delete", "move")
LONGEST_COMMAND = 100_000
# No substitution, variable, redirection or pipe: the words are all that there is to judge.
_WORD = r"""(?:2>&1(?![^\s;&])|'[^']*+'|"[^"$`\\]*+"|[\w@%+=:,./~^*-])++"""
_SIMPLE_COMMAND = re.compile(rf"[ \t]*+((?:{_WORD}[ \t]*+)++)(?:&&|\|\||;|\n|\Z)\n*+")


def is_allowed(launch: Launch, call: Call) -> bool:
    if (AcpSettings.of(launch.settings).acp_permissions or _usual(launch)) == "allow":
        return True
    only_reads = call.kind in ("read", "search")
    if call.kind == "fetch" or not all(
        _is_its_own(launch, each, only_reads) for each in call.paths
    ):
        return False
    if call.kind == "execute":
        return bool(call.command) and _are_team_commands(launch, call.command)
    if call.paths and call.kind in ON_FILES:
        return True
    return call.kind in ("", "other") and _names_a_server(launch, call.state["title"].text)


def _usual(launch: Launch) -> str:
    return "allow" if launch.sandbox else "ask"


def _is_its_own(launch: Launch, path: Path, only_reads: bool) -> bool:
    places = [launch.cwd]
    if team := launch.team:
        places += [*team.writable, *[team.skills] * only_reads]
    try:
        target = (launch.cwd / path).resolve()
    except (OSError, ValueError, RuntimeError):
        return False
    return any(target.is_relative_to(each.resolve()) for each in places)


def _are_team_commands(launch: Launch, script: str) -> bool:
    """Each part of a compound command is judged by itself."""
    prefixes = [
        shlex.split(each) for each in (*HARMLESS, *(launch.team.commands if launch.team else ()))
    ]
    at, script = 0, script.strip()
    while at < len(script) <= LONGEST_COMMAND and (part := _SIMPLE_COMMAND.match(script, at)):
        words = shlex.split(part[1])
        is_inside = len(words) == 2 and words[0] == "cd" and words[1].startswith("/")
        is_inside = is_inside and _is_its_own(launch, Path(words[1]), only_reads=False)
        if not (is_inside or any(words[: len(each)] == each for each in prefixes)):
            return False
        at = part.end()
    return 0 < at == len(script)


def _names_a_server(launch: Launch, title: str) -> bool:
    """The protocol does not say which calls are MCP's. Agents put the server's name first."""
    names = "|".join(map(re.escape, ("bantou", *launch.team.mcp_servers))) if launch.team else None
    return bool(names and re.fullmatch(rf"(mcp[_:/.]+)?({names})([_/.]+|: ?)[\w -]+", title, re.I))
