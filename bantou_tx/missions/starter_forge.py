"""The `forge` section that `bantou init` offers, or writes when it is asked to."""

import json
from pathlib import Path
from typing import Literal

from bantou_tx.concurrency.blocking import block_on
from bantou_tx.config.places import Document, Environ
from bantou_tx.errors import Invalid
from bantou_tx.forge.api import location
from bantou_tx.forge.api.contract import Unavailable
from bantou_tx.git.repository import Repository
from bantou_tx.processes.runner import blocking_runner

LABEL = "bantou"
ASSIGNEE = "dev"
"""The starter team's lead writes no code."""


def offer(
    git_root: str | None, wish: str | Literal[True] | None, environ: Environ
) -> tuple[Document, list[str]]:
    """What to add to the config, and the lines to print. It blocks, and may raise Refusal.

    `wish` is a kind of forge, True for the one that the remote suggests, or None for no forge.
    """
    try:
        place = _location(git_root, environ)
    except (Invalid, Unavailable):
        if wish:
            raise
        return {}, []
    kind = wish if isinstance(wish, str) else place.likely_kind
    if not kind:
        if wish:
            raise Invalid(f"say which kind {place.host} is: github, gitea or forgejo")
        return {}, []
    forge = {"kind": kind, "label": LABEL, "assignee": ASSIGNEE} | (
        {} if kind == "github" else {"token": "${GITEA_TOKEN}"}
    )
    section = {"forge": forge}
    work = f'issues labelled "{LABEL}" at {place.url}/{place.repo}'
    if not wish:
        return {}, [f"To have them turn {work} into pull requests, add:", f"  {as_line(section)}"]
    token = (
        "It takes the token from GH_TOKEN or `gh auth token`."
        if kind == "github"
        else "Set GITEA_TOKEN to a token that may write to issues and repositories."
    )
    return section, [
        f"The daemon takes {work}, pushes branches there, and opens pull requests.",
        f"{token} `bantou doctor` checks it.",
    ]


def as_line(section: Document) -> str:
    return json.dumps(section)[1:-1]


def _location(git_root: str | None, environ: Environ) -> location.Location:
    if not git_root:
        raise Invalid("this is no git repository with a commit")
    with blocking_runner() as runner:
        git = Repository(runner, lambda: environ, Path(git_root))
        return block_on(location.of_remote(git, None))
