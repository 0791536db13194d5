"""The files that a change touches, as git lists them, and the diff of each."""

import os
import re
from typing import Literal, NamedTuple

from msgspec import Struct

from bantou_tx.git.repository import Repository

MOST_AT_ONCE = 1024 * 1024
MOST_OF_A_FILE = 16 * 1024 * 1024

Status = Literal["added", "modified", "deleted", "renamed"]
Kind = Literal["file", "executable", "link", "submodule"]

# No setting of the user's may leave a file out, or put something else in its place.
_PLAIN = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--find-renames"),
    *("--ignore-submodules=dirty", "--submodule=short"),
)
_STATUSES: dict[bytes, Status] = {b"A": "added", b"D": "deleted", b"R": "renamed"}
_KINDS: dict[bytes, Kind] = {b"100755": "executable", b"120000": "link", b"160000": "submodule"}


class ChangedFile(Struct, rename="camel", omit_defaults=True):
    path: str
    """A backslash is doubled, and a byte that is not UTF-8 reads `\\xff`."""
    status: Status
    kind: Kind
    added: int | None
    """Lines. None for a binary file."""
    removed: int | None
    old_path: str | None = None
    old_kind: Kind | None = None
    """Only if it differs."""


class Entry(NamedTuple):
    file: ChangedFile
    names: list[bytes]
    """As git knows it: before and after, if it was renamed."""


async def entries(git: Repository, *revisions: str) -> list[Entry]:
    output = await git.run("diff", *_PLAIN, "--raw", "--numstat", "-z", *revisions, "--")
    fields = iter(output.split(b"\0")[:-1])
    headers: dict[bytes, list[bytes]] = {}
    found = []
    for field in fields:
        if field.startswith(b":"):
            header = field[1:].split()
            names = [next(fields) for _ in range(2 if header[-1].startswith(b"R") else 1)]
            headers[names[-1]] = header
        else:
            # A file that was only touched has a header, and no counts.
            added, removed, name = field.split(b"\t", 2)
            names = [name] if name else [next(fields), next(fields)]
            found.append(Entry(_file(headers[names[-1]], names, added, removed), names))
    return found


def _file(header: list[bytes], names: list[bytes], added: bytes, removed: bytes) -> ChangedFile:
    kinds = [_KINDS.get(mode, "file") for mode in header[:2] if int(mode)] or ["file"]
    paths = [name.replace(b"\\", b"\\\\").decode(errors="backslashreplace") for name in names]
    return ChangedFile(
        path=paths[-1],
        status=_STATUSES.get(header[-1][:1], "modified"),
        kind=kinds[-1],
        added=int(added) if added.isdigit() else None,
        removed=int(removed) if removed.isdigit() else None,
        old_path=paths[0] if len(paths) > 1 else None,
        old_kind=kinds[0] if kinds[0] != kinds[-1] else None,
    )


async def of_all(git: Repository, *revisions: str) -> bytes:
    return await git.run("diff", *_PLAIN, *revisions, "--", most_output=MOST_AT_ONCE)


async def of_file(git: Repository, entry: Entry, *revisions: str) -> bytes:
    names = [os.fsdecode(name) for name in entry.names]
    only = [f":(top,literal){name}" for name in names]
    # A directory may have taken the file's place, and its name would match all that is in it.
    only += [
        ":(top,exclude,glob){}/**".format(re.sub(r"[*?[\\]", r"\\\g<0>", name))
        for name in names
        if not any(other.startswith(f"{name}/") for other in names)
    ]
    return await git.run("diff", *_PLAIN, *revisions, "--", *only, most_output=MOST_OF_A_FILE)
