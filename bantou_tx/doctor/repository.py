"""Whether git runs, and can give each agent a worktree."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bantou_tx.config.schema import Config
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.workspace.git import Git, GitFailed

CHECK = "git"


async def check(reactor: Any, config: Config, env: Mapping[str, str]) -> list[Finding]:
    git = Git(reactor, reactor, env)
    try:
        version = (await git.run(Path("/"), "version")).strip()
    except GitFailed as error:
        text = "git is not on the PATH" if error.kind == "missing" else str(error)
        if config.git_root:
            return [fail(CHECK, f"{text}, and gitRoot needs it", "install git")]
        return [warn(CHECK, f"{text}, so no cap can be given a repo", "install git")]
    return [ok(CHECK, version), *([await _root(git, config)] if config.git_root else [])]


async def _root(git: Git, config: Config) -> Finding:
    root = Path(config.git_root)
    try:
        head = await git.run(root, "rev-parse", "--short", "--verify", "HEAD^{commit}")
        wanted = [f"refs/heads/{config.worktree.branch_prefix}{a.name}" for a in config.agents]
        # A branch is a file, so none can be named like a directory above another.
        above = {str(parent) for ref in wanted for parent in Path(ref).parents[:-3]}
        refs = await git.run(root, "for-each-ref", "--format=%(refname)", "refs/heads")
    except GitFailed as error:
        why = error.stderr.partition("\n")[0] or error
        text = f"gitRoot {root} has no commit to branch from, so no agent gets a worktree ({why})"
        return fail(CHECK, text, 'make a first commit there, or correct "gitRoot"')
    if clashes := above & set(refs.split()):
        branch = min(clashes).removeprefix("refs/heads/")
        text = f"the branch {branch} in {root} is in the way of the agents' branches"
        return fail(CHECK, text, "rename it, or set worktree.branchPrefix")
    return ok(CHECK, f"new worktrees branch from {head.strip()} in {root}")
