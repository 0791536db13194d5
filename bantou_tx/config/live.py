"""The one config that a running daemon follows."""

from msgspec import structs

from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Config
from bantou_tx.config.secrets import child_environment, teach, without_secrets
from bantou_tx.text.masking import Mask

RELOADED = (
    *("agents", "session", "goal", "goal_language", "budget", "forge"),
    *("approvals", "hooks", "jobs", "notify", "retention", "brain", "sandbox", "mcp_servers"),
)


class LiveConfig:
    """A reload replaces `current` and `child_env`. Keep this object, and read them each time."""

    def __init__(self, config: Config, environ: Environ) -> None:
        self.current = config
        self.environ = environ
        self.child_env = child_environment(config, environ)
        """The daemon's environment without its secrets."""
        self._harmless = without_secrets(config, self.child_env)
        self.mask = Mask()
        teach(self.mask, config, environ)

    def harmless_env(self) -> dict[str, str]:
        """For what runs an agent's code. It has nothing that looks like a secret."""
        return dict(self._harmless)

    @property
    def session_env(self) -> dict[str, str]:
        return self.child_env | self.current.session.env

    def reload(self, new: Config) -> None:
        keys = {key: getattr(new, key) for key in RELOADED}
        slots = self.current.session.max_concurrent
        keys["session"] = structs.replace(new.session, max_concurrent=slots)
        if not (new.forge and self.current.forge):
            # Having one decides where work lands, which only a start can change.
            del keys["forge"]
        self.current = structs.replace(self.current, **keys)
        teach(self.mask, new, self.environ)
        # A new secret is withheld at once, even if its key takes effect only after a restart.
        self.child_env = child_environment(new, child_environment(self.current, self.environ))
        self._harmless = without_secrets(self.current, self.child_env)


def needing_restart(current: Config, wanted: Config) -> list[str]:
    """The keys that a reload has left as they were."""
    keys = differing(current, wanted)
    return ["session.maxConcurrent" if key == "session" else key for key in keys]


def differing(one: Config, other: Config) -> list[str]:
    """The keys whose values differ, as the file spells them."""
    fields = structs.fields(Config)
    return [f.encode_name for f in fields if getattr(one, f.name) != getattr(other, f.name)]
