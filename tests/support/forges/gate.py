"""An HTTP proxy in front of a forge, which can act between a request and its answer."""

import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import PATIENCE

_OF_ONE_HOP = ("connection", "transfer-encoding", "content-length")


class Gate(ThreadingHTTPServer):
    def __init__(self, case, port, around):
        """The forge gets each request within `around(method, path)`. The answer leaves after."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.port = f"http://127.0.0.1:{self.server_address[1]}", port
        self.around = around
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)

    def handle_error(self, request, address):
        """A client that is killed hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {k: v for k, v in self.headers.items() if k.lower() not in _OF_ONE_HOP}
        connection = HTTPConnection("127.0.0.1", self.server.port, PATIENCE)
        with self.server.around(self.command, self.path), closing(connection):
            connection.request(self.command, self.path, body or None, headers)
            answer = connection.getresponse()
            content = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in _OF_ONE_HOP:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = forward
