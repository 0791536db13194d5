"""`virtualenv_main.py CHECKOUT NAME` makes the virtualenv NAME in the current worktree.

The user's virtualenv runs it, so it needs only the standard library of Python 3.8. The new one
sees that one's packages and never writes to it. An editable install of the checkout becomes one
of the worktree.
"""

import os
import re
import sys
import sysconfig
import venv
from pathlib import Path

REDIRECTS = ("*.pth", "*.egg-link", "_*editable*.py")
"""The files by which setuptools, hatch, poetry, flit, pdm and uv lead to a source tree."""


def main() -> None:
    checkout, name = Path(sys.argv[1]), sys.argv[2]
    worktree, users = Path.cwd(), Path(sys.prefix)
    own = worktree / name
    if own.is_symlink() or (own.exists() and own.samefile(users)):
        sys.exit(f"{own} leads to a virtualenv that is not the worktree's; remove it")
    own.mkdir(exist_ok=True)
    (own / ".gitignore").write_text("*\n")
    venv.create(own, symlinks=True)
    packages = Path(sysconfig.get_path("purelib"))
    own_packages = own / packages.relative_to(users)

    # Python runs no `.pth` file in a directory that is added this way. The worktree comes first,
    # in case the checkout's code is also installed as a copy.
    entries = (worktree / "src", worktree, packages)
    (own_packages / "0-bantou.pth").write_bytes(b"".join(bytes(each) + b"\n" for each in entries))
    for pattern in REDIRECTS:
        for file in packages.glob(pattern):
            text = _moved(file.read_bytes(), {users: users, _top(checkout): _top(worktree)})
            (own_packages / file.name).write_bytes(text)
    for program in (users / "bin").iterdir():
        _adopt(program, own / "bin" / program.name)


def _top(directory: Path) -> Path:
    """In a monorepo, the packages beside this one may be installed as editable too."""
    return next((d for d in (directory, *directory.parents) if (d / ".git").exists()), directory)


def _adopt(program: Path, own: Path) -> None:
    """A script names its interpreter, so `pip` as it is would install into the user's."""
    if os.path.lexists(own) or not (program.is_file() and os.access(program, os.X_OK)):
        return
    with open(program, "rb") as file:
        is_script = file.read(2) == b"#!"
    if is_script:
        own.write_bytes(_moved(program.read_bytes(), {program.parents[1]: own.parents[1]}))
        own.chmod(0o755)
    else:
        own.symlink_to(program)


def _moved(text: bytes, moves: "dict[Path, Path]") -> bytes:
    """With each directory replaced by its new one. The first that matches wins."""
    new = {bytes(path): bytes(to) for old, to in moves.items() for path in (old, old.resolve())}
    pattern = rb"""(%s)(?=[/'"\r\n]|\Z)""" % b"|".join(map(re.escape, new))
    return re.sub(pattern, lambda found: new[found[1]], text)


if __name__ == "__main__":
    main()
