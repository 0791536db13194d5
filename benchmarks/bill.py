"""What the same work costs in input tokens, as the stand-in model prices its own cache."""

import subprocess
from functools import partial

from benchmarks.table import Row
from tests.support.cache import PromptCache
from tests.support.clis import CLAUDE, CODEX, clean_env, session_config
from tests.support.daemon import member, request
from tests.support.git import commit, git
from tests.support.waiting import until

AGENTS = ("ada", "ben", "cy", "dot", "eve")
JOBS = [(AGENTS[n % len(AGENTS)], f"Job {n}: look at the project, and report.") for n in range(15)]
COMMANDS = "[[bash:ls]] [[bash:git log --oneline]] [[bash:cat NOTES.md]] [[say:Done.]]"
NOTES = "Run the tests before you commit. Keep each function short.\n" * 5


def repository(bench):
    project = bench.scratch()
    git(project, "init", "--initial-branch=main")
    commit(project, dict.fromkeys(("NOTES.md", "CLAUDE.md", "AGENTS.md"), NOTES), "Begin")
    return project


def bare(bench, runtime, prompt, cwd, home, *more):
    """One run of the CLI as it comes, with its checks of permission off, as ours are."""
    session = session_config(bench.model, home)
    argv = {
        "claude": [CLAUDE, "-p", "--model=sonnet", "--permission-mode=bypassPermissions"],
        "codex": [CODEX, "exec", *session["codexArgs"], "--sandbox=danger-full-access"],
    }[runtime]
    env = clean_env(home) | session["env"] | {"IS_SANDBOX": "1"}
    options = {"cwd": cwd, "env": env, "capture_output": True, "text": True}
    subprocess.run([*argv, *more], input=prompt, check=True, **options)


def billed(model, work):
    """From an empty cache. Returns the requests that it took."""
    model.cache, first = PromptCache(), len(model.requests)
    work()
    return model.requests[first:]


def row(work, ours, name, theirs, target=None):
    ratio = ours / theirs
    found = Row(work, f"{ours:,.0f} tokens", f"{name}: {theirs:,.0f}", f"{ratio:.2f}x")
    if target:
        found.target, found.is_met = f"≤ {target}x", ratio <= target
    return found


def total(requests):
    return sum(each.tokens.billed for each in requests)


def _bare_jobs(bench, runtime):
    project, root = repository(bench), bench.scratch()
    for agent in AGENTS:
        git(project, "worktree", "add", "--quiet", str(root / agent))
    for agent, job in JOBS:
        bare(bench, runtime, job, root / agent, root / "home")


def _sent_jobs(model, url):
    for agent, job in JOBS:
        call = {"method": "agent.send", "params": {"from": "cli", "to": agent, "payload": job}}
        request(f"{url}/rpc", {"jsonrpc": "2.0", "id": 1, **call})
        model.wait_for(lambda each, job=job: job in each.prompt and each.step == 3)
        until(lambda: {a["state"] for a in request(f"{url}/health")[1]["agents"]} == {"idle"})


def _short_jobs(runtime, bench):
    model = bench.model
    model.script = lambda _: COMMANDS
    agents = [member(name, runtime=runtime) for name in AGENTS]
    config = {"agents": agents, "gitRoot": str(repository(bench))}
    daemon = bench.daemon(config | {"session": {"permissionMode": None}}).start()
    ours = billed(model, partial(_sent_jobs, model, daemon.urls["rpc"]))
    daemon.stop()
    theirs = billed(model, partial(_bare_jobs, bench, runtime))
    assert len(ours) == len(theirs), "both must have done the same work"
    name = {"claude": "bare `claude -p`", "codex": "bare `codex exec`"}[runtime]
    yield row(f"The bill of 15 short jobs, {runtime}", total(ours), name, total(theirs), 0.5)
    yield row(f"A first request, {runtime}", sum(ours[0].tokens), name, sum(theirs[0].tokens))


WORKLOADS = {f"bill-{runtime}": partial(_short_jobs, runtime) for runtime in ("claude", "codex")}
