"""The one list of what an agent and a check get from the user's home. All of it blocks."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from msgspec import Struct

from bantou_tx.config import places
from bantou_tx.config.of_runtimes import CERTIFICATES, LIBRARIES, LOGINS
from bantou_tx.text.masking import SECRET_NAME, without_login

TOOLCHAINS = (
    *(".rustup", ".cargo/bin", ".cargo/env", ".pyenv", ".local/share/uv/python"),
    *(".local/share/uv/tools", ".local/pipx/shared", ".local/share/pipx/shared", "Library/Python"),
    *(".nvm", ".volta", ".fnm", ".local/share/fnm", ".nodenv", ".local/share/pnpm/global"),
    *(".asdf", ".tool-versions", ".local/share/mise", ".goenv"),
    *(".rbenv", ".rvm", ".gem/ruby", ".local/share/gem/ruby", ".sdkman", ".jenv", ".ghcup"),
    *(".opam", ".nix-profile", ".cache/ms-playwright"),
)
SETTINGS = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".pip/pip.conf", ".config/pip/pip.conf"),
    *(".config/uv/uv.toml", ".cargo/config.toml", ".cargo/config", ".config/go/env"),
    ".config/mise/config.toml",
)
"""These are copied, without the lines that hold a secret or lead back to the user's home."""
VARIABLES = (
    *("RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("GOROOT", "JAVA_HOME", "ANDROID_HOME", "DOTNET_ROOT", "CONDA_PREFIX", "GEM_HOME"),
    *("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "PLAYWRIGHT_BROWSERS_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", *CERTIFICATES),
)
"""They name toolchains, libraries and certificates."""

_TOO_BROAD = (".local", ".local/share", ".config", ".cache", ".cargo", *LOGINS)
_LEFT_OUT = re.compile(
    r".*(_auth|token|passw|secret|ident\Z|keyfile).*|(https?-?)?proxy|prefix|cache(-dir|folder)?"
    r"|store-dir|target-dir|GO(PATH|BIN|CACHE|MODCACHE)|[#;].*",
    re.IGNORECASE,
)
_KEY_OF_LINE = re.compile(r"""\s*["']?(.*?)["']?(\s*=|:\s|\s|\Z)""")
_NAMED_FILE = re.compile(r"""^\s*(?:cafile|cert|cainfo|find-links)\s*=\s*["']?(/[^"'\n]+)""", re.M)
_PACKAGED = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
"""Their many links lead to the system's own files."""
_LIBRARIES = ("lib", "libexec", "pkg/tool", *LIBRARIES)
MOST_LINKS = 10


class Tools(Struct, frozen=True):
    home: Path
    readable: tuple[Path, ...]
    site_packages: tuple[Path, ...]
    """Of `pip install --user`."""
    settings: dict[str, str]
    """The text of each copy, by its path in a home."""
    landmarks: tuple[Path, ...]
    """When one of these changes, so may the list."""


def find(env: Mapping[str, str], programs: Iterable[str], files: Iterable[Path]) -> Tools:
    """`env` is the user's. `programs`, which may be scripts, and `files` are needed besides."""
    home, search = places.home(env), env.get("PATH", os.defpath)
    directories = _paths(search)
    python = Path(env.get("PYTHONUSERBASE") or home / ".local", "lib")
    site_packages = sorted(python.glob("python3*/site-packages"))
    sources = {name: _source_of(name, home, env) for name in SETTINGS}
    settings = {name: text for name, source in sources.items() if (text := _cleaned(source))}
    named = [
        *(home / each for each in TOOLCHAINS),
        *(path for name in VARIABLES for path in _paths(env.get(name, ""))),
        *(Path(each.strip()) for text in settings.values() for each in _NAMED_FILE.findall(text)),
        *files,
    ]
    found = [*named, *site_packages, *map(_installation, directories), *directories]
    wanted = filter(
        None,
        (each if os.path.isabs(each) else shutil.which(each, path=search) for each in programs),
    )
    links = (link for each in directories if str(each) not in _PACKAGED for link in _links_in(each))
    for program in (*map(Path, wanted), *links):
        found += _parts_of(program)
    broad = {home, *home.parents, *(home / each for each in _TOO_BROAD), Path("/tmp"), Path("/run")}
    broad |= {each.resolve() for each in broad}
    present = {each for each in set(filter(None, found)) if os.path.exists(each)}
    present = {each for each in present if each.is_absolute() and each.resolve() not in broad}
    # One that lies in another is kept only if it leads out of it.
    readable = {
        each
        for each in present
        if not any(each.resolve().is_relative_to(up.resolve()) for up in present & {*each.parents})
    }
    landmarks = (*named, *directories, python, *sources.values())
    return Tools(home, tuple(sorted(readable)), tuple(site_packages), settings, landmarks)


def _paths(listing: str) -> list[Path]:
    return [Path(os.path.normpath(each)) for each in listing.split(":") if os.path.isabs(each)]


def _links_in(directory: Path) -> list[Path]:
    with suppress(OSError), os.scandir(directory) as entries:
        return [Path(entry) for entry in entries if entry.is_symlink()]
    return []


def _parts_of(program: Path) -> Iterator[Path]:
    """The program, each link on the way to it, and the installations that those belong to."""
    for _ in range(MOST_LINKS):
        if not os.path.isfile(program):
            return
        installation = _installation(program.parent)
        yield installation or program
        if installation and program.name[:6] != "python" and (installation / "pyvenv.cfg").exists():
            yield from _parts_of(installation / "bin/python")
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))


def _installation(directory: Path) -> Path | None:
    """What holds the libraries of this directory's programs, unless that is a project."""
    if "node_modules" in directory.parts:
        return Path(*directory.parts[: directory.parts.index("node_modules") + 1])
    above = directory.parent
    if directory.name == "shims":
        return above
    has_libraries = any(os.path.isdir(above / each) for each in _LIBRARIES)
    is_one = directory.name in ("bin", "sbin", "condabin") and has_libraries
    return (
        above if is_one and above.name != ".local" and not os.path.exists(above / ".git") else None
    )


def _source_of(name: str, home: Path, env: Mapping[str, str]) -> Path:
    top, _, rest = name.partition("/")
    moved = env.get({".config": "XDG_CONFIG_HOME", ".cargo": "CARGO_HOME"}.get(top, ""))
    return Path(moved, rest) if moved else home / name


def _cleaned(source: Path) -> str:
    try:
        text = without_login(source.read_text("utf-8-sig", "replace"))
        if source.suffix == ".toml" or source.name == "config":
            return tomli_w.dumps(_cleaned_value(tomllib.loads(text)))
    except (OSError, ValueError):
        return ""
    keyed = ((line, _KEY_OF_LINE.match(line)) for line in text.splitlines(keepends=True))
    return "".join(line for line, key in keyed if not (key and _is_left_out(key[1])))


def _cleaned_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned_value(each) for key, each in value.items() if not _is_left_out(key)}
    return list(map(_cleaned_value, value)) if isinstance(value, list) else value


def _is_left_out(key: str) -> bool:
    return bool(_LEFT_OUT.fullmatch(key) or SECRET_NAME.search(key))
