"""Takes agents' work to the git remote after each turn, and fetches it for one that arrives."""

from msgspec import structs
from twisted.logger import Logger

from bantou_tx.agents import subjects
from bantou_tx.agents.role import Role
from bantou_tx.agents.subjects import OWN
from bantou_tx.agents.turns import Turn
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.fleet import work_locations
from bantou_tx.fleet.parcels import Holder, Parcel, Parcels
from bantou_tx.fleet.work_locations import WorkLocation
from bantou_tx.runtimes.launch import Launch
from bantou_tx.store import Store
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.agent_directories import Announce
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared

log = Logger()


class WorkTransfer:
    """Knows whose files are on this host, and what was last pushed of them."""

    def __init__(
        self,
        config: LiveConfig,
        store: Store,
        layout: Layout,
        workplaces: Workplaces,
        parcels: Parcels,
        workspace: str,
    ) -> None:
        self._config = config
        self._store = store
        self._layout = layout
        self._workplaces = workplaces
        self._parcels = parcels
        self._workspace = workspace
        self._known: dict[tuple[str, str], WorkLocation] = {}
        """By agent and subject, where the files have been found to be here."""

    def forget(self, agent: str) -> None:
        self._known = {key: known for key, known in self._known.items() if key[0] != agent}

    async def launch(self, role: Role, subject: str, announce: Announce) -> Launch | None:
        if (role.address, OWN) not in self._known:
            launch = await self._bring(role, OWN, announce)
            if launch is None or subject == OWN:
                return launch
        if not (subjects.is_task(subject) and await self._workplaces.base.current()):
            return await role.launch(subject, announce)
        # What the task's last assignee is doing is pushed when its turn ends, which wakes this one.
        is_taken = await self._store.read(subjects.runner_of, subject)
        return None if is_taken else await self._bring(role, subject, announce)

    async def keep(self, turn: Turn, used_tools: bool) -> None:
        for subject in {OWN, turn.subject} if self._config.current.git_remote else ():
            known = self._known.get((turn.agent, subject))
            if known and (used_tools or not known.is_current):
                await self._push(turn.agent, subject, turn.id, known.parcel)

    async def _bring(self, role: Role, subject: str, announce: Announce) -> Launch | None:
        agent = role.address
        found = await self._store.read(work_locations.get, subject or agent)
        parcel = found.parcel if found else None
        if found and parcel and found.workspace != self._workspace:
            if not self._config.current.git_remote:
                raise NotPrepared(f"the work of {agent} is on a git remote: set gitRemote here too")
            await announce("its work is being fetched from the git remote")
            holder = await self._holder(agent, subject)
            await self._parcels.make_room(holder, parcel)
            if launch := await role.launch(subject, announce):
                await self._parcels.unpack(holder, parcel)
                whole = structs.replace(parcel, left_behind=())
                await self._record(agent, subject, None, WorkLocation(self._workspace, whole, True))
        elif (launch := await role.launch(subject, announce)) and not (
            found and found == self._known.get((agent, subject))
        ):
            # A turn that a crash cut off has left work that was never pushed.
            await self._push(agent, subject, None, parcel)
        return launch

    async def _holder(self, agent: str, subject: str) -> Holder:
        places = self._workplaces
        output = None if subject else self._layout.agent_dir(agent) / "output"
        return Holder(
            subject or agent,
            await places.reserve(agent, subject),
            places.branch_of(agent, subject),
            output,
        )

    async def _push(self, agent: str, subject: str, turn: int | None, last: Parcel | None) -> None:
        now, trouble = WorkLocation(self._workspace, last, is_current=False), ""
        if self._config.current.git_remote:
            try:
                parcel = await self._parcels.send(await self._holder(agent, subject), last)
                now = WorkLocation(self._workspace, parcel, True)
            except Refusal as refusal:
                trouble = str(refusal)
                log.warn("cannot push the work of {agent}: {why}", agent=agent, why=trouble)
        if self._known.get((agent, subject)) != now or turn is None:
            await self._record(agent, subject, turn, now, trouble)

    async def _record(
        self, agent: str, subject: str, turn: int | None, now: WorkLocation, trouble: str = ""
    ) -> None:
        if await self._store.write_with_retry(
            work_locations.record, agent, subject, turn, now, trouble
        ):
            self._known[agent, subject] = now
        else:
            self.forget(agent)
