import os
import signal
import socket
from pathlib import Path

from twisted.internet import reactor
from twisted.internet.protocol import Factory, Protocol
from twisted.trial.unittest import TestCase

from bantou_tx.concurrency.timers import sleep
from bantou_tx.processes.spawning import SpawnedProcess
from tests.support.waiting import is_alive, until


class SpawnedTests(TestCase):
    def spawn(self):
        child = SpawnedProcess(reactor, lambda data: None)
        child.spawn(["cat"], Path("/"), {"PATH": os.defpath})
        return child

    def kill(self, child):
        """Blocks, so that the reactor finds all of this test's events in one round."""
        os.kill(child.pid, signal.SIGKILL)
        until(lambda: not is_alive(child.pid))

    async def test_a_childs_end_does_not_close_a_connection_that_came_with_it(self):
        accepted = []

        class Accepted(Protocol):
            def connectionMade(self):
                accepted.append(self.transport)

        port = reactor.listenTCP(0, Factory.forProtocol(Accepted), interface="127.0.0.1")
        self.addCleanup(port.stopListening)
        later, earlier = self.spawn(), self.spawn()
        await sleep(reactor, 0.05)

        self.kill(earlier)
        clients = [socket.create_connection(("127.0.0.1", port.getHost().port)) for _ in range(8)]
        self.kill(later)
        await later.exited.wait()
        await sleep(reactor, 0.05)

        still_open = [bool(transport.connected) for transport in accepted]
        for client in clients:
            client.close()
        while any(transport.connected for transport in accepted):
            await sleep(reactor, 0.01)
        self.assertEqual(still_open, [True] * 8)
