"""A user's HTTP proxy, behind which each name that ends in `.test` is one port of loopback."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, case, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.port = f"http://127.0.0.1:{self.server_address[1]}", port
        self.asked = []
        """Each request's method and target, with its head."""
        self.refusal = None
        """What to answer instead."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)
        look_up = socket.getaddrinfo

        def without_the_outside(host, *args, **options):
            if host.endswith(".test"):
                raise socket.gaierror(socket.EAI_NONAME, "only the proxy knows it")
            return look_up(host, *args, **options)

        case.patch(socket, "getaddrinfo", without_the_outside)


class _Handler(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        self.server.asked.append((" ".join(head.decode().split()[:2]), head.decode()))
        if self.server.refusal is not None:
            self.wfile.write(self.server.refusal)
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.port)) as far:
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.0 200 Connection established\r\n\r\n")
            else:
                far.sendall(head + b"\r\n")
            other = {self.request: far, far: self.request}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
