"""The stand-in model's prompt cache. A token is four bytes of JSON, so figures are estimates."""

import hashlib
import itertools
import json
from typing import NamedTuple

SECONDS = 300
READ, WRITE = 0.1, 1.25


class Tokens(NamedTuple):
    fresh: int
    read: int
    written: int

    @property
    def billed(self):
        """In tokens at the plain price of input."""
        return self.fresh + READ * self.read + WRITE * self.written


def _of_claude(body):
    """Each part of the prompt, and whether the request asks to store all up to it."""
    parts = [tool for tool in body.get("tools", ()) if not tool.get("defer_loading")]
    # The first block of the system prompt is a header for the API.
    parts += body.get("system", ())[1:]
    for message in body["messages"]:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        parts += ({"role": message["role"], **block} for block in blocks)
    for part in parts:
        yield {key: part[key] for key in part.keys() - {"cache_control"}}, "cache_control" in part


def _of_codex(body):
    """OpenAI stores every prefix unasked."""
    for part in (body.get("instructions", ""), *body.get("tools", ()), *body["input"]):
        if isinstance(part, dict):
            part = {key: value for key, value in part.items() if key != "id"}
        yield part, True


class PromptCache:
    def __init__(self, seconds_per_request=0):
        """Time passes only with the requests, so that no figure depends on a run's speed."""
        self._used_at, self._clock = {}, itertools.count(step=seconds_per_request)

    def charge(self, request):
        now = next(self._clock)
        prefix, size, read, stored = hashlib.sha256(request.model.encode()), 0, 0, 0
        parts = {"claude": _of_claude, "codex": _of_codex}[request.api](request.body)
        for part, is_to_be_stored in parts:
            text = json.dumps(part, sort_keys=True)
            prefix.update(text.encode())
            key, size = prefix.digest(), size + len(text) // 4
            is_known = now - self._used_at.get(key, -SECONDS) < SECONDS
            read, stored = size if is_known else read, size if is_to_be_stored else stored
            if is_known or is_to_be_stored:
                self._used_at[key] = now
        written = max(stored - read, 0)
        return Tokens(size - read - written, read, written)
