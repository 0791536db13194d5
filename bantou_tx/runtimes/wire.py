"""Reads a CLI's JSON without trusting its shape."""

import json
from typing import Any

import msgspec


class Json:
    """Any JSON value. A part that is missing, or of another type, reads as empty."""

    __slots__ = ("raw",)

    def __init__(self, raw: Any = None) -> None:
        self.raw = raw

    def __getitem__(self, key: str) -> "Json":
        return Json(self.fields.get(key))

    def __bool__(self) -> bool:
        return bool(self.raw)

    @property
    def text(self) -> str:
        return self.raw if isinstance(self.raw, str) else ""

    @property
    def amount(self) -> float:
        return self.raw if isinstance(self.raw, int | float) and abs(self.raw) < 2**53 else 0

    @property
    def count(self) -> int:
        return int(self.amount)

    @property
    def fields(self) -> dict[str, Any]:
        return self.raw if isinstance(self.raw, dict) else {}

    @property
    def items(self) -> list["Json"]:
        return [Json(item) for item in self.raw] if isinstance(self.raw, list) else []


def decode(line: bytes) -> Json:
    try:
        try:
            return Json(msgspec.json.decode(line))
        except ValueError:
            # JavaScript writes half a surrogate pair where it has cut a string short.
            lenient = json.loads(line.decode(errors="replace"))
            mended = json.dumps(lenient, ensure_ascii=False).encode(errors="replace")
            return Json(msgspec.json.decode(mended))
    except (ValueError, RecursionError):
        return Json()


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def joined(content: Json) -> str:
    """Both vendors give content as a string or as a list of blocks."""
    return content.text or "\n".join(b["text"].text for b in content.items if b["text"])
