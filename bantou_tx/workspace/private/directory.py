"""The files of one private git directory. The agent may have done anything to them."""

import os
import re
import shutil
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bantou_tx.git import settings
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.files import delete
from bantou_tx.workspace.private.users_refs import HEADS, Refs

NAME = "sandboxed"
GLOBAL_SETTINGS = "config.global"
REMOTES = "refs/remotes/"
MOST_BRANCHES = 200
MOST_PACKED = 256 * 1024 * 1024

_COMMIT = re.compile(rb"[0-9a-f]{40}([0-9a-f]{24})?(?=\s|\Z)")
_OF_THE_DIRECTORY = re.compile(
    r"core\.(bare|worktree|repositoryformatversion)|lfs\.storage|extensions\..*"
    r"|(commit|tag)\.gpgsign"
)
_OWN_SETTINGS = (
    *(("core.bare", "false"), ("core.repositoryformatversion", "1")),
    *(("include.path", "config.shared"), ("gc.auto", "0"), ("gc.packRefs", "false")),
)
# What keeps those branches safe is that no change to them is carried out. This tells the agent.
_HOOK = b"""#!/bin/sh
[ "$1" = prepared ] || exit 0
while read -r old new ref; do
  case $ref in refs/heads/*) ;; *) continue ;; esac
  if grep -qxF -e "$ref" "${0%/*}/../not-yours"; then
    echo "bantou: ${ref#refs/heads/} is not your branch, and the sandbox cannot change it" >&2
    exit 1
  fi
done
"""


class Position(NamedTuple):
    """Where a worktree is."""

    branch: str
    """Empty if it is on none."""
    commit: str
    merging: str = ""


