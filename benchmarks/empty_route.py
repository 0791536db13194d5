"""A Klein app that does nothing: the most that any Klein server can answer."""

import sys

from klein import Klein
from twisted.internet import reactor
from twisted.web.server import Site

app = Klein()


@app.route("/rpc", methods=["POST"])
def rpc(request):
    return b"{}"


if __name__ == "__main__":
    reactor.listenTCP(int(sys.argv[1]), Site(app.resource()), interface="127.0.0.1")
    reactor.run()
