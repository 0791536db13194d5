"""What a runtime's `settings.py` declares."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self, cast

from bantou_tx.config.kinds import Section

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig, Settings


class RuntimeSettings(Section, frozen=True):
    """Its fields become keys of `session` and of each agent.

    One has the runtime's name, and is its program. The rest of this class is what the config and
    the workspace, which lie below the runtimes, must know of it.
    """

    credentials: ClassVar[tuple[str, ...]] = ()
    """The variables that hold a key to its model."""
    prefixes: ClassVar[tuple[str, ...]] = ()
    """Variables that start so are kept from checks, since they may be secret."""
    harmless: ClassVar[tuple[str, ...]] = ()
    """The variables that say how its model is reached, and hold no secret."""
    certificates: ClassVar[tuple[str, ...]] = ()
    """The variables that name files of certificates."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """Directories beside its `bin` that its program needs."""
    logins: ClassVar[tuple[str, ...]] = ()
    """The entries of a home that hold its login. No agent is given one whole."""
    overrides: ClassVar[Mapping[str, str]] = {}
    """Each of these variables outranks that key."""
    model_variable: ClassVar[str] = ""
    """It outranks the `model` of its agents."""

    @classmethod
    def of(cls, settings: "Settings") -> Self:
        """`Settings` has the fields of every runtime. This gives them their types."""
        return cast(Self, settings)

    @classmethod
    def check(cls, agent: "AgentConfig") -> None:
        """Of an agent that runs on it, or falls back to it. Raises ValueError."""

    @classmethod
    def adapt(cls, env: dict[str, str], agent: "AgentConfig", for_all: Mapping[str, str]) -> None:
        """Changes the environment of any team agent. `for_all` is `session.env`."""
