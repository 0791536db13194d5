"""Gives a team agent the key that the user's own claude has in its files, or gets from a helper."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import structs
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.config import places
from bantou_tx.errors import Refusal
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes.claude import login
from bantou_tx.runtimes.launch import Launch
from bantou_tx.sandbox.untrusted import Untrusted

HELPER_TIMEOUT = times.MINUTE
KEY_LASTS = 5 * times.MINUTE


class HelperFailed(Refusal):
    reason = "logged_out"


class _Key(NamedTuple):
    value: bytes
    until: int


class ClaudeLender:
    """None of these logins rotates, so each may be handed on."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._stored: dict[tuple[Path, Path], tuple[list[int], login.Stored]] = {}
        self._keys: dict[str, _Key] = {}
        self._lock = DeferredLock()

    async def lend(self, launch: Launch, users_env: Mapping[str, str]) -> Launch:
        team = launch.team
        if not team or not login.payer(launch.env, team.user_home).login_dir:
            return launch
        stored = await self._read(login.stored_in(launch.env, team.user_home))
        env = stored.completing(launch.env, team.user_home)
        if login.HELPER in env:
            key = await self._key(stored.helper, stored.variables | dict(users_env))
            Untrusted(team.home).write(login.KEY_FILE, key)
        return structs.replace(launch, env=env)

    async def _read(self, files: tuple[Path, Path]) -> login.Stored:
        changed = [each.stat().st_ctime_ns if each.exists() else 0 for each in files]
        if files not in self._stored or self._stored[files][0] != changed:
            self._stored[files] = changed, await deferToThread(login.stored, *files)
        return self._stored[files][1]

    async def _key(self, helper: str, env: dict[str, str]) -> bytes:
        """The helper runs as the user would run it, since it may need their keys."""
        runner, lasts = self._runner, env.get("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "")
        async with self._lock:
            now = times.now(runner.clock)
            if helper not in self._keys or self._keys[helper].until <= now:
                done = await runner.run(
                    ["/bin/sh", "-c", helper], places.home(env), env, HELPER_TIMEOUT
                )
                if done.has_failed or not done.output.strip():
                    said = done.stderr.strip()[-300:] or f"exit code {done.code}"
                    raise HelperFailed(f"the apiKeyHelper of your claude gave no key: {said}")
                runner.mask.add(done.stdout.strip())
                until = now + (int(lasts) if lasts.isdecimal() else KEY_LASTS)
                self._keys[helper] = _Key(done.output.strip(), until)
            return self._keys[helper].value
