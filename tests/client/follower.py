"""One program for either framework: `python -m tests.client.follower twisted|asyncio CONFIG`.

txaio serves one framework to a process, so each run is a process.
"""

import json
import sys
from contextlib import aclosing

from bantou_tx.client import Client, Missed, NoDaemon, Refused


def report(**facts):
    print(json.dumps(facts), flush=True)


async def first(changes, kind):
    async with aclosing(changes):
        async for change in changes:
            if change["kind"] == kind:
                return change
    raise AssertionError(f"the stream ended before a {kind}")


async def follow(connect, config):
    async with await connect(Client(config=config)) as stream:
        calls = [stream.call("context.set", {"key": "n", "value": n}) for n in range(200)]
        report(versions=[(await each)["version"] for each in calls])
        try:
            await stream.call("task.get", {"id": "zz"})
        except Refused as refused:
            report(refused=refused.reason)

        cursor = (await stream.call("journal.read"))["cursor"]
        await stream.call("agent.send", {"to": "dev", "payload": "[[say:hello]]"})
        turn = (await first(stream.journal(cursor), "turn.started"))["detail"]["id"]
        report(said=[e["text"] async for e in stream.turn(turn) if e["type"] == "text"])

        # The loop is too busy to read, while far more pages come than are kept for it.
        keys = []
        async with aclosing(stream.journal(tail=1)) as changes:
            await anext(changes)
            for n in range(150):
                await stream.call("context.set", {"key": f"k{n}", "value": 1})
            report(ready_for_a_restart=True)
            async for change in changes:
                keys.append(change["detail"].get("key", ""))
                if keys[-1] == "k-last":
                    break
        report(keys=[key for key in keys if key.startswith("k")])
        try:
            await first(stream.journal(0), "never")
        except Missed as missed:
            report(missed=missed.count)
        url = f"{Client(config=config).address()}/as/forged.00"
    for client in (Client(url), Client(config=f"{config}.other")):
        try:
            await connect(client)
        except (Refused, NoDaemon) as error:
            report(kept_out=type(error).__name__)


def main(framework, config):
    if framework == "asyncio":
        import asyncio

        from bantou_tx.client.asyncio import connect

        asyncio.run(follow(connect, config))
    else:
        from twisted.internet.task import react

        from bantou_tx.client.twisted import connect

        react(lambda reactor: follow(lambda client: connect(reactor, client), config))


if __name__ == "__main__":
    main(*sys.argv[1:])
