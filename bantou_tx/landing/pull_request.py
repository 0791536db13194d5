"""Keeps one pull request open for what has landed and is not yet delivered, with `gh`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.git import merges
from bantou_tx.git.repository import REPOSITORY_VARIABLES, Repository
from bantou_tx.landing import pull_request_text
from bantou_tx.landing.pull_request_text import Text
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.text.masking import without_login
from bantou_tx.times import MINUTE
from bantou_tx.work import audit
from bantou_tx.work.base import FOLLOWED, Base
from bantou_tx.work.users_branch import UsersBranch

TARGET = "refs/bantou-pull-request/base"
TOLD, PROPOSED = "landing.pull_request.told", "landing.pull_request.proposed"
MOST_OUTPUT = 16 * 1024 * 1024


class Listed(msgspec.Struct, rename="camel"):
    """The fields that `gh pr list --json` is asked for."""

    url: str
    state: str
    title: str
    body: str
    base_ref_name: str
    head_ref_oid: str
    is_cross_repository: bool


class PullRequest:
    """Acts on the repository of `landing.push`, with the user's own credentials."""

    def __init__(self, store: Store, config: LiveConfig, base: Base, users_git: Repository) -> None:
        self._store = store
        self._config = config
        self._base = base
        self._git = users_git
        self._remote = config.current.landing.push
        self._is_applied: dict[tuple[str, str], bool] = {}
        """By change and the target's commit, as the last look found."""

    async def bring_up_to_date(self, tip: str) -> str | None:
        """Gives its address, if one is open."""
        address = await self._address()
        with tempfile.TemporaryDirectory(prefix="bantou-gh-") as scratch:
            # With one remote gh has nothing to guess. Its `--repo` would not resolve an SSH alias.
            git = self._git.at(Path(scratch))
            await git.run("init", "--quiet", "--template=")
            await git.run("remote", "add", "--", "origin", without_login(address))
            return await self._open_or_edit(git.path, address, tip)

    async def _open_or_edit(self, place: Path, address: str, tip: str) -> str | None:
        store, head = self._store, f"--head={self._base.branch}"
        target = await self._target(address)
        known = await self._list(place, head)
        changes = await self._undelivered(tip, address, target, known)
        text = await store.read(pull_request_text.write, self._config, target, changes)
        (place / "body").write_text(text.marked_body, "utf-8")
        options = {"title": f"--title={text.title}", "base": f"--base={target}"}
        options["body"] = f"--body-file={place / 'body'}"
        if found := next((each for each in known if each.state == "OPEN"), None):
            url, there = found.url, Text(found.title, found.base_ref_name, found.body)
            ours = pull_request_text.still_ours(there)
            if ours and there.body.split() != text.marked_body.split():
                await self._gh(place, "edit", url, *(options[name] for name in sorted(ours)))
        elif await store.read(_has_news, tip, changes):
            url = (await self._gh(place, "create", head, *options.values())).rpartition("\n")[2]
        else:
            return None
        await store.write(_record, url, text, changes)
        return url

    async def _address(self) -> str:
        """`landing.push` is a remote's name, or an address already."""
        if self._remote in (await self._git.ask("remote")).split():
            return await self._git.ask("remote", "get-url", "--push", "--", self._remote)
        return self._remote

    async def _target(self, address: str) -> str:
        """The followed branch as the remote names it, or else the remote's default one."""
        users = self._base.users
        assert isinstance(users, UsersBranch)
        name = await users.name_on(self._remote)
        ref = f"refs/heads/{name}" if name else "HEAD"
        listing = await self._git.ask("ls-remote", "--symref", "--", address, ref)
        found = [line.split()[-2] for line in listing.splitlines() if line.endswith(f"\t{ref}")]
        if found and not name and found[0].startswith("refs/heads/"):
            name = found[0].removeprefix("refs/heads/")
        if not (found and name):
            lacking = f"branch {name}" if name else "default branch"
            raise Refusal(
                f"{mask_credentials(self._remote)} has no {lacking} to open the pull request"
                " against. Push that branch, or set landing.base to one that is there"
            )
        if name == self._base.branch:
            raise Refusal(f"it would merge {name} into itself. Set landing.base to another branch")
        return name

    async def _list(self, place: Path, head: str) -> list[Listed]:
        fields = ",".join(Listed.__struct_encode_fields__)
        said = await self._gh(place, "list", head, "--state=all", "--limit=30", f"--json={fields}")
        try:
            found = msgspec.json.decode(said, type=list[Listed])
        except msgspec.MsgspecError as error:
            raise Refusal(f"the answer of gh pr list cannot be read: {error}") from None
        # A fork may have a branch of the same name.
        return [each for each in found if not each.is_cross_repository]

    async def _undelivered(
        self, tip: str, address: str, target: str, known: Sequence[Listed]
    ) -> list[Capsule]:
        """The oldest first. A squash or a rebase delivers a change without its commit."""
        git = self._base.git
        await self._git.fetch(address, f"+refs/heads/{target}:{TARGET}")
        there = str(await git.commit_at(TARGET))
        merged = (f"^{each.head_ref_oid}" for each in known if each.state == "MERGED")
        options = ("--ignore-missing", "--topo-order", "--reverse", tip, f"^{there}", *merged, "--")
        order = {
            commit: n for n, commit in enumerate((await git.ask("rev-list", *options)).split())
        }
        landed = await self._store.read(queue.latest_at, "landed", audit.MOST_CAPSULES)
        ahead = [each for each in landed if each.landed_commit in order]
        earlier, self._is_applied, changes = self._is_applied, {}, []
        for capsule in sorted(ahead, key=lambda each: order[str(each.landed_commit)]):
            change = audit.change_of(capsule)
            if (is_applied := earlier.get((change, there))) is None:
                is_applied = await merges.is_applied(git, f"{change}^", change, there)
            self._is_applied[change, there] = is_applied
            changes += [] if is_applied else [capsule]
        return changes

    async def _gh(self, place: Path, *arguments: str) -> str:
        aiming = ("GH_REPO", "GH_FORCE_TTY", "CLICOLOR_FORCE", *REPOSITORY_VARIABLES)
        env = {name: value for name, value in self._git.environment().items() if name not in aiming}
        argv = ("gh", "pr", *arguments)
        done = await self._git.runner.run(argv, place, env, 2 * MINUTE, MOST_OUTPUT)
        if done.has_failed:
            why = "it took too long" if done.timed_out else done.stderr.strip()[-2000:]
            raise Refusal(mask_credentials(f"gh pr {arguments[0]} failed: {why}"))
        return done.stdout.strip()


def _has_news(tx: Transaction, tip: str, changes: Sequence[Capsule]) -> bool:
    """One that was closed is not opened again until something more has landed."""
    is_ahead = tip != facts.get(tx, facts.here(tx, FOLLOWED))
    return is_ahead and not set(facts.get(tx, PROPOSED, [])) >= {each.id for each in changes}


def _record(tx: Transaction, url: str, text: Text, changes: Sequence[Capsule]) -> None:
    facts.put(tx, PROPOSED, [each.id for each in changes])
    if url != facts.get(tx, TOLD):
        facts.put(tx, TOLD, url)
        said = f"A pull request into {text.base} is open: {url}\n{text.title}"
        mailbox.post(tx, HUMAN, SYSTEM, "pull_request", {"text": said, "url": url})
