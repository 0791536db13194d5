"""A TCP relay in front of the test's own PostgreSQL, which can break a connection at a commit."""

import contextlib
import socket
from threading import Thread
from urllib.parse import urlsplit


class Relay:
    def __init__(self, case, url):
        self.at_commit = None
        """`before` loses the next COMMIT, and `after` loses its answer."""
        self.breaks = 0
        self._port = urlsplit(url).port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{self._server.getsockname()[1]}/")
        self._sockets = [self._server]
        case.addCleanup(lambda: _hang_up(*self._sockets))
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._server.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [client, server]
                is_deaf = []
                for pump in (self._requests, self._answers):
                    Thread(target=pump, args=(client, server, is_deaf), daemon=True).start()

    def _requests(self, client, server, is_deaf):
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                if self.at_commit and data.endswith(b" COMMIT\0"):
                    when, self.at_commit = self.at_commit, None
                    self.breaks += 1
                    if when == "before":
                        break
                    is_deaf.append(True)
                server.sendall(data)
        _hang_up(client, server)

    def _answers(self, client, server, is_deaf):
        with contextlib.suppress(OSError):
            while (data := server.recv(65536)) and not is_deaf:
                client.sendall(data)
        _hang_up(client, server)


def _hang_up(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
