"""Whether git runs, and can give each agent a worktree."""

from pathlib import Path

from bantou_tx.config.schema import Config
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.git.repository import GitFailed, Repository

CHECK = "git"


async def check(git: Repository, config: Config) -> list[Finding]:
    try:
        version = await git.at(Path("/")).ask("version")
    except GitFailed as error:
        text = "git is not on the PATH" if error.kind == "missing" else str(error)
        if config.git_root:
            return [fail(CHECK, f"{text}, and gitRoot needs it", "install git")]
        return [warn(CHECK, f"{text}, so no cap can be given a repo", "install git")]
    return [ok(CHECK, version), *([await _root(git, config)] if config.git_root else [])]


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
    return ok(CHECK, f"new worktrees branch from {head[:7]} in {root}")
