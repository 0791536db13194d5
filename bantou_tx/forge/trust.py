"""Who may instruct the team."""

from bantou_tx.forge.link import Link


class Trust:
    """Make a new one for each look at the forge, since rights are taken away too."""

    def __init__(self, link: Link) -> None:
        self._forge = link.forge
        self._known = {login.lower(): True for login in link.settings.senders}

    async def has(self, login: str) -> bool:
        if (key := login.lower()) not in self._known:
            self._known[key] = await self._forge.can_write(login)
        return self._known[key]
