import os

from twisted.internet import reactor
from twisted.trial.unittest import TestCase

from bantou_tx.processes.terminal import Terminal


class Closing(TestCase):
    async def test_keys_that_nobody_reads_keep_no_descriptor_open(self):
        terminal = Terminal(reactor, lambda: None)
        descriptor = terminal.fileno()
        terminal.write(b"line\n" * 100_000)
        terminal.close()
        await terminal.closed.wait()
        self.assertRaises(OSError, os.fstat, descriptor)
