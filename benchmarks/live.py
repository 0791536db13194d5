"""`/ws`: how soon output is seen, how fast mail goes in, and what viewers cost a turn."""

import json
import os
import re
import selectors
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from benchmarks import rpc, scripted
from benchmarks.bench import free_port
from benchmarks.table import Row, medians, more, ms, timed, within
from tests.support.daemon import member
from tests.support.waiting import until
from tests.support.websocket import WebSocket, call, header

STARTED = re.compile(rb'"turn\.started".*?"id":(\d+)')
VIEWERS = 50
PIPELINED = 20_000
# Lets both servers go back to sleep, as they do between a model's lines.
REST_SECONDS = 0.01
STAMP_EACH_CUE = """
    begin()
    for _ in open({cues!r}):
        speak(repr(time.monotonic()))
    finish()
"""


def output(bench):
    cues, port = bench.scratch() / "cues", free_port()
    os.mkfifo(cues)
    session = scripted.session(bench, STAMP_EACH_CUE.format(cues=str(cues)))
    daemon = bench.daemon(
        {"agents": [member("dev")], "session": session, "sandbox": {"write": [str(cues)]}}
    ).start()
    bare = bench.serve([sys.executable, "-m", "benchmarks.bare_echo", str(port)], port)
    subscriber, echo = (
        bench.enter_context(closing(WebSocket(url))) for url in (daemon.urls["rpc"], bare)
    )
    daemon.send("dev", "Go.")
    subscriber.call("turn.subscribe", id=until(daemon.turns)[0]["id"])
    cue = bench.enter_context(cues.open("wb", buffering=0))

    def line():
        time.sleep(REST_SECONDS)
        cue.write(b"\n")
        while True:
            for event in subscriber.notification()[1]["events"]:
                if event["type"] == "text":
                    return time.monotonic() - float(event["text"])

    def echoed():
        time.sleep(REST_SECONDS)
        return timed(lambda: (echo.send({"text": "A line."}), echo.receive()))

    ours, base = medians(300, line, echoed)
    limit = 3 * base + 0.005
    yield Row(
        "A child's line to a subscriber",
        ms(ours),
        f"bare WebSocket echo: {ms(base)}",
        f"{ours / base:.1f}x",
        "< 3x + 5 ms",
        ours < limit,
    )


def sends(bench):
    ours, peer = bench.team([member("dev")], headless=True)
    pipelined, theirs = medians(3, partial(_pipelined_rate, ours), partial(rpc.best_rate, peer))
    yield more("Pipelined sends on `/ws`, with fsync", pipelined, "peer's best, without", theirs, 3)


def _pipelined_rate(url):
    """One call to a frame. The answers are only counted, so that the client costs little."""
    text = json.dumps(rpc.SEND).encode()
    frames, answers = (header(len(text)) + text) * PIPELINED, bytearray()
    with closing(WebSocket(url)) as client, ThreadPoolExecutor(1) as writer:
        began, answered = time.perf_counter(), 0
        writer.submit(client.socket.sendall, frames)
        while answered < PIPELINED:
            data = client.socket.recv(1 << 20)
            assert data, "the daemon closed the connection"
            answers += data
            # No byte of ASCII text is that of a text frame's start.
            answered += data.count(b"\x81")
        while answers.count(b'"result"') < PIPELINED and b'"error"' not in answers:
            answers += client.socket.recv(1 << 20)
        elapsed = time.perf_counter() - began
    assert b'"error"' not in answers, answers[-500:]
    return PIPELINED / elapsed


def viewers(bench):
    daemon = bench.daemon({"agents": [member("dev", "idle_cached")]}).start()

    def turn(count):
        with _watching(daemon.urls["rpc"], count):
            # What the last turn and its viewers set off must not fall on this one.
            time.sleep(0.4)
            sent = time.time()
            number = daemon.send("dev", "[[bash:echo one]] [[bash:echo two]] [[bash:echo three]]")
            return daemon.settled(number)["finishedAt"] / 1000 - sent

    medians(2, partial(turn, 1))
    # In this order, whatever claude does at every second turn falls on both alike.
    found = medians(11, *(partial(turn, count) for count in (VIEWERS, 0, 0, VIEWERS)))
    watched, alone = (found[0] + found[3]) / 2, (found[1] + found[2]) / 2
    work = f"A warm turn of three commands, {VIEWERS} viewers subscribed"
    yield within(work, watched, "none", alone, 1.1)


@contextmanager
def _watching(url, count):
    """Viewers of the next turn, with the dashboard's subscriptions."""
    with ExitStack() as stack:
        reader = stack.enter_context(ThreadPoolExecutor(1))
        selector = stack.enter_context(selectors.DefaultSelector())
        for _ in range(count):
            viewer = stack.enter_context(closing(WebSocket(url)))
            viewer.call("approval.attend")
            viewer.call("journal.subscribe", tail=10)
            viewer.call("tools.subscribe")
            selector.register(viewer.socket, selectors.EVENT_READ, viewer)
        reading = reader.submit(_follow_a_turn, selector)
        yield
        reading.result()


def _follow_a_turn(selector):
    """Each viewer subscribes to the turn once the journal tells it of one, and reads to its end."""
    while selector.get_map():
        for key, _ in selector.select():
            data = key.fileobj.recv(1 << 20)
            assert data, "the daemon dropped a viewer"
            if started := STARTED.search(data):
                key.data.send(call("turn.subscribe", id=int(started[1]), tail=True))
            if b'"ended":true' in data:
                selector.unregister(key.fileobj)
