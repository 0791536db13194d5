"""What the daemon knows of a CLI while it is not running. A folder's `runtime.py` has one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

from bantou_tx.config import places
from bantou_tx.config.schema import Settings
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import versions
from bantou_tx.runtimes.events import Event, Spend
from bantou_tx.runtimes.launch import Launch, Needs, Team
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.wire import Json

if TYPE_CHECKING:
    from bantou_tx.runtimes.session import CliSession

UNASKED = "unasked in the sandbox"


class Setup(NamedTuple):
    """What decides who pays for a turn."""

    settings: Settings
    env: Mapping[str, str]
    user_home: Path
    is_cap: bool = False
    cwd: Path | None = None
    model: str | None = None

    @classmethod
    def of(cls, launch: Launch) -> "Setup":
        home = launch.team.user_home if launch.team else places.home(launch.env)
        return cls(launch.settings, launch.env, home, not launch.team, launch.cwd, launch.model)


class Problem(NamedTuple):
    """For `bantou doctor`."""

    text: str
    advice: str
    is_fatal: bool = False


class Lender(Protocol):
    async def lend(self, launch: Launch, users_env: Mapping[str, str]) -> Launch: ...


class Runtime(ABC):
    """Whatever here reads a file blocks."""

    session: ClassVar[type["CliSession"]]
    package: ClassVar[str] = ""
    """Its name on npm."""
    oldest: ClassVar[str] = ""
    """The oldest version of the CLI that has all that is asked of it. Empty if any will do."""
    tested: ClassVar[str] = ""
    tiers: ClassVar[Mapping[str, str]] = {"high": "high", "standard": "standard"}
    """The model for each. One that keeps its name is left to the running CLI."""
    tier_aliases: ClassVar[Mapping[str, str]] = {
        "opus": "high",
        "sonnet": "standard",
        "haiku": "standard",
    }
    log_in: ClassVar[tuple[str, ...]] = ()
    """The arguments with which the CLI logs in with no terminal, if it can."""
    check_login: ClassVar[tuple[str, ...]] = ()
    """The arguments with which it exits 0 if it is logged in, if it has such."""
    login_advice: ClassVar[str]
    rotation_advice: ClassVar[str] = ""
    """What to do about a shared login that is replaced as it is used. Empty if it never is."""
    metered_keys: ClassVar[tuple[str, ...]] = ()
    """The variables that win over a subscription."""
    prices_all: ClassVar[bool] = False
    """Tokens that it tells with no price will be given one."""
    has_terminal: ClassVar[bool] = False
    """Whether `bantou attach` can open its sessions."""
    leftovers: ClassVar[tuple[str, ...]] = ()
    """Patterns of what it leaves in a home. One with a session's id goes after that session."""
    databases: ClassVar[tuple[str, ...]] = ()
    """Patterns of the SQLite files in a home that it makes anew if they are removed."""
    own_files: ClassVar[tuple[str, ...]] = ()
    """What is written into a worktree for it, and is nobody's work."""

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def install_advice(self) -> str:
        return f"run `npm install -g {self.package}`" if self.package else "install it"

    def is_too_old(self, version: str | None) -> bool:
        return bool(version and self.oldest and versions.is_older(version, self.oldest))

    @abstractmethod
    def translate(self, message: Json) -> Iterator[Event]:
        """The events that one line of a session log holds."""

    # Logins and billing.

    @abstractmethod
    def payer(self, setup: Setup) -> Payer:
        """It reads no file."""

    @abstractmethod
    def needs(self, launch: Launch, team: Team) -> Needs: ...

    def users_files(self, setup: Setup) -> Iterable[Path]:
        """The user's settings that choose a team agent's model. It does not run on a broken one."""
        return ()

    def is_billed(self, setup: Setup) -> bool:
        """Whether its work may be paid for by the token."""
        return True

    def displacing_key(self, setup: Setup) -> str | None:
        """Names the key that wins over a subscription login, if there are both."""
        return None

    def has_login(self, setup: Setup) -> bool:
        """For one with no `check_login`."""
        return True

    def has_own_endpoint(self, settings: Settings) -> bool:
        """Whether the agent's `baseUrl` or `apiKey` stands in for the user's login."""
        return False

    def may_need_no_login(self, setup: Setup) -> bool:
        """Then only a turn can show whether it works."""
        return False

    def lender(self, runner: Runner) -> Lender | None:
        """What gives a team agent the key that the user's own CLI has in its files."""
        return None

    def as_if_lent(self, env: Mapping[str, str], user_home: Path) -> dict[str, str]:
        """The environment that the lender would give, without running anything."""
        return dict(env)

    # Sessions.

    def bring_session(self, launch: Launch, session: str, last_home: Path) -> None:  # noqa: B027
        """Puts a session's files where this launch looks. If it fails, a new session begins."""

    def spent_since(self, launch: Launch, session: str, since: int) -> tuple[Spend, ...]:
        """In a team agent's session that a person has driven."""
        return ()

    # For `bantou doctor`.

    @abstractmethod
    def permissions(self, settings: Settings, is_confined: bool) -> str:
        """What decides, in a few words, whether a command may run."""

    def problems(self, setup: Setup, is_confined: bool) -> Iterator[Problem]:
        yield from ()
