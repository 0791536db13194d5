"""A directory and its store as text, which can be laid out again at any path."""

import base64
import json
import os
import re
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from tests.support import postgres
from tests.support.clis import CLAUDE, CODEX

RELEASED = Path(__file__).with_name("released")
MADE_IN = Path("/tmp/bantou-released")
"""Where the release ran. It stands for the directory in which a test lays the fixture out."""


def slug(path):
    """What claude calls the folder that has a directory's sessions."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(path))


def placeholders(model):
    return {"@CLAUDE@": CLAUDE, "@CODEX@": CODEX, "@MODEL@": model.url}


def dump_sqlite(path):
    """Triggers come last, so that loading the rows fires none."""
    with closing(sqlite3.connect(path)) as db:
        lines = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]}"
            for name in ("application_id", "user_version")
        ]
        own = "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL AND name NOT GLOB 'sqlite_*'"
        for table, sql in db.execute(f"{own} AND type = 'table' AND name NOT GLOB 'search_*_*'"):
            names = [each[1] for each in db.execute(f"PRAGMA table_info({table})")]
            names = ["rowid", *names] if "VIRTUAL" in sql else names
            rows = [
                f"({', '.join(map(_literal, row))})"
                for row in db.execute(f"SELECT {', '.join(names)} FROM {table}")
            ]
            insert = f"INSERT INTO {table} ({', '.join(names)}) VALUES\n" + ",\n".join(rows)
            lines += [sql, insert] if rows else [sql]
        lines += (sql for _, sql in db.execute(f"{own} AND type <> 'table'"))
    return "".join(f"{line};\n" for line in lines)


def _literal(value):
    if isinstance(value, str):
        return "'{}'".format(value.replace("'", "''").replace("\0", "' || char(0) || '"))
    return "NULL" if value is None else repr(value)


def dump_postgres(url):
    options = ["--rows-per-insert=1000", "--no-owner", "--schema=bantou_store"]
    dump = subprocess.check_output([postgres.binaries() / "pg_dump", *options, url], text=True)
    return re.sub(r"(?m)^(--.*|\\.*restrict.*|SET (?!check_function).*|)\n", "", dump)


def pack(path):
    mode = f"{path.lstat().st_mode & 0o777:o}"
    if path.is_symlink():
        return ["link", os.readlink(path)]
    if path.is_dir():
        return ["directory", mode]
    data = path.read_bytes()
    try:
        return ["text", mode, data.decode()]
    except UnicodeDecodeError:
        return ["base64", mode, base64.b64encode(data).decode()]


class Fixture:
    def __init__(self, store, root, model, other_url):
        """`store` is `sqlite` or `postgres`. `other_url` replaces the addresses of the time."""
        self._folder, self._root = RELEASED / store, root
        self._values = placeholders(model) | {"@OTHER@": other_url, "@HOST@": socket.gethostname()}
        self._values |= {str(MADE_IN): str(root), slug(MADE_IN): slug(root)}
        self.notes = json.loads(self.read("notes.json"))

    def read(self, name):
        return self._filled((self._folder / name).read_text("utf-8"))

    def _filled(self, text):
        return re.sub("|".join(self._values), lambda found: self._values[found[0]], text)

    def lay_out(self):
        entries = json.loads((self._folder / "files.json").read_text("utf-8"))
        paths = [self._root / self._filled(name) for name in entries]
        for path, (kind, *rest) in zip(paths, entries.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            if kind == "link":
                path.symlink_to(self._filled(rest[0]))
            elif kind == "directory":
                path.mkdir(exist_ok=True)
            elif kind == "base64":
                path.write_bytes(base64.b64decode(rest[1]))
            else:
                # The store has offsets into a session's log.
                is_log = path.match("logs/*.jsonl") or path.match("logs/*/*.jsonl")
                path.write_bytes((rest[1] if is_log else self._filled(rest[1])).encode())
        newest = max(time.time(), self.notes["time"])
        for path, (kind, mode, *_) in zip(paths, entries.values(), strict=True):
            if kind != "link":
                path.chmod(int(mode, 8))

            # Logs are pruned by their age, and claude's sessions by theirs on the real clock.
            os.utime(path, (newest, newest), follow_symlinks=False)
