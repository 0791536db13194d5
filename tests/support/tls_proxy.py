"""A reverse proxy on loopback that ends TLS, as the manual asks for one: it passes `Host` on
unchanged, adds `X-Forwarded-For`, and carries WebSockets."""

import select
import socket
import ssl
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class TlsProxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, case, tls, target_port):
        """`tls` is what `Authority.issue` gives."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.target_port = self.server_address[1], target_port
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(tls["cert"], tls["key"])
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)


class _Handler(BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
        ):
            received = b""
            while b"\r\n\r\n" not in received:
                if not (more := client.recv(65536)):
                    return
                received += more
            with socket.create_connection(("127.0.0.1", self.server.target_port)) as daemon:
                daemon.sendall(_forwarded(received))
                _relay(client, daemon)


def _forwarded(received):
    """A connection carries one request, so that none goes on without the header."""
    head, _, body = received.partition(b"\r\n\r\n")
    head = head.replace(b"Connection: keep-alive", b"Connection: close")
    return head + b"\r\nX-Forwarded-For: 192.0.2.7\r\n\r\n" + body


def _relay(client, daemon):
    while True:
        for source in [client] if client.pending() else select.select([client, daemon], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (daemon if source is client else client).sendall(data)
