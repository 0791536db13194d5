"""JSON exactly as the messenger's JavaScript clients write it when they hash a definition."""

import json
import math
from decimal import Decimal


def dumps(value: object) -> str:
    """No spaces, non-ASCII as it is, and keys in the order of their UTF-16 units."""
    match value:
        case dict():
            keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
            return "{" + ",".join(f"{dumps(key)}:{dumps(value[key])}" for key in keys) + "}"
        case list() | tuple():
            return "[" + ",".join(map(dumps, value)) + "]"
        case int() | float() if not isinstance(value, bool):
            # Through Decimal, an integer too large for a double becomes infinite, as it does there.
            return _number(float(Decimal(value)))
        case _:
            return json.dumps(value, ensure_ascii=False)


def _number(value: float) -> str:
    """The shortest digits are Python's too, but the languages turn to exponents at other sizes."""
    if not math.isfinite(value):
        return "null"
    if value == 0:
        return "0"
    shortest = Decimal(repr(value)).normalize()
    return format(shortest, "f" if 1e-6 <= abs(value) < 1e21 else "e")
