"""Run the daemon inside a Twisted program: `python embed_the_daemon.py CONFIG AGENT TEXT`."""

import os
import sys
from pathlib import Path

from twisted.internet import task
from twisted.internet.defer import Deferred

from bantou_tx.agents import turns
from bantou_tx.config.load import load
from bantou_tx.mail import mailbox
from bantou_tx.tap import Daemon


async def main(reactor, config, agent, text):
    daemon = Daemon(reactor, load(Path(config), os.environ), os.environ)
    await daemon.start()
    try:
        print("the dashboard is at", daemon.urls["rpc"])
        store, finished = daemon.core.store, Deferred()

        def follow(changes):
            for change in changes:
                if (change.kind, change.agent) == ("turn.finished", agent) and not finished.called:
                    finished.callback(change.detail["id"])

        store.watch(follow)
        await store.write(mailbox.post, agent, mailbox.HUMAN, "message", text)
        turn = await store.read(turns.get, await finished)
        print(turn.outcome, turn.result)
    finally:
        await daemon.stop()


task.react(main, sys.argv[1:])
