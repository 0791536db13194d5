"""An agent's own `$HOME`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from bantou_tx.config import places
from bantou_tx.workspace import wrappers
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.problems import NotPrepared

SHARED_GIT_SETTINGS = ".gitconfig-shared"
SHARED_LINKS = ".shared-links.json"
SIGNING_KEYS = {".gnupg", ".ssh"}


class Home:
    """Its `bin/`, its git settings, and the links to what is shared with it."""

    def __init__(
        self, path: Path, name: str, url: str, share: tuple[str, ...], user_env: Mapping[str, str]
    ) -> None:
        self.path = path
        self._name = name
        self._user_env = user_env
        self._user_home = places.home(user_env)
        self._shared = {str(Path(entry)): self._user_home / entry for entry in sorted(share)}
        self._scripts = wrappers.scripts(name, url, user_env.get("PATH", os.defpath))

    @property
    def landmarks(self) -> list[Path]:
        """When one of these comes or goes, `make` is due again."""
        own = (".gitconfig", SHARED_GIT_SETTINGS, *(f"bin/{name}" for name in self._scripts))
        return [*(self.path / entry for entry in (*own, *self._shared)), *self._shared.values()]

    def make(self) -> None:
        make_private_directory(self.path / "bin")
        for name, script in self._scripts.items():
            _update(self.path / "bin" / name, script, 0o700)
        _update(self.path / SHARED_GIT_SETTINGS, self._git_settings())
        # An include, where a link would let `git config --global` write to the user's file.
        if not (self.path / ".gitconfig").exists():
            _update(self.path / ".gitconfig", f"[include]\n\tpath = {SHARED_GIT_SETTINGS}\n")
        self._unlink_no_longer_shared()
        for entry, source in self._shared.items():
            _link(self.path / entry, source)

    def _git_settings(self) -> str:
        """Later lines win, so the agent's own identity serves only if the user has none."""
        lines = ["[user]", f"name = {self._name}-agent", f"email = {self._name}@bantou.invalid"]
        lines += ["[include]", *(f"path = {_git_quoted(file)}" for file in self._user_git_files())]
        if not SIGNING_KEYS & {Path(entry).parts[0] for entry in self._shared}:
            lines += ["[commit]", "gpgSign = false", "[tag]", "gpgSign = false"]
        return "\n".join([*lines, ""])

    def _user_git_files(self) -> list[Path]:
        if named := self._user_env.get("GIT_CONFIG_GLOBAL"):
            return [Path(named).absolute()]
        settings = Path(self._user_env.get("XDG_CONFIG_HOME") or self._user_home / ".config")
        return [settings / "git" / "config", self._user_home / ".gitconfig"]

    def _unlink_no_longer_shared(self) -> None:
        record = self.path / SHARED_LINKS
        links = {entry: str(source) for entry, source in self._shared.items()}
        try:
            earlier = msgspec.json.decode(record.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):
            earlier = {}
        for entry, source in earlier.items():
            link = self.path / entry
            if links.get(entry) != source and link.is_symlink() and os.readlink(link) == source:
                link.unlink()
        _update(record, json.dumps(links))


def _update(path: Path, text: str, mode: int = 0o600) -> None:
    data = os.fsencode(text)
    if not path.exists() or path.read_bytes() != data:
        write_atomically(path, data, mode)


def _link(link: Path, source: Path) -> None:
    if not source.exists() or link.resolve() == source.resolve():
        return
    if os.path.lexists(link):
        raise NotPrepared(f'{link} is in the way of {source}; move it, or take it out of "share"')
    make_private_directory(link.parent)
    link.symlink_to(source)


def _git_quoted(path: Path) -> str:
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
