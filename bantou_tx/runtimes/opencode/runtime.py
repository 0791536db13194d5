"""OpenCode."""

import shutil
from contextlib import suppress
from pathlib import Path

from bantou_tx.runtimes.acp.runtime import Acp
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.opencode import login
from bantou_tx.runtimes.opencode.command import DATABASE, SESSIONS
from bantou_tx.runtimes.opencode.session import OpenCodeSession
from bantou_tx.runtimes.opencode.settings import DATA
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.runtime import Setup
from bantou_tx.runtimes.session_files import ANY_ID
from bantou_tx.sandbox.untrusted import Untrusted


class OpenCode(Acp):
    session = OpenCodeSession
    package = "opencode-ai"
    oldest = "1.19.0"
    tested = "1.19.5"
    login_advice = "run `opencode auth login`, or set a provider's key"
    leftovers = (f"{SESSIONS}/{ANY_ID}", f"{DATA}/log/*", f"{DATA}/tool-output/*")
    needs = staticmethod(login.needs)

    def payer(self, setup: Setup) -> Payer:
        return login.payer(setup.env, setup.user_home, setup.model)

    def users_files(self, setup: Setup) -> list[Path]:
        return login.users_files(setup.env, setup.user_home)

    def has_login(self, setup: Setup) -> bool:
        return login.has_any(setup.env, setup.user_home)

    def bring_session(self, launch: Launch, session: str, last_home: Path) -> None:
        assert launch.team
        if last_home == launch.team.home:
            return
        theirs, own = Untrusted(last_home), Untrusted(launch.team.home)
        database = f"{SESSIONS}/{session}/{DATABASE}"
        if not (last_home / database).exists():
            return
        with suppress(OSError):
            own.remove(f"{SESSIONS}/{session}")
            for name in (database, f"{database}-wal"):
                if source := theirs.open(name):
                    with source, own.replacing(name) as copy:
                        shutil.copyfileobj(source, copy)


RUNTIME = OpenCode
