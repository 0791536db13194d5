"""A stand-in for db9's API, and a relay that makes a database hang. Both run in threads."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TOKEN = "made-up-db9-token-0123456789"


class Db9(ThreadingHTTPServer):
    """Whichever database it creates is the one at `url`."""

    def __init__(self, case, url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.databases, self.calls = url, [], []
        self.config = {"token": TOKEN, "baseUrl": f"http://127.0.0.1:{self.server_port}/api/"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)

    def add(self, name, state="ACTIVE", **fields):
        """As db9's SDK declares it."""
        url = urlsplit(self.url)
        login = {
            "admin_user": "admin",
            "connection_string": self.url.replace(f":{url.password}@", "@"),
        }
        self.databases.append(
            {"id": f"db{len(self.databases)}", "name": name, "state": state, **login, **fields}
        )
        return self.databases[-1]

    def create(self, body):
        return self.add(body["name"]) | {"admin_password": urlsplit(self.url).password}

    def connect_token(self, body):
        url = urlsplit(self.url)
        where = {"host": url.hostname, "port": url.port, "database": url.path[1:]}
        return {"user": url.username, "token": url.password, "expires_in_seconds": 900, **where}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer({"": lambda: self.server.databases})

    def do_POST(self):
        body, db9 = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server
        tokens = [f"/{each['id']}/connect-token" for each in db9.databases]
        acts = dict.fromkeys(tokens, lambda: db9.connect_token(body))
        self._answer({"": lambda: db9.create(body), **acts})

    def _answer(self, acts):
        path = urlsplit(self.path).path.removeprefix("/api/customer/databases")
        self.server.calls.append(f"{self.command} {path}".strip())
        credential = self.headers["authorization"]
        if path not in acts:
            status, body = 200, "a page about something else"
        elif credential != f"Bearer {TOKEN}":
            status, body = 401, {"error": "unauthorized", "message": f"unknown: {credential}"}
        else:
            status, body = 200, acts[path]()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


class Relay:
    """While `is_frozen`, it swallows what it is sent and keeps each connection open."""

    def __init__(self, case, url):
        self.is_frozen = False
        self.swallowed = 0
        self._port = urlsplit(url).port
        self._sockets = [socket.create_server(("127.0.0.1", 0))]
        self.url = url.replace(f":{self._port}/", f":{self._sockets[0].getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()
        case.addCleanup(self._close)

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._sockets[0].accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for ends in (near, far), (far, near):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.is_frozen:
                    self.swallowed += 1
                else:
                    target.sendall(data)
            if not self.is_frozen:
                target.shutdown(socket.SHUT_RDWR)

    def _close(self):
        for each in self._sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)
