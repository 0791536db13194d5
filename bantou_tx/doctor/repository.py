"""Whether git runs, and can give each agent a worktree."""

import os
from pathlib import Path

from bantou_tx.config.schema import Config
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.git import version
from bantou_tx.git.repository import GitFailed, Repository

CHECK = "git"


async def check(git: Repository, config: Config) -> list[Finding]:
    try:
        found = await version.of(git)
    except GitFailed as error:
        text = "git is not on the PATH" if error.kind == "missing" else str(error)
        if config.git_root:
            return [fail(CHECK, f"{text}, and gitRoot needs it", "install git")]
        return [warn(CHECK, f"{text}, so no cap can be given a repo", "install git")]
    if config.git_root and (lack := version.lack(found, version.LEAST_FOR_WORKTREES, "gitRoot")):
        return [fail(CHECK, lack, "upgrade git")]
    if lack := version.lack(found, version.LEAST_FOR_CAPS, "a cap's repo"):
        return [warn(CHECK, lack, "upgrade git")]
    return [ok(CHECK, found), *([await _root(git, config)] if config.git_root else [])]


async def _root(git: Repository, config: Config) -> Finding:
    root, why = git.path, ""
    try:
        if head := await git.head():
            refs = await git.ask("for-each-ref", "--format=%(refname)", "refs/heads")
    except GitFailed as error:
        head, why = None, f" ({error})"
    if head is None:
        text = f"gitRoot {root} has no commit to branch from, so no agent gets a worktree{why}"
        return fail(CHECK, text, 'make a first commit there, or correct "gitRoot"')
    wanted = [f"refs/heads/{config.worktree.branch_prefix}{a.name}" for a in config.agents]
    # A branch is a file, so none can be named like a directory above another.
    above = {str(parent) for ref in wanted for parent in Path(ref).parents[:-3]}
    if clashes := above & set(refs.split()):
        branch = min(clashes).removeprefix("refs/heads/")
        text = f"the branch {branch} in {root} is in the way of the agents' branches"
        return fail(CHECK, text, "rename it, or set worktree.branchPrefix")
    prefix = await git.ask("rev-parse", "--show-prefix")
    if prefix and not await git.ask("ls-tree", "HEAD"):
        text = f"gitRoot is the folder {prefix} of its repository, and none of that is committed"
        return fail(CHECK, text, 'commit it, or correct "gitRoot"')
    return await _filters(git) or ok(CHECK, f"new worktrees branch from {head[:7]} in {root}")


async def _filters(git: Repository) -> Finding | None:
    """A checkout needs each filter that the repository uses, such as git-crypt or LFS."""
    configured = await git.run(
        "config", "--name-only", "--get-regexp", r"^filter\..*\.required$", may_say_no=True
    )
    for key in configured.decode(errors="replace").split():
        name = key.removeprefix("filter.").removesuffix(".required")
        listed = await git.run("ls-files", "-z", "--full-name", f":(top,attr:filter={name})")
        try:
            if path := os.fsdecode(listed.partition(b"\0")[0]):
                await git.run("cat-file", "--filters", f":0:{path}", most_output=1024)
        except GitFailed as error:
            text = f"no worktree can be checked out, since the filter {name} fails: {error.stderr}"
            return fail(CHECK, text, f"install {name} on the daemon's PATH, or unlock it")
    return None
