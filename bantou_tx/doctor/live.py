"""Spends a few real turns on a kick, a resume and a detached worker's report."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from bantou_tx import times
from bantou_tx.agents.guards import approvals
from bantou_tx.caps.reports import REPORTS_FILE
from bantou_tx.client import Client, ClientError, discovery
from bantou_tx.client.shapes import Detail
from bantou_tx.config.schema import Config
from bantou_tx.doctor import scratch
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.doctor.scratch import ScratchDaemon
from bantou_tx.runtimes.claude.runtime import Claude
from bantou_tx.runtimes.claude.settings import USUAL_PERMISSION_MODE, ClaudeSettings
from bantou_tx.text.escaping import mask_credentials

CAP, WORKER = "doctor", "probe"
KICK = "This is a self-test of bantou. Use no tool, and answer only: OK"
RESUME = "The self-test goes on. Use no tool, and answer only: OK"
DELEGATE = (
    f"Start one worker with the id `{WORKER}`, exactly as your instructions say. Its whole task is"
    ' to call the `report` tool with the kind `done` and the text "OK". If a call is denied,'
    " try no other way. Then end your turn. When its report comes, answer only: OK"
)
WORKER_SECONDS = 180
POLL_MS = 250

ADVICE = {
    "logged_out": Claude.login_advice,
    "cannot_start": "install Claude Code, or correct session.claude and session.extraArgs",
    "account_refused": "mend the account as that says, or use another key or login",
    "usage_limit": "try again once the limit has reset",
    "overloaded": "try again later",
    "over_budget": f"its budget is ${scratch.BUDGET_USD}: put a cheaper --model in extraArgs",
    "timed_out": "check that the model's API can be reached, and session.timeoutMs",
}
SEE_LOG = "mend what its daemon.log says"
DEFAULT_ADVICE = "run `claude -p hello` with the same settings, and mend what it reports"
SESSION_ADVICE = (
    "check that claude can write to its config directory, and what session.extraArgs turns off"
)
DENIAL_ADVICE = (
    'add these to session.allowedTools ("Bash" allows every command), or change permissionMode'
)


class StepFailed(Exception):
    """Its arguments are what happened and what to do."""


def examine(config: Config, environ: Mapping[str, str]) -> Iterator[Finding]:
    """Stops at the first step that fails. Closing the iterator ends every process."""
    root = Path(tempfile.mkdtemp(prefix="bantou-doctor-")).resolve()
    daemon, has_failed = ScratchDaemon(root, config, environ), False
    check = _LiveCheck(daemon, config)
    try:
        for step in (check.start, check.kick, check.resume, check.worker, check.report):
            name = f"live {step.__name__}"
            try:
                yield ok(name, step())
            except (StepFailed, ClientError) as error:
                has_failed = True
                what, advice = error.args if isinstance(error, StepFailed) else (error, SEE_LOG)
                yield fail(name, mask_credentials(str(what)), advice)
                yield warn(name, f"its workspace and daemon.log are kept in {root}")
                break
    finally:
        check.client.close()
        daemon.close()
        if not has_failed:
            shutil.rmtree(root, ignore_errors=True)


class _LiveCheck:
    """The steps of the live check, and the turns that they have run so far."""

    def __init__(self, daemon: ScratchDaemon, config: Config) -> None:
        self.client = Client()
        self._daemon = daemon
        self._mode = ClaudeSettings.of(config.session).permission_mode or USUAL_PERMISSION_MODE
        self._turns: list[Detail] = []

    def start(self) -> str:
        daemon = self._daemon
        if not daemon.comes_up():
            raise StepFailed(f"the daemon did not start: {_end_of(daemon.log)}", SEE_LOG)
        # By its URL, since the user's WANMAN_URL would otherwise win.
        address = discovery.address_in(daemon.workspace)
        self.client = Client(str(address), token=address.token)
        return (
            f"a scratch daemon runs with your session settings and ${scratch.BUDGET_USD} to spend"
        )

    def kick(self) -> str:
        turn = self._ask(KICK)
        return f"a new cap answered, on {turn.get('model')}, billed to {turn['account']}"

    def resume(self) -> str:
        turn = self._ask(RESUME)
        # A session that claude cannot resume is replaced by one with another id.
        if turn.get("sessionId") != self._turns[0].get("sessionId"):
            raise StepFailed("the second kick started a new session", SESSION_ADVICE)
        return "a new process went on in the same session"

    def worker(self) -> str:
        turn = self._ask(DELEGATE)
        reports = self._daemon.workspace / "caps" / CAP / REPORTS_FILE
        deadline = time.monotonic() + WORKER_SECONDS
        while not reports.exists():
            # A worker's report is in that file before the worker is told so, and ends.
            if not (self._daemon.children() or reports.exists()):
                raise self._no_report(turn, "ended without a report")
            if time.monotonic() > deadline:
                raise self._no_report(turn, f"did not report within {WORKER_SECONDS} s")
            time.sleep(POLL_MS / times.SECOND)
        return f"the cap started a detached worker in {self._mode} mode, and it reported"

    def report(self) -> str:
        if self._next_turn().get("sessionId") != self._turns[0].get("sessionId"):
            raise StepFailed("the report started a new session", SESSION_ADVICE)
        tokens = sum(turn["tokens"] for turn in self._turns)
        usd = sum(turn.get("usd") or 0 for turn in self._turns)
        return f"the report resumed the cap; its turns used {tokens:,} tokens and ${usd:.2f}"

    def _ask(self, prompt: str) -> Detail:
        self.client.cap_kick(CAP, prompt)
        return self._next_turn()

    def _next_turn(self) -> Detail:
        after = self._turns[-1]["id"] if self._turns else 0
        if not (id := self.client.turn_next(CAP, after, wait_ms=times.MINUTE).get("id")):
            raise StepFailed(
                f"no turn began: the cap {self.client.agent_why(CAP)['why']}", DEFAULT_ADVICE
            )
        page = self.client.turn_events(id)
        while not page["ended"]:
            page = self.client.turn_events(id, cursor=page["cursor"], wait_ms=times.MINUTE)
        turn = self.client.turn_get(id)
        self._turns.append(turn)
        if (outcome := turn.get("outcome", "")) != "completed":
            story = " ".join(turn["story"].split())[:500]
            advice = ADVICE.get(outcome or "", DEFAULT_ADVICE)
            raise self._denial(turn) or StepFailed(f"the turn {story}", advice)
        return turn

    def _denial(self, turn: Detail) -> StepFailed | None:
        calls = [
            f"{c['tool']}: {approvals.subject_of(c['input'])[:120]}" for c in turn.get("denied", ())
        ]
        text = f"{self._mode} mode denied {'; '.join(calls)}"
        return StepFailed(text, DENIAL_ADVICE) if calls else None

    def _no_report(self, turn: Detail, what: str) -> StepFailed:
        output = self._daemon.workspace / "workers" / WORKER / "output.log"
        if not output.exists():
            text = f"the cap started no worker, and said: {turn['result'][:300]}"
            advice = "check session.permissionMode, disallowedTools and capBashSandbox"
            return self._denial(turn) or StepFailed(text, advice)
        said = _end_of(output)
        advice = "a worker is a plain `claude -p` in the cap's environment: mend what it printed"
        if "/login" in said:
            advice = f"{Claude.login_advice}: a worker does not get CLAUDE_CODE_OAUTH_TOKEN"
        elif not said:
            advice = "turn session.capBashSandbox off: the sandbox ends a cap's workers"
        return StepFailed(f"the worker {what}, and printed: {said or 'nothing'}", advice)


def _end_of(path: Path) -> str:
    return " ".join(path.read_text(errors="replace").split())[-400:]
