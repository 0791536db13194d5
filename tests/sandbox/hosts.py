"""The other hosts of the made-up network: package registries, a git server and the user's proxy."""

import base64
import functools
import hashlib
import io
import json
import select
import socket
import ssl
import sys
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.certificates import Authority
from tests.support.git import commit, git, write

THIS_MACHINE, LAN = "192.168.77.2", "192.168.77.1"
INTERNET, LINK_LOCAL = "198.51.100.10", "169.254.77.1"
REGISTRY, BEHIND_THE_PROXY = "registry.test", "far.test"
"""This machine cannot look the second one up."""
LOGINS = "platform.claude.com"
PROXY = f"http://ann:pr0xy-passw0rd@{LAN}:3128"
DIRECTORY = "MADE_UP_HOSTS"


def archive(kind, files):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as packed:
            for name, text in files.items():
                packed.writestr(name, text)
    else:
        with tarfile.open(fileobj=data, mode="w:gz") as packed:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text)
                packed.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def registry(url):
    """A package called `tiny` for each tool."""
    about = {"name": "tiny", "version": "1.0.0"}
    wheel = {
        "tiny.py": "ANSWER = 42\ndef main(): print('pip', ANSWER)\n",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "tiny-1.0.dist-info/entry_points.txt": "[console_scripts]\ntiny = tiny:main\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
    module = {"package/package.json": json.dumps(about), "package/index.js": "module.exports = 42"}
    versions = {"1.0.0": about | {"dist": {"tarball": f"{url}/npm/tiny.tgz"}}}
    manifest = '[package]\nname = "tiny"\nversion = "1.0.0"\n'
    source = {"tiny-1.0.0/Cargo.toml": manifest, "tiny-1.0.0/src/lib.rs": "pub const N: u8 = 42;"}
    crate = archive("tar", source)
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}}
    go = {"go.mod": "module example.test/tiny\n", "tiny.go": "package tiny\nconst N = 42\n"}
    return {
        "pip/tiny/tiny-1.0-py3-none-any.whl": archive("zip", wheel),
        "npm/tiny": json.dumps(about | {"dist-tags": {"latest": "1.0.0"}, "versions": versions}),
        "npm/tiny.tgz": archive("tar", module),
        "cargo/config.json": json.dumps({"dl": f"{url}/cargo/{{crate}}.crate"}),
        "cargo/ti/ny/tiny": json.dumps(entry | {"cksum": hashlib.sha256(crate).hexdigest()}),
        "cargo/tiny.crate": crate,
        "go/example.test/tiny/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
        "go/example.test/tiny/@v/v1.0.0.mod": go["go.mod"],
        "go/example.test/tiny/@v/v1.0.0.zip": archive(
            "zip", {f"example.test/tiny@v1.0.0/{name}": text for name, text in go.items()}
        ),
        "hello": "hello\n",
    }


class Files(SimpleHTTPRequestHandler):
    def log_message(self, format, *args):
        pass


class Proxy(Files):
    def do_CONNECT(self):
        login = base64.b64encode(PROXY[len("http://") :].partition("@")[0].encode()).decode()
        if self.headers["Proxy-Authorization"] != f"Basic {login}":
            self.send_error(407)
            return
        if not (port := {f"{BEHIND_THE_PROXY}:443": 8443, f"{LOGINS}:443": 9443}.get(self.path)):
            self.send_error(403)
            return
        with socket.create_connection((INTERNET, port)) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class Logins(Files):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        renewed = {"access_token": "renewed-login", "refresh_token": "next", "expires_in": 28800}
        body = json.dumps(renewed | {"scope": "user:inference"}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" + body)


def serve(port, handler, tls=None):
    server = ThreadingHTTPServer(("", port), handler)
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls["cert"], tls["key"])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main(directory):
    authority = Authority(directory)
    for port, name in (443, REGISTRY), (8443, BEHIND_THE_PROXY):
        top = directory / name
        for path, data in registry(f"https://{name}").items():
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(data if isinstance(data, bytes) else data.encode())
        git(top, "init", "--initial-branch=main", "tiny")
        commit(top / "tiny", {"answer": "git 42\n"})
        git(top / "tiny", "update-server-info")
        serve(port, functools.partial(Files, directory=top), authority.issue(name))
    serve(9443, Logins, authority.issue(LOGINS))
    serve(80, functools.partial(Files, directory=directory / REGISTRY))
    serve(3128, Proxy)
    names = f"127.0.0.1 localhost\n{INTERNET} {REGISTRY} other.test\n{LAN} nas.test\n"
    write(directory, {"hosts": names, "resolv.conf": "nameserver 127.0.0.1\n"})
    (directory / "run").mkdir()
    (directory / "run").chmod(0o777)
    directory.chmod(0o755)
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
