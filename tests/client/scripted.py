"""A server for the faults that a real daemon will not show."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = b""
RESULT = b'{"jsonrpc": "2.0", "id": 0, "result": "fine"}'
FINE = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(RESULT), RESULT)


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            {"port": self.client_address[1], "token": self.headers["Authorization"], "body": body}
        )
        answer = self.server.answers.pop(0) if self.server.answers else FINE
        self.wfile.write(answer)
        self.close_connection = answer is not FINE


def serve(case, *answers):
    """Gives these bytes in turn and hangs up after each. Later answers are `FINE`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Exchange)
    server.answers, server.requests = list(answers), []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    case.addCleanup(server.server_close)
    case.addCleanup(server.shutdown)
    return server
