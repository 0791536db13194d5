"""An agent's own directory, with its role guide and its `output/`."""

from pathlib import Path

from bantou_tx.config.schema import Config
from bantou_tx.sandbox.mounts import shows
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared

GUIDE = "AGENT.md"
STARTER_GUIDES = Path(__file__).parent.with_name("missions") / "team" / "agents"
MOST_BYTES = 1024 * 1024


class OwnDirectory:
    """Makes the directory, copies its first role guide there, and reads that guide."""

    def __init__(self, config: Config, layout: Layout, name: str, template: str) -> None:
        self.path = layout.agent_dir(name)
        self._guide = self.path / GUIDE
        self._sources: list[Path] = []
        if name != template:
            self._sources += [layout.agent_dir(template) / file for file in (GUIDE, "CLAUDE.md")]
        if config.role_guides:
            self._sources.append(Path(config.role_guides, template, GUIDE))
        for agent in config.agents:
            if agent.name == template and agent.starter_guide:
                self._sources.append(STARTER_GUIDES / agent.starter_guide / GUIDE)

    @property
    def landmarks(self) -> list[Path]:
        """When one of these comes or goes, `make` is due again."""
        return [self.path / "output", self._guide, *self._sources]

    def make(self, sandbox: Sandbox | None) -> None:
        """A file that is there already is the agent's or the user's, and stays."""
        make_private_directory(self.path / "output")
        for source in self._sources:
            if source.is_file() and not (self.path / source.name).exists():
                is_an_agents = source.parent.parent == self.path.parent
                data = self._read(source, sandbox) if is_an_agents else source.read_bytes()
                write_atomically(self.path / source.name, data)

    def read_guide(self, sandbox: Sandbox | None = None) -> str:
        data = self._read(self._guide, sandbox) if self._guide.is_file() else b""
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def _read(self, guide: Path, sandbox: Sandbox | None) -> bytes:
        real = guide.resolve()
        if sandbox and not shows(sandbox.mounts, real):
            raise NotPrepared(
                f"{guide} is a link to {real}, which the sandbox hides. If you made the link, add"
                " that path to sandbox.read; if not, remove the link"
            )
        data = Untrusted(Path("/")).read(real.relative_to("/"), MOST_BYTES + 1) or b""
        if len(data) > MOST_BYTES:
            raise NotPrepared(f"{guide} may be {MOST_BYTES >> 20} MiB at most; shorten it")
        return data
