"""Which of the user's branches the team's work is based on."""

from twisted.internet.defer import DeferredLock

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.config.schema import Config, LandingConfig
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.store import Store, Transaction, facts

PINNED = "landing.base"
FETCHED = "refs/bantou-base/"
"""Not `refs/remotes/`, which the user's `push --force-with-lease` relies on."""


def pin(tx: Transaction, name: str | None) -> None:
    """With None, it is chosen again."""
    facts.put(tx, facts.here(tx, PINNED), name)


def pinned(tx: Transaction) -> str | None:
    name: str | None = facts.get(tx, facts.here(tx, PINNED))
    return name


class UsersBranch:
    """`landing.base`, or else the branch that the user had checked out when the team began."""

    def __init__(self, store: Store, config: Config, users_git: Repository) -> None:
        self.name = ""
        """Empty while none is followed."""
        self._store = store
        self._landing = config.landing
        self._prefix = config.worktree.branch_prefix
        self._git = users_git.as_daemon()
        self._remote: str | None = None
        self._fetching = DeferredLock()
        self._fetched_at: int | None = None

    async def ref(self) -> str | None:
        if base := self._landing.base:
            self.name = base
            if self._fetched_at is None:
                await self.fetch(unless_within=0)
            return (FETCHED if await self._remote_of(base) else "refs/heads/") + base
        name = await self._store.read(pinned)
        is_unknown = name is None or (name and not await self._git.tip_of(name))
        if is_unknown and (name := await self._choose()) is not None:
            await self._store.write(pin, name)
        self.name = name or ""
        return f"refs/heads/{name}" if name else None

    async def fetch(self, unless_within: int) -> None:
        """If it fails, the work goes on from what was fetched last."""
        base = self._landing.base
        if not (base and (remote := await self._remote_of(base))):
            return
        asked_at, trouble = times.now(self._git.runner.clock), None
        async with self._fetching:
            if self._fetched_at and asked_at - self._fetched_at < unless_within:
                return
            self._fetched_at = times.now(self._git.runner.clock)
            refspec = f"+refs/heads/{base.removeprefix(remote + '/')}:{FETCHED}{base}"
            try:
                await self._git.fetch(remote, refspec, "--refmap=")
            except GitFailed as error:
                trouble = (
                    f"New work may start from old code, since {base} cannot be fetched: {error}"
                )
        await troubles.note(self._store, "base_fetch", trouble)

    async def name_on(self, remote: str) -> str:
        """What the followed branch is called there: as its upstream, if that is on this remote."""
        await self.ref()
        if own := self._landing.base and await self._remote_of(self.name):
            return self.name.removeprefix(f"{own}/")
        form, ref = "--format=%(refname) %(upstream:remotename) %(upstream:remoteref)", self.name
        lines = (await self._git.ask("for-each-ref", form, f"refs/heads/{ref}")).splitlines()
        lead = f"refs/heads/{ref} {remote} refs/heads/"
        return next((each.removeprefix(lead) for each in lines if each.startswith(lead)), ref)

    async def _remote_of(self, base: str) -> str:
        if self._remote is None:
            remotes = (await self._git.ask("remote")).split()
            self._remote = next((each for each in remotes if base.startswith(f"{each}/")), "")
        return self._remote

    async def _choose(self) -> str | None:
        """None if that cannot be told yet."""
        git, target = self._git, self._landing.branch
        is_ours = target.startswith(LandingConfig().branch) or not await git.tip_of(target)
        if not is_ours:
            # Work that lands on the user's `main` must not bring their feature branch with it.
            return ""
        name = await git.current_branch()
        return name if name and name != target and not name.startswith(self._prefix) else None
