"""Gemini CLI."""

from pathlib import Path

from bantou_tx.runtimes.acp.runtime import Acp
from bantou_tx.runtimes.gemini import login
from bantou_tx.runtimes.gemini.session import GeminiSession
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.runtime import Setup


class Gemini(Acp):
    session = GeminiSession
    package = "@google/gemini-cli"
    oldest = "0.72.0"
    tested = "0.72.0"
    login_advice = "run `gemini` and sign in, or set GEMINI_API_KEY"
    metered_keys = tuple(login.KEYS)
    needs = staticmethod(login.needs)

    def payer(self, setup: Setup) -> Payer:
        return login.payer(setup.env, setup.user_home)

    def users_files(self, setup: Setup) -> list[Path]:
        return [login.users_file(setup.env, setup.user_home)]

    def has_login(self, setup: Setup) -> bool:
        return bool(login.method(setup.env, setup.user_home))

    def is_billed(self, setup: Setup) -> bool:
        return login.method(setup.env, setup.user_home) != login.GOOGLE_LOGIN

    def displacing_key(self, setup: Setup) -> str | None:
        has_login = login.users_method(setup.env, setup.user_home) == login.GOOGLE_LOGIN
        return self.payer(setup).name.split()[0] if has_login and self.is_billed(setup) else None


RUNTIME = Gemini
