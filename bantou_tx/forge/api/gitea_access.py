"""Who may write to a repository on Gitea, which no single request tells.

Only an admin may ask for another's permission, and the answer leaves out what a team grants.
Anyone may list the assignees, but in an organisation those include teams that may only read.
"""

from contextlib import suppress

from msgspec import Struct

from bantou_tx.forge.api.common import Ignored, UserJson, segment
from bantou_tx.forge.api.contract import Refused
from bantou_tx.forge.api.rest import Rest


class _TeamJson(Struct):
    id: int
    name: str
    units_map: dict[str, str] | None = None


class Writers:
    """What can be told without being an admin. Where it cannot, the answer is no."""

    def __init__(self, rest: Rest, path: str, owner: str) -> None:
        self._rest = rest
        self._path = path
        self._owner = owner.lower()

    async def include(self, login: str) -> bool:
        assignees = await self._logins("/assignees")
        if login.lower() not in assignees:
            return False
        # An organisation is no assignee.
        if self._owner in assignees:
            return True
        for team in await self._writing_teams():
            with suppress(Refused):
                await self._rest.get(f"/teams/{team.id}/members/{segment(login)}", Ignored)
                return True
        return False

    async def lacks(self, is_admin: bool) -> list[str]:
        if self._owner in await self._logins("/assignees"):
            return []
        lacking = []
        if not is_admin and await self._logins("/collaborators"):
            lacking.append("admin access to the repository, to tell which collaborators may write")
        for team in await self._writing_teams():
            try:
                await self._rest.get(f"/teams/{team.id}/members", object, limit=1)
            except Refused:
                lacking.append(
                    f'the scope "read:organization" and a place in the team {team.name} or among'
                    " the owners, to tell who is in that team"
                )
        return lacking

    async def _logins(self, path: str) -> set[str]:
        users = await self._rest.get(self._path + path, list[UserJson])
        return {user.login.lower() for user in users}

    async def _writing_teams(self) -> list[_TeamJson]:
        teams = await self._rest.get(f"{self._path}/teams", list[_TeamJson])
        writing = ("write", "admin", "owner")
        return [team for team in teams if (team.units_map or {}).get("repo.code") in writing]
