"""Carries commits from a private git directory into the user's repository, checking each."""

import hashlib
import os
import re
import shlex
import shutil
from pathlib import Path

from twisted.internet.threads import deferToThread

from bantou_tx.git.repository import Repository
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.private.directory import PrivateDirectory

_CHECKED = {"fetch.fsckObjects": "true", "protocol.file.allow": "always", "protocol.version": "2"}
_QUIETLY = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


async def carry_out(
    git: Repository, private: PrivateDirectory, sandbox: Sandbox | None, *commits: str
) -> None:
    """With all that they lead to. No ref is changed."""
    server = shlex.join([*(sandbox.prefix() if sandbox else ()), "git", "upload-pack"])
    source = private.record if sandbox else private.path
    if (private.path / "lfs").exists():
        await deferToThread(_carry_large_files, private)
    await git.with_settings(_CHECKED).run(
        "fetch", *_QUIETLY, f"--upload-pack={server}", str(source), *commits
    )


def _carry_large_files(private: PrivateDirectory) -> None:
    users = Untrusted(private.shared)
    for parent, _, names in os.walk(private.path / "lfs/objects"):
        for name in filter(re.compile(r"[0-9a-f]{64}").fullmatch, names):
            place = Path("lfs/objects", name[:2], name[2:4], name)
            if private.path / place != Path(parent, name) or (private.shared / place).exists():
                continue
            if file := private.files.open(place):
                draft = Path("lfs/tmp", f"{private.record.name}-{name}")
                with file, users.replacing(draft) as copy:
                    shutil.copyfileobj(file, copy)
                with open(private.shared / draft, "rb") as copy:
                    is_whole = hashlib.file_digest(copy, "sha256").hexdigest() == name
                if is_whole:
                    users.make_directory(place.parent)
                    os.replace(private.shared / draft, private.shared / place)
                users.remove(draft)
