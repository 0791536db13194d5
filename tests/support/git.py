"""Real repositories in scratch directories, untouched by the developer's git settings."""

import itertools
import os
import subprocess

from tests.support.store import scratch

ISOLATED = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
_TESTER = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Tester",
    "GIT_AUTHOR_EMAIL": "tester@example.invalid",
    "GIT_COMMITTER_NAME": "Tester",
    "GIT_COMMITTER_EMAIL": "tester@example.invalid",
}
_commits = itertools.count(1)


def git(directory, *arguments, env=None):
    """Returns stdout, stripped."""
    done = subprocess.run(
        ["git", *map(str, arguments)],
        cwd=directory,
        env=env or ISOLATED | _TESTER,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def commit(repo, files, message=None):
    """Writes and commits `{path: text}`, and returns the commit's id."""
    # Two commits with one author, second, subject and path would pass for copies of each other.
    message = message or f"Change files ({next(_commits)})"
    write(repo, files)
    git(repo, "add", "--", *files)
    git(repo, "commit", "-m", message)
    return git(repo, "rev-parse", "HEAD")


def new_repo(case, files=None, name="repo"):
    """On branch `main`, with one commit."""
    repo = scratch(case) / name
    repo.mkdir()
    git(repo, "init", "--initial-branch=main")
    commit(repo, files or {"README.md": "Hello.\n"}, "Begin")
    return repo
