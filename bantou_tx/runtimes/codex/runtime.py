"""Codex."""

from pathlib import Path

from bantou_tx.config.schema import Settings
from bantou_tx.runtimes import session_files
from bantou_tx.runtimes.codex import billing, login, output, transcript
from bantou_tx.runtimes.codex.session import CodexSession
from bantou_tx.runtimes.codex.settings import USUAL_SANDBOX, CodexSettings
from bantou_tx.runtimes.events import Spend
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.runtime import UNASKED, Runtime, Setup
from bantou_tx.runtimes.session_files import Place


class Codex(Runtime):
    session = CodexSession
    package = "@openai/codex"
    oldest = "0.160.0"
    tested = "0.173.0"
    log_in = ("login", "--device-auth")
    check_login = ("login", "status")
    login_advice = "run `codex login`"
    rotation_advice = "if they are logged out now and then, give the daemon a CODEX_API_KEY"
    metered_keys = login.KEYS
    has_terminal = True
    leftovers = (
        ".codex/sessions/*/*/*/rollout-*",
        ".codex/archived_sessions/rollout-*",
        ".codex/shell_snapshots/*",
        ".codex/log/*",
    )
    # Its own log, and its second copy of every transcript.
    databases = (".codex/logs_*.sqlite*", ".codex/thread_history_*.sqlite*")
    own_files = (".codex/rules/.gitignore",)
    translate = staticmethod(output.translate)
    needs = staticmethod(login.needs)

    def payer(self, setup: Setup) -> Payer:
        return login.payer(setup.env, setup.user_home)

    def users_files(self, setup: Setup) -> list[Path]:
        return login.users_files(setup.env, setup.user_home)

    def is_billed(self, setup: Setup) -> bool:
        arguments = CodexSettings.of(setup.settings).codex_args
        return billing.is_billed(setup.env, setup.user_home, arguments)

    def displacing_key(self, setup: Setup) -> str | None:
        key = next(filter(setup.env.get, login.KEYS), None)
        return key if billing.has_subscription(setup.env, setup.user_home) else None

    def may_need_no_login(self, setup: Setup) -> bool:
        arguments = CodexSettings.of(setup.settings).codex_args
        return login.has_own_provider(setup.env, setup.user_home, arguments)

    def bring_session(self, launch: Launch, session: str, last_home: Path) -> None:
        to, own, users = _places(launch)
        session_files.bring(transcript.PATTERN, session, to, {own, (last_home, own[1])}, users)

    def spent_since(self, launch: Launch, session: str, since: int) -> tuple[Spend, ...]:
        return transcript.spent_since(Path(*_places(launch)[0]), session, since)

    def permissions(self, settings: Settings, is_confined: bool) -> str:
        usual = UNASKED if is_confined else USUAL_SANDBOX
        return CodexSettings.of(settings).codex_sandbox or usual


def _places(launch: Launch) -> tuple[Place, Place, Place]:
    """The directory that a team agent's codex uses, that in its own home, and the user's."""
    assert launch.team
    own = launch.team.home, Path(login.DIRECTORY)
    users = login.users_directory(launch.env, launch.team.user_home), Path()
    return users if login.uses_users_directory(launch) else own, own, users


RUNTIME = Codex
