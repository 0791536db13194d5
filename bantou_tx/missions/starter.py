"""The built-in team as the config that `bantou init` writes. It names no path in this package."""

from pathlib import Path

from bantou_tx.config import places
from bantou_tx.config.places import Document, Environ
from bantou_tx.missions import teams
from bantou_tx.missions.check_detection import DetectedCheck
from bantou_tx.missions.survey import survey
from bantou_tx.missions.tree import NoCommit

DAILY_USD = 20
LEAD = "ceo"
"""The name by which wanman's users and programs know whoever leads."""


def document(project: Path, runtime: str, environ: Environ) -> Document:
    """It blocks."""
    team = places.read_document(teams.BUILT_IN, environ)
    try:
        # A folder of a monorepo is a project if it has tests of its own.
        found = survey(project, environ, only_folder=True)
        if not found.testing:
            found = survey(project, environ)
    except NoCommit:
        found = None
    check = (found and found.testing) or DetectedCheck("")
    env = check.env
    commands = teams.commands_in(check.command)
    agents = [
        _filled(**agent, runtime=runtime, starterGuide=agent["name"], commands=commands)
        for agent in team["agents"]
        if "when" not in agent
    ]
    agents[0]["name"] = LEAD
    return _filled(
        gitRoot=found and str(found.root),
        worktree=_filled(virtualenv=found and str(found.virtualenv or ""), setup=check.setup),
        landing=_filled(**team["landing"], check=check.command, env=env),
        session=_filled(env=env),
        budget={"perDay": {"usd": DAILY_USD}},
        agents=agents,
    )


def _filled(**keys: object) -> Document:
    return {key: value for key, value in keys.items() if value}
