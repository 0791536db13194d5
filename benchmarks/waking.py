"""From a message to the model's request, with the real CLIs."""

import itertools
import json
import random
import subprocess
import time
from contextlib import closing
from functools import partial

from benchmarks.load import Connection
from benchmarks.table import faster, medians
from tests.support.clis import OPENCODE
from tests.support.daemon import member, request
from tests.support.waiting import until

TARGETS = {"idle_cached": 6, "on-demand": 3, "24/7": 50}
STEER_TARGET = 6
OPENCODE_TARGET = 5
# Long enough for either server to have finished whatever the last turn set off.
REST_SECONDS = 1

_serial = itertools.count()


def _rest(url):
    until(lambda: request(f"{url}/health")[1]["agents"][0]["state"] == "idle")
    time.sleep(REST_SECONDS)


def _to_request(model, url, text="", **more):
    tag = f"<{next(_serial)}>"
    with closing(Connection(url)) as connection:
        sent = time.monotonic()
        connection.rpc("agent.send", to="dev", payload=f"{tag} {text}", **more)
        return model.wait_for(tag).at - sent


def message_to_request(model, lifecycle, url):
    if lifecycle == "24/7":
        # A server that looks for mail on a timer must be met anywhere in its period.
        time.sleep(random.uniform(0, 10))
    delay = _to_request(model, url)
    _rest(url)
    return delay


def _steer(model, url):
    _to_request(model, url, "busy")
    time.sleep(0.3)
    delay = _to_request(model, url, "change course", priority="steer")
    _rest(url)
    return delay


def _compare(bench, runtime, lifecycle, sample, rounds):
    agents = [member("dev", lifecycle, runtime=runtime)]
    ours = bench.daemon({"agents": agents}).start().urls["rpc"]
    # wanman refuses to start with this pair.
    theirs = None if (runtime, lifecycle) == ("codex", "idle_cached") else bench.peer(agents, {})
    samplers = [url and partial(sample, url) for url in (ours, theirs)]
    medians(1, *samplers)
    return medians(rounds, *samplers)


def _wake(runtime, lifecycle, bench):
    sample = partial(message_to_request, bench.model, lifecycle)
    ours, theirs = _compare(bench, runtime, lifecycle, sample, 5 if lifecycle == "24/7" else 11)
    target = TARGETS[lifecycle] if runtime == "claude" else None
    yield faster(
        f"Message to model request, `{lifecycle}`, {runtime}", ours, "peer", theirs, target
    )


def _steering(runtime, bench):
    def script(asked):
        return "[[slow:60]]" if "busy" in asked.prompt and "change" not in asked.prompt else None

    bench.model.script = script
    ours, theirs = _compare(bench, runtime, "on-demand", partial(_steer, bench.model), 9)
    target = STEER_TARGET if runtime == "claude" else None
    yield faster(f"Steer to model request, {runtime}", ours, "peer", theirs, target)


def _opencode(bench):
    """No peer runs it. Both sides have its whole list of models, as a user's does."""
    daemon = bench.daemon({"agents": [member("dev", "idle_cached", runtime="opencode")]})
    env = daemon.config["session"]["env"]
    del env["OPENCODE_MODELS_PATH"]
    daemon.configure({})
    url, cwd = daemon.start().urls["rpc"], bench.scratch()
    # Its request for a title would otherwise be taken for the prompt's, and npm is out of reach.
    config = json.loads(env["OPENCODE_CONFIG_CONTENT"]) | {"agent": {"title": {"disable": True}}}
    bare = (
        daemon.env
        | env
        | {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
    )

    def cold():
        tag, sent = f"<{next(_serial)}>", time.monotonic()
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run([OPENCODE, "run", tag], cwd=cwd, env=bare, check=True, **quiet)
        return bench.model.wait_for(tag).at - sent

    samplers = partial(message_to_request, bench.model, "idle_cached", url), cold
    medians(1, *samplers)
    ours, theirs = medians(9, *samplers)
    work = "Message to model request, `idle_cached`, opencode"
    yield faster(work, ours, "cold `opencode run`", theirs, OPENCODE_TARGET)


WORKLOADS = {
    "wake-opencode": _opencode,
    **{
        f"wake-{lifecycle}-{runtime}": partial(_wake, runtime, lifecycle)
        for lifecycle in TARGETS
        for runtime in ("claude", "codex")
    },
    **{f"steer-{runtime}": partial(_steering, runtime) for runtime in ("claude", "codex")},
}
