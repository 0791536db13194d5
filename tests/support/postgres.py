"""A throw-away PostgreSQL cluster on a free loopback port. All of this blocks."""

import atexit
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from functools import cache
from itertools import count
from pathlib import Path
from unittest import SkipTest

PASSWORD = "made-up-database-password"
PATIENCE = 90

# Its input closes however the tests end, so the server never outlives them.
KEEPER = '"$@" & read -r signal; kill -"${signal:-QUIT}" $!; wait'


def binaries():
    """Skips the test where PostgreSQL is not installed."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        raise SkipTest("PostgreSQL's server is not installed: there is no initdb")
    return Path(initdb).resolve().parent


class Cluster:
    """For a test that stops or restarts the server. The others share one: see `new_database`."""

    def __init__(self, *settings):
        """Each setting is `name=value`."""
        self._bin = binaries()
        self._settings = ["fsync=off", "shared_buffers=32MB", *settings]
        self._names = count()
        self._keeper = None
        self._root = Path(tempfile.mkdtemp(prefix="bantou-postgres-"))
        self._as = {"cwd": self._root, "env": {"PATH": os.environ["PATH"]}}
        (self._root / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._root, nobody.pw_uid, nobody.pw_gid)
            os.chown(self._root / "password", nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = "-D data -U bantou -A password --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self._bin / "initdb", *options.split()], check=True, capture_output=True, **self._as
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self):
        import psycopg

        where = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
        settings = [f"--{setting}" for setting in where + self._settings]
        with open(self._root / "log", "ab") as log:
            self._keeper = subprocess.Popen(
                ["sh", "-c", KEEPER, "sh", self._bin / "postgres", "-D", "data", *settings],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._as,
            )
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self.query("SELECT 1")
                return self
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, (self._root / "log").read_text()
                time.sleep(0.02)

    def stop(self, signal="INT"):
        """INT is a fast shutdown. QUIT is a crash, which the next start recovers from."""
        if self._keeper:
            self._keeper.communicate(f"{signal}\n".encode(), PATIENCE)
            self._keeper = None

    def close(self):
        self.stop("QUIT")
        shutil.rmtree(self._root)

    @property
    def pid(self):
        return int((self._root / "data/postmaster.pid").read_text().split()[0])

    def url(self, database="postgres"):
        return f"postgresql://bantou:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def query(self, sql):
        return query(self.url(), sql)

    def new_database(self, options=""):
        """Returns the URL of a new database. `options` are those of CREATE DATABASE."""
        name = f"test_{next(self._names)}"
        self.query(f"CREATE DATABASE {name} {options}")
        return self.url(name)


def query(url, sql, *args):
    """Commits one statement, with `%s` placeholders, and returns its rows."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, args or None)
        return cursor.fetchall() if cursor.description else []


def own_cluster(case, *settings):
    """A running cluster that this test may stop and start."""
    cluster = Cluster(*settings)
    case.addCleanup(cluster.close)
    return cluster.start()


@cache
def shared_cluster():
    cluster = Cluster()
    atexit.register(cluster.close)
    return cluster.start()


def new_database(case, options=""):
    """The URL of an empty database in the shared cluster, dropped after the test."""
    cluster = shared_cluster()
    url = cluster.new_database(options)
    case.addCleanup(cluster.query, f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
    return url
