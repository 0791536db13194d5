"""Clones a cap's repository into its directory."""

import shutil
import tempfile
from pathlib import Path

from twisted.internet.threads import deferToThread

from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.workspace.layout import CAP_FILES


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
