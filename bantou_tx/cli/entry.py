"""Runs a command line, and turns whatever goes wrong into one line and an exit code."""

import errno
import io
import os
import sys

from bantou_tx import __version__
from bantou_tx.cli import parsing, table
from bantou_tx.cli.declare import Failed
from bantou_tx.cli.output import note, say
from bantou_tx.cli.stored import StoreClient
from bantou_tx.client import Client, ClientError, NoDaemon

USAGE = "usage: {program} [--config <path>] [<command> ...]"
INTERRUPTED, PIPE_CLOSED = 130, 141


def main(words: list[str] | None = None) -> int:
    program = "wanman" if os.path.basename(sys.argv[0]) == "wanman" else "bantou"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return _run(program, sys.argv[1:] if words is None else words) or 0
    except parsing.Unknown as error:
        note(f"{program}: {error}")
        note(f"{USAGE.format(program=program)}; `{program} --help` lists the commands")
        return 2
    except BrokenPipeError:
        # Otherwise Python complains when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (Failed, ClientError, OSError) as error:
        note(f"{program}: {error}")
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(program: str, words: list[str]) -> int | None:
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    name, words = parsing.split(words)
    if name not in table.COMMANDS:
        return _without_command(program, name, words)
    parser = parsing.Parser(name, program)
    args = parser.read(words)
    needs_a_daemon = any(getattr(args, flag, False) for flag in ("follow", "brain"))
    is_stored = name in table.WITHOUT_A_DAEMON and not needs_a_daemon
    with (StoreClient if is_stored else Client)(args.url, config=args.config, ca=args.ca) as client:
        try:
            return parser.command.run(client, args)
        except NoDaemon as error:
            if os.strerror(errno.EPERM) in str(error):
                advice = "a sandbox may be in the way: run this as a command of its own"
                raise Failed(f"{error}; {advice}") from None
            raise Failed(f"{error}; {_how_to_start(client, args.config)}") from None


def _how_to_start(client: Client, config: str | None) -> str:
    if config:
        return f"start one with `bantou --config {config}`"
    if client.last_mission():
        return (
            "the last mission here goes on when you repeat your `bantou run` or `bantou takeover`"
        )
    return "start one with `bantou`"


def _without_command(program: str, group: str, words: list[str]) -> int | None:
    # wanman prints its help, and an agent never means to start a second daemon.
    only_helps = program == "wanman" or "/as/" in os.environ.get("WANMAN_URL", "")
    if any(word in parsing.HELP for word in words) or (only_helps and not (group or words)):
        say(_help(program, group))
    elif group:
        choices = ", ".join(name.split()[1] for name in table.beneath(group))
        raise Failed(f"`{program} {group}` needs one of: {choices}")
    elif "--version" in words:
        say(f"bantou-tx {__version__}")
    else:
        _run_daemon(_config_in(words))
    return None


def _config_in(words: list[str]) -> str | None:
    if words and words[0].startswith("--config="):
        words = [*words[0].split("=", 1), *words[1:]]
    match words:
        case []:
            return None
        case ["--config", path] if path:
            return path
        case ["--config"] | ["--config", ""]:
            raise parsing.Unknown("--config needs a path")
    raise parsing.Unknown(f"unknown argument: {words[2 if words[0] == '--config' else 0]}")


def _run_daemon(config: str | None) -> None:
    from bantou_tx.client.discovery import project_config
    from bantou_tx.daemon import program

    if config is None and (nearby := project_config()):
        config = str(nearby)
        note(f"Running the team in {config}")
    program.run(config)


def _help(program: str, group: str) -> str:
    def listed(names: list[str]) -> list[str]:
        return [f"  {name:19} {table.load(name).summary}" for name in names]

    lines = [USAGE.format(program=program), ""]
    if group:
        lines += listed(table.beneath(group))
    else:
        lines.append("With no command, runs the daemon: on ./agents.json, or the default config.")
        for heading, section in table.SECTIONS.items():
            lines += ["", f"{heading}:", *listed(list(section))]
    ending = (
        "Every command takes --json, --url, --ca, --config and --help. There is also --version."
    )
    return "\n".join([*lines, "", ending])
