"""Takes agents' work to the git remote after each turn, and fetches it for one that arrives."""

from msgspec import structs
from twisted.logger import Logger

from bantou_tx.agents.role import Role
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.fleet import work_locations
from bantou_tx.fleet.parcels import Parcel, Parcels
from bantou_tx.fleet.work_locations import WorkLocation
from bantou_tx.runtimes.launch import Launch
from bantou_tx.store import Store
from bantou_tx.workspace.agent_directories import Announce
from bantou_tx.workspace.problems import NotPrepared

log = Logger()


class WorkTransfer:
    """Knows whose files are on this host, and what was last pushed of them."""

    def __init__(self, config: LiveConfig, store: Store, parcels: Parcels, workspace: str) -> None:
        self._config = config
        self._store = store
        self._parcels = parcels
        self._workspace = workspace
        self._known: dict[str, WorkLocation] = {}
        """For the agents whose files have been found to be here."""

    def forget(self, agent: str) -> None:
        self._known.pop(agent, None)

    async def launch(self, role: Role, announce: Announce) -> Launch | None:
        name = role.address
        if name in self._known:
            return await role.launch(announce)
        found = await self._store.read(work_locations.get, name)
        parcel = found.parcel if found else None
        if found and parcel and found.workspace != self._workspace:
            if not self._config.current.git_remote:
                raise NotPrepared(f"the work of {name} is on a git remote: set gitRemote here too")
            await announce("its work is being fetched from the git remote")
            await self._parcels.make_room(name, parcel)
            if launch := await role.launch(announce):
                await self._parcels.unpack(name, parcel)
                whole = structs.replace(parcel, left_behind=())
                await self._record(name, None, WorkLocation(self._workspace, whole, True))
        elif launch := await role.launch(announce):
            # A turn that a crash cut off has left work that was never pushed.
            await self._push(name, None, parcel)
        return launch

    async def keep(self, name: str, turn: int, used_tools: bool) -> None:
        known = self._known.get(name)
        if known and self._config.current.git_remote and (used_tools or not known.is_current):
            await self._push(name, turn, known.parcel)

    async def _push(self, name: str, turn: int | None, last: Parcel | None) -> None:
        now, trouble = WorkLocation(self._workspace, last, is_current=False), ""
        if self._config.current.git_remote:
            try:
                now = WorkLocation(self._workspace, await self._parcels.send(name, last), True)
            except Refusal as refusal:
                trouble = str(refusal)
                log.warn("cannot push the work of {agent}: {why}", agent=name, why=trouble)
        await self._record(name, turn, now, trouble)

    async def _record(
        self, name: str, turn: int | None, now: WorkLocation, trouble: str = ""
    ) -> None:
        if self._known.get(name) == now:
            return
        if await self._store.write_with_retry(work_locations.record, name, turn, now, trouble):
            self._known[name] = now
        else:
            self.forget(name)
