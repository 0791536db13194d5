"""Which of an agent's requests for permission are allowed without asking the operator."""

import re
import shlex
from pathlib import Path, PurePath

from bantou_tx.config.of_runtimes import command_of
from bantou_tx.runtimes.acp.calls import Call
from bantou_tx.runtimes.acp.settings import AcpSettings
from bantou_tx.runtimes.launch import USUAL_TOOLS, Launch

HARMLESS = ("echo", "ls", "pwd", "true")
ON_FILES = ("read", "search", "edit", "delete", "move")
GUARDED = (".git", ".githooks", ".husky", ".env")
LONGEST_COMMAND = 100_000
# No substitution, variable, redirection or pipe: the words are all that there is to judge.
_WORD = r"""(?:2>&1(?![^\s;&])|'[^']*+'|"[^"$`\\]*+"|[\w@%+=:,./~^*-])++"""
_SIMPLE_COMMAND = re.compile(rf"[ \t]*+((?:{_WORD}[ \t]*+)++)(?:&&|\|\||;|\n|\Z)\n*+")


def is_allowed(launch: Launch, call: Call) -> bool:
    if (AcpSettings.of(launch.settings).acp_permissions or _usual(launch)) == "allow":
        return True
    only_reads, paths = call.kind in ("read", "search"), call.paths
    places = (*paths, *call.directories)
    if call.kind == "fetch" or not all(_is_its_own(launch, each, only_reads) for each in places):
        return False
    if call.kind == "execute":
        return bool(call.command) and _are_team_commands(launch, call.command)
    if call.kind in ON_FILES:
        # A move that names one path does not say where it goes.
        return len(paths) > (call.kind == "move")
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
    inside = (
        target.relative_to(top) for top in map(Path.resolve, places) if target.is_relative_to(top)
    )
    return any(only_reads or not _runs_code(launch, each) for each in inside)


def _runs_code(launch: Launch, path: Path) -> bool:
    """Whoever writes git's files, or the CLI's own settings, can have any command run unasked."""
    names = launch.runtime, PurePath(command_of(launch.settings, launch.runtime)[0]).name
    own = (form.format(name) for name in names for form in (".{}", "{}.json", "{}.jsonc"))
    return not {*GUARDED, *own}.isdisjoint(map(str.lower, path.parts))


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
    if not (team := launch.team):
        return False
    ours = "|".join(map(re.escape, (*USUAL_TOOLS, *team.loaded_tools))).replace(r"\*", r"\w+")
    servers = {"bantou": ours} | dict.fromkeys(team.mcp_servers, r"[\w -]+")
    return any(
        re.fullmatch(rf"(mcp[_:/.]+)?{re.escape(name)}([_/.]+|: ?)({tools})", title, re.I)
        for name, tools in servers.items()
    )
