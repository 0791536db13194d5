"""Fetches from and pushes to the repository on a forge, over HTTP with the daemon's token."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager

from bantou_tx.forge.api.contract import Behind, Refused, Unavailable
from bantou_tx.git import transfer
from bantou_tx.git.repository import GitFailed, Repository

STALL_SECONDS = 60

_BEHIND = re.compile(
    r"\[rejected\].*\((fetch first|non-fast-forward)\)|is at \w+ but expected|incorrect old value"
)
_DECLINED = re.compile(r"\[remote rejected\]|HTTP 413|bad object")
"""After these, git may also say that the other end hung up."""
_NO_LOGIN = re.compile(
    r"could not read Username|Authentication (failed|required)|credentials for \S+ not found"
)
_OUTAGE = re.compile(
    r"unable to access|RPC failed|hung up|early EOF|unexpected disconnect|repository '.*' not found"
    r"|not valid: |killed by signal"
    # These are git-lfs's.
    r"|dial tcp|i/o timeout|connection reset|EOF$|[Ss]erver error|Fatal error|[Rr]ate limit",
    re.MULTILINE,
)


def basic_login(token: str) -> str:
    return b64encode(f"x-access-token:{token}".encode()).decode()


class Remote:
    """Each call may raise Unavailable or Refused."""

    def __init__(self, users_git: Repository, url: str, repo: str, token: str) -> None:
        self._address = address = f"{url}/{repo}.git"
        settings = {
            # The first spelling empties the list, in which the user may have a login of their own.
            f"http.{address}.extraheader": "",
            f"http.{address}.extraHeader": f"Authorization: Basic {basic_login(token)}",
            f"http.{address}.followRedirects": "false",
            # The longest match wins, so no `insteadOf` of the user's sends it another way.
            f"url.{address}.insteadOf": address,
            f"url.{address}.pushInsteadOf": address,
            # No program of the user's may start, since it would inherit the token.
            "credential.helper": "",
            "push.gpgSign": "false",
            "push.pushOption": "",
            # Or git-lfs would write this to the user's config.
            f"lfs.{address}/info/lfs.access": "basic",
        }
        self._git = (
            users_git.as_daemon()
            .with_settings(settings)
            .with_variables(GIT_ASKPASS="", LANGUAGE="C")
            .with_variables(GIT_HTTP_LOW_SPEED_LIMIT=1, GIT_HTTP_LOW_SPEED_TIME=STALL_SECONDS)
        )

    async def reach(self) -> None:
        """It changes nothing, here or there."""
        with self._explained("list the branches"):
            await self._git.run("ls-remote", "--heads", self._address)

    async def fetch(self, ref: str, into: str) -> str | None:
        """Forces `ref` into the local ref `into`, and returns its commit. None if there is none."""
        with self._explained(f"fetch {ref}"):
            before = await self._git.commit_at(into)
            try:
                await self._git.fetch(self._address, f"+{ref}:{into}")
            except GitFailed as error:
                if "couldn't find remote ref" in error.stderr:
                    return None
                raise
            commit = await self._git.commit_at(into)
            if commit and commit != before:
                await transfer.fetch_large_files(self._git, self._address, commit)
            return commit

    async def push(self, commit: str, branch: str) -> None:
        """It never forces, and raises Behind instead."""
        with self._explained(f"push {branch}"):
            await transfer.push(self._git, self._address, f"{commit}:refs/heads/{branch}")

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except GitFailed as error:
            failure, said = f"git cannot {action} at {self._address}", error.stderr
            if _BEHIND.search(said):
                raise Behind(f"{failure}: the branch there has other commits") from None
            words = " ".join(said.replace("remote:", "").split()) or str(error)
            if _DECLINED.search(said):
                raise Refused(f"{failure}: {words}") from None
            if _NO_LOGIN.search(said):
                raise Unavailable(f"{failure}: the token is refused") from None
            is_outage = error.kind != "failed" or _OUTAGE.search(said)
            raise (Unavailable if is_outage else Refused)(f"{failure}: {words}") from None