class PrivateDirectory:
    """It lies in git's own record of the worktree, and in a sandbox takes that record's place."""

    def __init__(self, record: Path) -> None:
        self.record = record
        self.shared = record.parent.parent
        self.path = record / NAME
        self.files = Untrusted(self.path)

    @property
    def sources(self) -> list[Path]:
        """When one of these changes, `equip` is due again."""
        return [*(self.shared / each for each in ("hooks", "info", "shallow")), *self._copied()]

    def equip(self, users: settings.Settings) -> None:
        """Gives it the settings, hooks and objects of the user's repository. It blocks."""
        files, shared = self.files, self.shared
        self.path.mkdir(mode=0o700, exist_ok=True)
        files.make_directory(HEADS)
        files.write("objects/info/alternates", bytes(shared / "objects") + b"\n")
        local = [each[1:] for each in users.of("local", "worktree", in_sandbox=True)]
        files.write(
            "config.shared",
            settings.as_file(e for e in local if not _OF_THE_DIRECTORY.fullmatch(e[0])),
        )
        overall = (each[1:] for each in users.of("global", in_sandbox=True))
        files.write(GLOBAL_SETTINGS, settings.as_file(overall))
        if not files.read("config"):
            kept = [
                e for e in local if e[0] in ("extensions.objectformat", "extensions.partialclone")
            ]
            files.write("config", settings.as_file([*_OWN_SETTINGS, *kept]))
            self._copy(self.record / "info/sparse-checkout", "info/sparse-checkout")
        self._copy(shared / "shallow", "shallow")
        for source in (*self._copied(), *shared.glob("git-crypt")):
            name = source.relative_to(shared)
            if source.is_dir() and not os.path.lexists(self.path / name):
                files.link(name, source)
            elif source.is_file() and _changed_at(source) > _changed_at(self.path / name):
                # A copy, since a hook may be a link into the checkout, and installers rewrite it.
                self._copy(source, str(name))
        files.write("hooks/reference-transaction", _HOOK, 0o700)

    def empty(self) -> None:
        """It blocks. The index stays, so that files that are as they were are not written again."""
        for entry in self.path.iterdir():
            if entry.name not in ("index", "modules", "lfs"):
                delete(entry)

    def branches(self, known: Iterable[str]) -> dict[str, str]:
        """Those that were written here, with their commits. It is told which ones to expect."""
        names = self._loose_names(HEADS)
        found = {name: self._commit_in(HEADS + name) for name in names}
        found |= {name: self.tip_of(name) for name in known if not found.get(name)}
        return {name: commit for name, commit in found.items() if commit}

    def position(self) -> Position:
        head = os.fsdecode(self.files.read("HEAD", 4096) or b"").rstrip("\n")
        branch = head.removeprefix(f"ref: {HEADS}") if head.startswith(f"ref: {HEADS}") else ""
        branch = "" if ".." in branch or "\0" in branch else branch
        commit = self.tip_of(branch) if branch else self._commit_in("HEAD")
        return Position(branch, commit, self._commit_in("MERGE_HEAD"))

    def tip_of(self, branch: str) -> str:
        if commit := self._commit_in(HEADS + branch):
            return commit
        packed = self.files.read("packed-refs", MOST_PACKED) or b""
        end = packed.find(os.fsencode(f" {HEADS}{branch}\n"))
        found = end > 0 and _COMMIT.match(packed, packed.rfind(b"\n", 0, end) + 1)
        return found[0].decode() if found else ""

    def stashes(self) -> list[str]:
        lines = (self.files.read("logs/refs/stash") or b"").splitlines()
        found = (_COMMIT.match(line.partition(b" ")[2]) for line in lines)
        return [each[0].decode() for each in found if each][-MOST_BRANCHES:]

    def set_branch(self, name: str, commit: str | None) -> None:
        """With None, it is as the user's repository has it."""
        if commit:
            self.files.write(HEADS + name, f"{commit}\n".encode())
        else:
            self.files.remove(HEADS + name)

    def show(self, refs: Refs, before: Refs, not_yours: Iterable[str]) -> None:
        """`refs` are the user's. A branch that is written here outranks theirs. It blocks."""
        self.files.write("packed-refs", refs.packed)
        for name in (REMOTES + each for each in self._loose_names(REMOTES)):
            if refs.commits.get(name) != before.commits.get(name):
                self.files.remove(name)
        for name, target in refs.symbolic.items():
            if name.startswith(REMOTES):
                self.files.write(name, os.fsencode(f"ref: {target}\n"))
        names = "".join(f"{HEADS}{name}\n" for name in sorted(not_yours))
        self.files.write("not-yours", os.fsencode(names))

    def move_to(self, position: Position, with_index: bool) -> None:
        """With `with_index`, it takes the index that git has outside the sandbox. It blocks."""
        branch, commit, merging = position
        for source in (*self.record.glob("sharedindex.*"), self.record / "index") * with_index:
            self._copy(source, source.name)
        if branch:
            self.set_branch(branch, commit)
        self.files.write(
            "HEAD", os.fsencode(f"ref: {HEADS}{branch}\n" if branch else f"{commit}\n")
        )
        if merging:
            self.files.write("MERGE_HEAD", f"{merging}\n".encode())
        else:
            self.files.remove("MERGE_HEAD")

    def _copy(self, source: Path, name: str) -> None:
        if not source.exists():
            self.files.remove(name)
            return
        with (
            open(source, "rb") as original,
            self.files.replacing(name, source.stat().st_mode & 0o700 | 0o600) as copy,
        ):
            shutil.copyfileobj(original, copy)
            copy.flush()
            # By the index's time, git tells which files may have changed unseen.
            os.utime(copy.fileno(), ns=(0, source.stat().st_mtime_ns))

    def _commit_in(self, name: str) -> str:
        found = _COMMIT.match(self.files.read(name, 4096) or b"")
        return found[0].decode() if found else ""

    def _loose_names(self, kind: str) -> list[str]:
        top = self.path / kind
        walk = islice(os.walk(top), MOST_BRANCHES)
        files = (Path(parent, name) for parent, _, names in walk for name in names)
        names = (str(each.relative_to(top)) for each in islice(files, MOST_BRANCHES))
        return [name for name in names if not name.endswith(".lock")]

    def _copied(self) -> list[Path]:
        found = (
            *self.shared.glob("hooks/*"),
            self.shared / "info/exclude",
            self.shared / "info/attributes",
        )
        return [each for each in found if each.suffix != ".sample"]


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return -1
