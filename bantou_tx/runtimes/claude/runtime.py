"""Claude Code."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from bantou_tx.config.schema import AgentConfig, Settings
from bantou_tx.runtimes import session_files
from bantou_tx.runtimes.claude import billing, login, output, transcript
from bantou_tx.runtimes.claude.borrowing import ClaudeLender
from bantou_tx.runtimes.claude.session import ClaudeSession
from bantou_tx.runtimes.claude.settings import LASTING_TOKEN, USUAL_PERMISSION_MODE, ClaudeSettings
from bantou_tx.runtimes.events import Spend
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.runtime import UNASKED, Problem, Runtime, Setup
from bantou_tx.runtimes.session_files import ANY_ID

DIRECTORY = Path(".claude")
ACCEPT_EDITS = '"permissionMode": "acceptEdits"'
FOR_CAPS = f'if you use `bantou kick`, add "session": {{{ACCEPT_EDITS}}} to the config'


class Claude(Runtime):
    session = ClaudeSession
    package = "@anthropic-ai/claude-code"
    oldest = "2.1.300"
    tested = "2.1.358"
    tiers: ClassVar = {"high": "opus", "standard": "sonnet"}
    tier_aliases: ClassVar = {}
    log_in = ("auth", "login")
    check_login = ("auth", "status")
    login_advice = "run `claude` and /login, or set ANTHROPIC_API_KEY"
    rotation_advice = f"run `claude setup-token`, and give the daemon the result as {LASTING_TOKEN}"
    metered_keys = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
    prices_all = has_terminal = True
    leftovers = (
        # Beside the transcripts is `memory/`, which an agent keeps for good.
        f".claude/projects/*/{ANY_ID}*",
        *(f".claude/{each}/{ANY_ID}" for each in ("file-history", "session-env", "tasks")),
        *(f".claude/{each}/*" for each in ("debug", "shell-snapshots", "todos")),
        *(f"{each}/claude-cli-nodejs/*/*/*" for each in (".cache", "Library/Caches")),
    )
    translate = staticmethod(output.translate)
    needs = staticmethod(login.needs)
    lender = staticmethod(ClaudeLender)

    def payer(self, setup: Setup) -> Payer:
        return login.payer(setup.env, setup.user_home)

    def is_billed(self, setup: Setup) -> bool:
        # A team agent has a home of its own, and what it borrows is in its environment by now.
        return bool(billing.key(setup.env, setup.user_home if setup.is_cap else None, setup.cwd))

    def displacing_key(self, setup: Setup) -> str | None:
        env, home = setup.env, setup.user_home
        if self.has_own_endpoint(setup.settings) or not billing.has_subscription(env, home):
            return None
        # A team agent that has a token borrows nothing from the user's settings.
        return billing.key(env, home if setup.is_cap or not env.get(LASTING_TOKEN) else None)

    def has_own_endpoint(self, settings: Settings) -> bool:
        return isinstance(settings, AgentConfig) and bool(settings.base_url or settings.api_key)

    def as_if_lent(self, env: Mapping[str, str], user_home: Path) -> dict[str, str]:
        return login.stored(*login.stored_in(env, user_home)).completing(env, user_home)

    def bring_session(self, launch: Launch, session: str, last_home: Path) -> None:
        assert launch.team
        own = launch.team.home, DIRECTORY
        users = login.users_directory(launch.env, launch.team.user_home), Path()
        session_files.bring(
            "projects/*/{}.jsonl", session, own, {own, (last_home, DIRECTORY)}, users
        )

    def spent_since(self, launch: Launch, session: str, since: int) -> tuple[Spend, ...]:
        assert launch.team
        return transcript.spent_since(launch.team.home / DIRECTORY, session, since)

    def permissions(self, settings: Settings, is_confined: bool) -> str:
        usual = UNASKED if is_confined else USUAL_PERMISSION_MODE
        return ClaudeSettings.of(settings).permission_mode or usual

    def problems(self, setup: Setup, is_confined: bool) -> Iterator[Problem]:
        mode, env = self.permissions(setup.settings, is_confined), setup.env
        may_bypass = is_confined or env.get("IS_SANDBOX") == "1" or os.geteuid() != 0
        if mode == "bypassPermissions" and not may_bypass:
            yield Problem(
                "claude refuses bypassPermissions to root",
                "run the daemon as another user, or choose another permissionMode",
                is_fatal=True,
            )
        if mode == "auto" and env.get("ANTHROPIC_BASE_URL"):
            yield Problem(
                "claude's permission mode, auto, has Anthropic's servers check each command, and"
                " behind a base URL without that check most are denied",
                FOR_CAPS if setup.is_cap else f"add {ACCEPT_EDITS} to its entry in the config",
            )


RUNTIME = Claude
