"""The role of a cap: one command per turn, in one session, answered to its sender."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from msgspec import UNSET, json
from twisted.internet.defer import DeferredSemaphore

from bantou_tx.agents import sessions, subjects, turns
from bantou_tx.agents.host import Host
from bantou_tx.agents.outcomes import CONSEQUENCES, Fate, Outcome, outcome_of
from bantou_tx.agents.role import Lease, owner
from bantou_tx.agents.turn import leases
from bantou_tx.agents.turns import Turn
from bantou_tx.caps import checkout, instructions, jobs, results, state_file, wire, worker_hooks
from bantou_tx.caps.state_file import BadState, State, StateFile
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.git import locks
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.events import Finished
from bantou_tx.runtimes.launch import Launch
from bantou_tx.sandbox.network import without_proxy_on_loopback
from bantou_tx.store import Transaction
from bantou_tx.text import phrases
from bantou_tx.times import now, to_iso
from bantou_tx.workspace import changes
from bantou_tx.workspace.agent_directories import Announce
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.layout import Layout

# The sweep writes the state after a cut-off turn, and a refusal for the state leaves it alone.
LEAVES_THE_STATE = {"cut_off", "state_invalid", "state_running", "state_error"}
# The kick merely waits. After a shutdown it does too, but bantou calls that a failure.
NO_FAILURES = {name for name, then in CONSEQUENCES.items() if then.fate is Fate.WAIT} - {"shutdown"}


class Unfit(Refusal):
    """The cap cannot run as things stand."""

    def __init__(self, reason: str, text: str) -> None:
        super().__init__(text)
        self.reason = reason


class Caps:
    """Makes each cap's role once, and holds what they share."""

    def __init__(self, config: LiveConfig, layout: Layout, git: Repository, host: Host) -> None:
        self.get: Callable[[str], Cap] = cache(partial(Cap, self))
        self.config = config
        self.layout = layout
        self.git = git
        self.host = host
        self.fetching = DeferredSemaphore(config.current.session.max_concurrent)
        self.started_at = now(git.runner.clock)
        self.mcp_url = ""
        """Known once the listener is bound."""


