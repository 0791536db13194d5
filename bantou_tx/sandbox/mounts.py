"""Which files there are in a sandbox. What no mount names does not exist there."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from bantou_tx.sandbox.untrusted import Untrusted

Mode = Literal["read", "write", "own", "empty", "hide"]
"""`own` is a writable directory of the daemon's, in which mount points may be made.

`empty` is writable too, and is gone when the sandbox ends.
"""

# Not /run, /var, /mnt or /srv: a socket can be used even through a read-only mount.
SYSTEM = (
    *("/usr", "/etc", "/opt", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"),
    *("/snap", "/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store"),
    *("/var/lib/dpkg", "/var/lib/rpm", "/var/lib/ca-certificates", "/var/cache/fontconfig"),
)
TEMPORARY = (Path("/tmp"), Path("/var/tmp"))


class Mount(NamedTuple):
    at: Path
    mode: Mode
    source: Path


def in_place(mode: Mode, *paths: Path) -> tuple[Mount, ...]:
    """Each is where it is outside: both as it is spelled, and where its links lead."""
    real = ((path, Path(os.path.realpath(path))) for path in paths)
    return tuple(Mount(at, mode, to) for path, to in real for at in dict.fromkeys((to, path)))


def mode_at(mounts: Iterable[Mount], path: Path) -> Mode | None:
    """How the file at this path outside can be used inside."""
    mount = _at(mounts, path)
    return mount.mode if mount and mount.source == Path(os.path.realpath(mount.at)) else None


def exists(mounts: Iterable[Mount], path: Path) -> bool:
    """Whether there is anything at this path inside. A temporary directory may have it."""
    mount = _at(mounts, path)
    if mount is None or mount.mode == "hide":
        return False
    return mount.mode == "empty" or os.path.exists(mount.source / path.relative_to(mount.at))


def shows(mounts: Iterable[Mount], path: Path) -> bool:
    return mode_at(mounts, path) in ("read", "write", "own")


def arguments(mounts: Sequence[Mount]) -> list[str]:
    """For bubblewrap. Of two mounts at one path, the later counts. It makes their mount points."""
    placed: dict[Path, Mount] = {}
    words, sealed = ["--proc", "/proc", "--dev", "/dev"], ["/"]
    wanted = {mount.at: mount for mount in (*_system(), *mounts)}
    for at, mode, source in sorted(wanted.values(), key=lambda mount: len(mount.at.parts)):
        above = _above(placed, at)
        is_directory = mode == "empty" or os.path.isdir(source)
        if not (is_directory or os.path.exists(source)) or _is_needless(wanted[at], above):
            continue
        if above and above.mode == "own":
            # Bubblewrap would follow a link that the agent has put in the way.
            files, name = Untrusted(above.source), at.relative_to(above.at)
            (files.make_directory if is_directory else files.make_file)(name)
        placed[at] = wanted[at]
        if mode == "read" and str(at) in SYSTEM and at.is_symlink():
            words += ["--symlink", os.readlink(at), str(at)]
        elif mode in ("read", "write", "own"):
            words += ["--ro-bind" if mode == "read" else "--bind", str(source), str(at)]
        elif is_directory:
            words += ["--tmpfs", str(at)]
            sealed += [str(at)] * (mode == "hide")
        else:
            words += ["--ro-bind", os.devnull, str(at)]
    return [*words, *(word for at in sealed for word in ("--remount-ro", at))]


def _at(mounts: Iterable[Mount], path: Path) -> Mount | None:
    return _above({each.at: each for each in (*_system(), *mounts)}, path / "any")


def _above(mounts: dict[Path, Mount], path: Path) -> Mount | None:
    return next((mounts[each] for each in path.parents if each in mounts), None)


def _is_needless(mount: Mount, above: Mount | None) -> bool:
    if above is None or above.mode == "hide":
        return mount.mode == "hide"
    if above.mode not in ("read", "write"):
        return mount.mode == "hide" and not mount.source.is_dir()
    shown = above.source / mount.at.relative_to(above.at)
    if os.path.realpath(shown) != str(shown):
        # The link can be seen, and where it leads has a mount of its own.
        return os.path.realpath(shown) == str(mount.source) and mount.mode != "own"
    return shown == mount.source and mount.mode == above.mode


@cache
def _system() -> tuple[Mount, ...]:
    present = [Path(each) for each in SYSTEM if os.path.exists(each)]
    # Without its capabilities, root still owns these.
    secret = _unreadable_by_others("/etc") if os.geteuid() == 0 else ()
    return (
        *in_place("read", *present),
        *(Mount(each, "empty", each) for each in TEMPORARY),
        *in_place("hide", *secret),
    )


def _unreadable_by_others(directory: str) -> Iterator[Path]:
    with os.scandir(directory) as entries:
        for entry in entries:
            status = entry.stat(follow_symlinks=False)
            if status.st_size and not status.st_mode & stat.S_IROTH:
                yield Path(entry)
            elif stat.S_ISDIR(status.st_mode):
                yield from _unreadable_by_others(entry.path)
