"""What the same work costs in input tokens, as the stand-in model prices its own cache."""

import re
import subprocess
from functools import partial

from benchmarks.table import Row
from tests.support.cache import PromptCache
from tests.support.clis import CLAUDE, CODEX, clean_env, session_config
from tests.support.daemon import member, request
from tests.support.git import commit, git
from tests.support.waiting import until

BARE = {"claude": "bare `claude -p`", "codex": "bare `codex exec`"}
AGENTS = ("ada", "ben", "cy", "dot", "eve")
JOBS = [(AGENTS[n % len(AGENTS)], f"Job {n}: look at the project, and report.") for n in range(15)]
COMMANDS = "[[bash:ls]] [[bash:git log --oneline]] [[bash:cat NOTES.md]] [[say:Done.]]"
NOTES = "Run the tests before you commit. Keep each function short.\n" * 5
SOURCE = "".join(f"def step_{n}(value):\n    return value + {n}\n\n" for n in range(200))
"""8 kB."""
TASKS, READS = 6, 10
SECONDS_PER_REQUEST = 20


def repository(bench):
    project = bench.scratch()
    git(project, "init", "--initial-branch=main")
    files = dict.fromkeys(("NOTES.md", "CLAUDE.md", "AGENTS.md"), NOTES)
    commit(project, files | {f"src/part{n}.py": SOURCE for n in range(READS)}, "Begin")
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


def billed(model, work, seconds_per_request=0):
    """From an empty cache. Returns the requests that it took."""
    model.cache, first = PromptCache(seconds_per_request), len(model.requests)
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
    name = BARE[runtime]
    yield row(f"The bill of 15 short jobs, {runtime}", total(ours), name, total(theirs), 0.5)
    yield row(f"A first request, {runtime}", sum(ours[0].tokens), name, sum(theirs[0].tokens))


def _steps(reads, *commands):
    commands = (*(f"cat src/part{n}.py" for n in range(reads)), *commands)
    return "".join(f"[[bash:{command}]]" for command in commands) + "[[say:Done.]]"


def _mission_script(request):
    """The lead reads and plans, a developer reads and changes, and the reviewer reads the diff."""
    prompt = request.prompt
    if "The goal" in prompt:
        creating = (f"bantou task create 'Part {n}' --assign dev" for n in range(TASKS))
        return _steps(READS // 2, "; ".join(creating))
    if "Review capsule" in prompt:
        return _steps(1, *re.findall(r"`((?:git diff|bantou capsule approve) [^`]+)`", prompt))
    if part := re.search(r'"title":"Part (\d)', prompt):
        committing = "git add . && git commit -qm Change && bantou submit"
        return _steps(READS, f"echo new > new{part[1]}.txt", committing)
    return _steps(0)


def _team_mission(daemon):
    daemon.send("lead", "The goal: add six parts.")
    until(lambda: len(daemon.rpc("task.list", status="done")["tasks"]) == TASKS, timeout=600)
    until(lambda: not any(a["queued"] or a.get("turn") for a in daemon.rpc("agent.list")["agents"]))


def _bare_mission(bench, runtime, prompts):
    """The same turns in the same order, as if a script of the user's ran them for nothing."""
    project, home, has_led = repository(bench), bench.scratch(), False
    resume = {"claude": ["--continue"], "codex": ["resume", "--last", "-"]}[runtime]
    for agent, prompt in prompts:
        # The lead has a home of its own, so that its session is the latest there.
        more = resume if agent == "lead" and has_led else []
        bare(bench, runtime, prompt, project, home / agent, *more)
        has_led |= agent == "lead"


def _mission(runtime, bench):
    model = bench.model
    model.script = _mission_script
    roles = {"lead": "idle_cached", "dev": "on-demand", "reviewer": "on-demand"}
    agents = [
        member(name, kind, runtime=runtime, starterGuide=name) for name, kind in roles.items()
    ]
    config = {"agents": agents, "gitRoot": str(repository(bench))}
    config |= {"landing": {"reviewer": "reviewer"}}
    daemon = bench.daemon(config | {"session": {"permissionMode": None, "maxConcurrent": 1}})
    ours = billed(model, partial(_team_mission, daemon.start()), SECONDS_PER_REQUEST)
    daemon.stop()
    prompts = [(each.agent, each.prompt) for each in ours if each.step == 0]
    theirs = billed(model, partial(_bare_mission, bench, runtime, prompts), SECONDS_PER_REQUEST)
    assert len(ours) == len(theirs), "both must have done the same work"
    yield row(f"The bill of a long mission, {runtime}", total(ours), BARE[runtime], total(theirs))
    turns = [agent for agent, _ in prompts]
    counts = ", ".join(f"{turns.count(agent)} of the {agent}" for agent in roles)
    yield Row(f"Turns for its {TASKS} tasks, {runtime}", counts)


WORKLOADS = {
    f"bill-{name}-{runtime}": partial(workload, runtime)
    for name, workload in (("jobs", _short_jobs), ("mission", _mission))
    for runtime in BARE
}