class Cap:
    """One cap, as the supervisor sees it."""

    batch = 1
    answers_failures = True

    def __init__(self, caps: Caps, cap_id: str) -> None:
        self.id = cap_id
        self.address = wire.address(cap_id)
        self.folder = caps.layout.cap_dir(cap_id)
        self._caps = caps
        self._file = StateFile(cap_id, self.folder)
        self._center_written: str | None = None

    async def next_subject(self) -> str:
        return subjects.OWN

    async def launch(self, subject: str, announce: Announce) -> Launch:
        caps, settings = self._caps, self._caps.config.current.session
        env = caps.config.session_env
        return Launch(
            runtime=state_file.RUNTIME,
            settings=settings,
            owner=owner(caps.layout.root, self.address),
            cwd=self.folder,
            log_dir=self.folder / "logs",
            env=env | without_proxy_on_loopback(env) | worker_hooks.environment(caps.layout, env),
            system_prompt=instructions.system_prompt(self.id, caps.layout, settings, caps.mcp_url),
            keeps_workers=True,
        )

    def brief(self, tx: Transaction, lease: Lease) -> None:
        [message] = lease.messages
        try:
            self._require_fit(tx, message)
        except Refusal as refusal:
            lease.refusal = refusal
            return
        job = wire.job_in(message.kind, message.body)
        if isinstance(job, wire.Kick):
            prompt = job.prompt
        else:
            prompt = phrases.REPORT_PROMPT.format(
                worker=job.worker_id,
                kind=job.kind,
                text=job.text,
                url=self._caps.mcp_url,
                cap=self.id,
            )
        note = leases.repeat_note(tx, lease.messages)
        lease.prompt = f"{prompt}\n\n{note}" if note else prompt

    def _require_fit(self, tx: Transaction, message: Message) -> None:
        state, is_edited = self._file.load(tx)
        # Another host may have cut the last turn off, and that one cannot write the state.
        last = turns.last(tx, self.address)
        was_cut_off = last is not None and last.outcome == "cut_off" and not is_edited
        if state.state == "running" and not was_cut_off:
            raise Unfit("state_running", phrases.IS_RUNNING.format(id=self.id))
        if state.state == "error":
            raise Unfit("state_error", phrases.IS_BLOCKED.format(id=self.id))
        previous = turns.get(tx, message.turn)
        session = self._caps.config.current.session
        if previous is None or previous.outcome not in ("cut_off", "shutdown"):
            return
        if self._caps.started_at - (previous.finished_at or 0) > session.resume_within_ms:
            raise Unfit(results.TOO_LATE, results.failure_text(previous, session.timeout_ms))

    async def prepare(self, lease: Lease, announce: Announce) -> None:
        [message] = lease.messages
        job = wire.job_in(message.kind, message.body)
        await locks.clear_stale(self.folder)
        try:
            if isinstance(job, wire.Kick) and job.repo:
                await announce("its repository is being fetched")
                # `cap.kick` has looked too, but a kick before this one may have cloned since.
                # For a peer, the protocol says that another repository changes nothing.
                if not job.asker and (why := await self.mismatch(job.repo, job.branch)):
                    raise Unfit("other_repository", why)
                async with self._caps.fetching:
                    await self._check_out(job.repo, job.branch)
            make_private_directory(self.folder / "logs")
        except GitFailed as failed:
            text = phrases.GIT[failed.kind].format(command=failed.command, stderr=failed.stderr)
            raise Unfit(f"git_{failed.kind}", text) from None
        except OSError as error:
            raise Unfit(
                "directory_unusable", f"cannot use {self.folder}: {error.strerror}"
            ) from None

    async def mismatch(self, repo: str | None, branch: str | None) -> str | None:
        return await checkout.mismatch(self._caps.git.at(self.folder), repo, branch)

    async def _check_out(self, repo: str, branch: str | None) -> None:
        if (self.folder / ".git").exists():
            await self._caps.git.at(self.folder).run("fetch", "--quiet")
        elif self.folder.exists() and any(self.folder.iterdir()):
            raise Unfit("not_a_repository", phrases.NOT_A_REPO.format(path=self.folder))
        else:
            await checkout.clone(self._caps.git, repo, branch, self.folder)

    def launched(self, tx: Transaction, turn: Turn) -> None:
        mode = "resume" if turn.resumed else "new"
        cwd = str(self.folder)
        tx.record("cap.launched", self.address, mode=mode, session=turn.session_id, cwd=cwd)
        self._write_center(tx)
        if state := self._unedited(tx):
            state.state, state.retries = "running", turn.retries
            state.last_started_at = to_iso(turn.started_at)
            self._save(tx, state)

    def _write_center(self, tx: Transaction) -> None:
        center, path = jobs.center_of(tx, self.id), self.folder / jobs.CENTER_FILE
        # The store has the center, so a copy that cannot be written loses nothing.
        with suppress(OSError):
            if center != self._center_written or not path.exists():
                write_atomically(path, json.encode(jobs.Center(center)))
                self._center_written = center

    def compaction_due(self, lease: Lease, session: object) -> None:
        """A cap's claude is left as the user has set it up."""

    def judge(self, finished: Finished) -> Outcome:
        # As in bantou, a claude that gives up by itself is not run again. One that is killed is.
        if finished.ending in ("crashed", "exited"):
            return "exited" if 0 <= (finished.exit_code or 0) < 128 else "crashed"
        return outcome_of(finished.ending)

    async def fingerprint(self, lease: Lease) -> str | None:
        # Only reports form chains, so a kick need not wait for this.
        if lease.messages[0].kind != "report":
            return None
        return await changes.cap_fingerprint(self._caps.git.at(self.folder))

    def conclude(self, tx: Transaction, turn: Turn, done: list[Message]) -> None:
        session = self._caps.config.current.session
        error = (
            None if turn.outcome == "completed" else results.failure_text(turn, session.timeout_ms)
        )
        self._record(tx, turn, error, will_run_again=not done)
        is_here = not self._caps.host.elsewhere(turn)
        if turn.reason not in LEAVES_THE_STATE and is_here and self.folder.is_dir():
            self._write_result(tx, turn, None if turn.outcome in NO_FAILURES else error)
        for message in done:
            body = results.result(self.id, turn, session.timeout_ms)
            is_in_inbox = results.answer(tx, self.id, message, body)
            if not (is_in_inbox and error):
                results.note_failure(tx, turn, error)

    def _record(self, tx: Transaction, turn: Turn, error: str | None, will_run_again: bool) -> None:
        assert turn.outcome and turn.finished_at
        error = error and error[:500]
        if turn.outcome == "session_lost":
            tx.record("cap.session_lost", self.address, session=turn.session_id)
        elif will_run_again and CONSEQUENCES[turn.outcome].fate is Fate.RETRY:
            most = self._caps.config.current.session.max_retries
            tx.record("cap.retried", self.address, retry=turn.retries + 1, most=most, error=error)
        elif turn.outcome not in ("refused", "cut_off"):
            ms = turn.finished_at - turn.started_at
            ending = {"session": turn.session_id, "ms": ms, "retries": turn.retries, "error": error}
            tx.record("cap.finished", self.address, **ending)

    def _write_result(self, tx: Transaction, turn: Turn, error: str | None) -> None:
        if state := self._unedited(tx):
            state.state = "failed" if error else "idle"
            state.last_error, state.retries = error[:4000] if error else UNSET, turn.retries
            state.last_started_at = to_iso(turn.started_at)
            state.last_finished_at = to_iso(tx.now)
            self._save(tx, state)

    def _unedited(self, tx: Transaction) -> State | None:
        """None if a person has changed the state during the turn, and their word must stand."""
        try:
            state, is_edited = self._file.load(tx)
        except BadState:
            return None
        return None if is_edited and state.state != "running" else state

    def _save(self, tx: Transaction, state: State) -> None:
        state.session_id = sessions.get(tx, self.address, state_file.RUNTIME)
        self._file.save(tx, state)

    def mark_swept(self, tx: Transaction, state: State) -> None:
        jobs.enrol(tx, self.id, self.folder)
        self._file.load(tx)
        self._save(tx, state)


def folders(parent: Path) -> list[Path]:
    """The caps' or the workers' directories, sorted by id."""
    found = parent.glob("*/")
    return sorted(path for path in found if wire.is_id(path.name) and path.is_dir())
