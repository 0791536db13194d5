"""A webhook on a free loopback port that keeps what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATH = "/services/s3cr3t"


class Receiver(ThreadingHTTPServer):
    def __init__(self, case):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{PATH}"
        self.status = 200
        """With None it never answers."""
        self.posts = []
        self.on_post = lambda: None
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        for step in self.server_close, self.shutdown, self.closing.set:
            case.addCleanup(step)

    @property
    def bodies(self):
        return [json.loads(post.body) for post in self.posts]

    @property
    def texts(self):
        return [[notice["text"] for notice in body["notices"]] for body in self.bodies]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status = self.server.status
        self.server.posts.append(self)
        self.server.on_post()
        if status:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
        # The body never ends.
        self.server.closing.wait()

    do_GET = do_POST

    def log_message(self, *args):
        pass
