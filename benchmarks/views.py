"""The dashboard in Chromium, on a daemon with a great deal to show and on one with next to none."""

from contextlib import closing
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks import scripted
from benchmarks.load import Connection, call
from benchmarks.table import Row, medians, within
from tests.dashboard.browser import CHROMIUM, DESK, ONLY_LOOPBACK
from tests.support.daemon import member

AGENTS, TASKS, TRANSCRIPT_BYTES = 200, 10_000, 50_000_000
STATUSES = ("done", "review", "failed", "blocked", "in_progress")
VIEWS = ("", "agents", "agents/a0", "turns/1", "tasks", "graph", "timeline", "cost", "peers")
"""Those that show agents, tasks or turns."""
CHILD = """
    greet()
    is_long = "At length" in json.dumps(hear())
    say(type="system", subtype="init", session_id=str(os.getpid()), model="m")
    text = "I have read `src/main.py`, and **one** of its tests fails. " * 8
    call = {{"type": "tool_use", "name": "Bash", "input": {{"command": "make test"}}}}
    result = {{"type": "tool_result", "content": "test_something ... ok\\n" * 200}}
    for step in range({size} // 5000 if is_long else 1):
        speak(text)
        say(type="assistant", message={{"content": [call | {{"id": str(step)}}]}})
        say(type="user", message={{"content": [result | {{"tool_use_id": str(step)}}]}})
    used = {{"m": {{"inputTokens": 1000, "outputTokens": 100, "costUSD": 0.01}}}}
    say(result="Done.", is_error=False, subtype="success", type="result", modelUsage=used)
    sys.stdin.read()
"""
# A view is open once it has been drawn with its data, and laid out.
WHEN_OPEN = """
window.whenOpen = () => new Promise((resolve) => {
  const old = document.querySelector("main > .page");
  new MutationObserver((_, observer) => {
    const page = document.querySelector("main > .page");
    if (!page || page === old) return;
    observer.disconnect();
    page.offsetHeight;
    resolve(performance.now() / 1000);
  }).observe(document, { childList: true, subtree: true });
});
window.loaded = whenOpen();
"""
SWITCH = """async (view) => {
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 10)));
  const [began, opened] = [performance.now() / 1000, whenOpen()];
  location.hash = `/${view}`;
  return (await opened) - began;
}"""


def _daemon(bench, agents, prompt):
    """Each agent has had one turn, and the first was given `prompt`."""
    team = [member(f"a{number}") for number in range(agents)]
    session = scripted.session(bench, CHILD.format(size=TRANSCRIPT_BYTES))
    daemon = bench.daemon({"agents": team, "session": session}).start()
    daemon.settled(daemon.send("a0", prompt))
    for number in [daemon.send(agent["name"], "Go.") for agent in team[1:]]:
        daemon.settled(number)
    return daemon


def _add_tasks(url):
    """In chains of four."""
    with closing(Connection(url)) as connection:
        for batch in range(TASKS // 500):
            if batch % 4 == 0:
                needs = [[]] * 500
            calls = [
                call("task.create", title=f"Task {batch} of part {part}", dependsOn=needed)
                for part, needed in enumerate(needs)
            ]
            needs = [[reply["result"]["id"]] for reply in connection.post("/rpc", calls)]
            moved = zip(needs, STATUSES * 20, strict=False)
            connection.post("/rpc", [call("task.update", id=id, status=to) for [id], to in moved])


def _load(page, url, view):
    page.goto("about:blank")
    page.goto(f"{url}/#/{view}", wait_until="commit")
    return page.evaluate("loaded")


def _switch(page, url, view):
    if not page.url.startswith(url):
        _load(page, url, view)
    page.evaluate(SWITCH, "search")
    return page.evaluate(SWITCH, view)


def _compare(work, sample, rounds, bench):
    if not CHROMIUM:
        yield Row(work, "no Chromium is on PATH")
        return
    daemons = _daemon(bench, AGENTS, "At length."), _daemon(bench, 1, "Go.")
    _add_tasks(daemons[0].urls["rpc"])
    playwright = bench.enter_context(sync_playwright())
    browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[ONLY_LOOPBACK])
    bench.callback(browser.close)
    samplers = []
    for daemon in daemons:
        page = browser.new_page(viewport=DESK)
        page.add_init_script(WHEN_OPEN)
        samplers.append(partial(sample, page, daemon.urls["rpc"]))
        samplers[-1]("")
    for view in VIEWS:
        full, empty = medians(rounds, *(partial(each, view) for each in samplers))
        yield within(f"{work} `#/{view}`, full", full, "empty", empty, 2)


WORKLOADS = {
    "views-load": partial(_compare, "Loading", _load, 3),
    "views-switch": partial(_compare, "Switching to", _switch, 9),
}
