"""The `$HOME` of an agent, or of the checks."""

import json
import os
from collections.abc import Mapping
from pathlib import Path, PurePath

import msgspec

from bantou_tx.git import settings
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.environment import PYTHON_BASE
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.tools import SETTINGS, Tools

SHARED_GIT_SETTINGS = ".gitconfig-shared"
SHARED_LINKS = ".shared-links.json"
SIGNING_KEYS = {".gnupg", ".ssh"}
COPIED = b"# Copied from the user's home. Remove this line to make the file your own.\n"


class Home(msgspec.Struct, frozen=True):
    """Writes `bin/` and the settings, and without a sandbox the links to the user's files."""

    path: Path
    name: str
    scripts: Mapping[str, str]
    share: tuple[str, ...]
    tools: Tools
    git: settings.Settings
    in_sandbox: bool

    @property
    def landmarks(self) -> list[Path]:
        """When one of these comes or goes, `make` is due again."""
        own = (".gitconfig", SHARED_GIT_SETTINGS, *(f"bin/{name}" for name in self.scripts))
        return [
            *(self.path / entry for entry in (*own, *self._links())),
            *(self.tools.home / entry for entry in self.share),
        ]

    def make(self) -> None:
        make_private_directory(self.path)
        files = Untrusted(self.path)
        files.make_directory("bin")
        for name, script in self.scripts.items():
            files.write(f"bin/{name}", os.fsencode(script), 0o700)
        files.write(SHARED_GIT_SETTINGS, self._git_settings())
        # An include, so that `git config --global` has a file of its own to write to.
        if not os.path.lexists(self.path / ".gitconfig"):
            files.write(".gitconfig", settings.as_file([("include.path", SHARED_GIT_SETTINGS)]))
        self._unlink_no_longer_shared(files)
        for entry, source in self._links().items():
            self._link(files, entry, source)
        for name in SETTINGS:
            self._copy(files, name)
        for each in self.tools.site_packages:
            line = f"import site; site.addsitedir({str(each)!a})\n"
            files.write(PurePath(PYTHON_BASE, *each.parts[-3:], "users.pth"), line.encode())

    def _git_settings(self) -> bytes:
        """Later lines win, so the agent's own identity serves only if the user has none."""
        lines = [("user.name", f"{self.name}-agent"), ("user.email", f"{self.name}@bantou.invalid")]
        lines += (each[1:] for each in self.git.of("global", in_sandbox=self.in_sandbox))
        # In a sandbox the repository's own choice comes here, where it can be overruled.
        local = self.git.of("local", in_sandbox=True) if self.in_sandbox else ()
        lines += (each[1:] for each in local if each.key.endswith(".gpgsign"))
        if not SIGNING_KEYS & {Path(entry).parts[0] for entry in self.share}:
            lines += [("commit.gpgSign", "false"), ("tag.gpgSign", "false")]
        return settings.as_file(lines)

    def _links(self) -> dict[str, Path]:
        """A sandbox has mounts instead. What is on the PATH is found without a link."""
        home = self.tools.home
        tools = (each for each in self.tools.readable if each.is_relative_to(home))
        entries = {str(each.relative_to(home)) for each in tools if each.name != "bin"}
        entries = {each for each in entries if not self._is_shared(each)} | {*self.share}
        return {} if self.in_sandbox else {str(Path(e)): home / e for e in sorted(entries)}

    def _is_shared(self, name: str) -> bool:
        return any(PurePath(name).is_relative_to(entry) for entry in self.share)

    def _unlink_no_longer_shared(self, files: Untrusted) -> None:
        links = {entry: str(source) for entry, source in self._links().items()}
        try:
            earlier = msgspec.json.decode(files.read(SHARED_LINKS) or b"", type=dict[str, str])
        except msgspec.DecodeError:
            earlier = {}
        for entry, source in earlier.items():
            link = self.path / entry
            is_ours = not os.path.isabs(entry) and ".." not in entry.split("/")
            if (
                is_ours
                and links.get(entry) != source
                and link.is_symlink()
                and os.readlink(link) == source
            ):
                files.remove(entry)
        files.write(SHARED_LINKS, json.dumps(links).encode())

    def _link(self, files: Untrusted, entry: str, source: Path) -> None:
        link = self.path / entry
        if not source.exists() or link.resolve() == source.resolve():
            return
        if _is_empty(link) or (files.read(entry) or b"").startswith(COPIED):
            files.remove(entry)
        elif self._is_shared(entry):
            raise NotPrepared(
                f'{link} is in the way of {source}; move it, or take it out of "share"'
            )
        else:
            link.rename(link.with_name(f"{link.name}.own-{link.lstat().st_ino}"))
        files.link(entry, source)

    def _copy(self, files: Untrusted, name: str) -> None:
        old, new = files.read(name), self.tools.settings.get(name)
        if self._is_shared(name) or (old and not old.startswith(COPIED)):
            return
        if new:
            files.write(name, COPIED + new.encode())
        elif old:
            files.remove(name)


def _is_empty(path: Path) -> bool:
    """As a sandbox leaves its mount points."""
    if path.is_dir() and not path.is_symlink():
        return all(map(_is_empty, path.iterdir()))
    return not (os.path.lexists(path) and path.lstat().st_size)
