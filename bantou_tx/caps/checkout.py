"""Clones a cap's repository into its directory, and tells whether a kick names another."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from twisted.internet.threads import deferToThread

from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.text.masking import without_login
from bantou_tx.workspace.layout import CAP_FILES

_URL = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(?P<host>[^/:]+)[:/]+(?P<path>.*)", re.DOTALL)


async def mismatch(git: Repository, repo: str | None, branch: str | None) -> str | None:
    """Why the cap in `git.path` would not be working on that repository and branch, if so."""
    cap = git.path.name
    if not await deferToThread((git.path / ".git").exists):
        return f'the branch "{branch}" needs a repository to clone' if branch and not repo else None
    if repo:
        listed = await git.run(
            "config", "-z", "--get-regexp", r"^remote\..*\.url$", may_say_no=True
        )
        urls = [os.fsdecode(entry).partition("\n")[2] for entry in listed.split(b"\0") if entry]
        if not await deferToThread(_is_among, repo, urls):
            has = f"a clone of {urls[0]}" if urls else "a repository of its own"
            return without_login(
                f'the cap "{cap}" has {has}, not {repo}: give a new name, or no repository'
            )
    # The cap may since have moved to a branch of its own, and the same command still means it.
    if branch and not (await git.has(branch) or await git.current_branch() == branch):
        return (
            f'the cap "{cap}" was not cloned at "{branch}": give a new name, or no branch and'
            " ask for it in the prompt"
        )
    return None


def _is_among(repo: str, urls: list[str]) -> bool:
    return _identity(repo) in map(_identity, urls)


def _identity(repo: str) -> str:
    """Blocks. The same for the usual ways to write one repository's address."""
    repo = repo.removeprefix("file://")
    url = _URL.fullmatch(repo) if ":" in repo.partition("/")[0] else None
    place = f"{url['host'].lower()}/{url['path']}" if url else os.path.realpath(repo)
    return place.rstrip("/").removesuffix(".git").rstrip("/")


async def clone(git: Repository, repo: str, branch: str | None, directory: Path) -> None:
    """`directory`, which may exist if it is empty, appears whole or not at all."""
    try:
        drafts = await deferToThread(_fresh_drafts, directory)
        draft = drafts / directory.name
        try:
            options = [f"--branch={branch}"] if branch else []
            await git.at(Path()).run("clone", "--quiet", *options, "--", repo, str(draft))
            await deferToThread(_exclude_cap_files, draft)
            draft.rename(directory)
        finally:
            await deferToThread(shutil.rmtree, drafts, ignore_errors=True)
    except OSError as error:
        raise GitFailed("clone", "failed", str(error)) from None


def _fresh_drafts(directory: Path) -> Path:
    """Also removes those that a crash left behind, which nobody has worked in."""
    prefix = f".{directory.name[:200]}.cloning-"
    directory.parent.mkdir(parents=True, exist_ok=True)
    for sibling in directory.parent.iterdir():
        if sibling.name.startswith(prefix):
            shutil.rmtree(sibling, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=prefix, dir=directory.parent))


def _exclude_cap_files(checkout: Path) -> None:
    info = checkout / ".git" / "info"
    info.mkdir(exist_ok=True)
    with open(info / "exclude", "a") as file:
        file.write("\n".join(("", *CAP_FILES, "")))
