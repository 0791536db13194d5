"""The same examples on every run. `THOROUGH=100` tries a hundred times as many.

trial leaves out the failing example; `python -m unittest MODULE.CLASS` shows it.
"""

import json
import os
from itertools import pairwise

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

THOROUGH = int(os.environ.get("THOROUGH", 1))


def seeded(examples, **more):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples * THOROUGH,
        suppress_health_check=list(HealthCheck),
        **more,
    )


AWKWARD_TEXTS = ["", " ", "\0", "a\0b", "%", "'", '"', "\\", "-x", "../x", "\x1b[2J", "番頭😀", "²"]
AWKWARD_NUMBERS = [0, 1, -1, 2**31, 2**53, 2**62, 2**63, -(2**63) - 1, 10**400, 0.5, 1e308]

texts = st.sampled_from(AWKWARD_TEXTS) | st.text(max_size=12)
scalars = st.sampled_from([None, True, False, *AWKWARD_NUMBERS]) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)

# What matters to a parser of JSON, or of lines.
SPLINTERS = [
    *(bytes([byte]) for byte in b'\0\n\r"\\{}[],:-0#/*\xff\xe3'),
    *(b"null", b"1e999", b"9" * 5000, b"\\ud83d", b"\\u0000", b"[" * 3000, b"\xef\xbb\xbf"),
]


@st.composite
def altered(draw, value):
    """A JSON value with one part, at any depth, replaced or left out."""
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 9)) == 9:
        return draw(values)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 5)) == 5:
        del copy[key]
    else:
        copy[key] = draw(altered(value[key]))
    return copy


@st.composite
def damaged(draw, data):
    start = draw(st.integers(0, len(data)))
    end = start + draw(st.sampled_from([0, 1, 4, len(data)]))
    return data[:start] + draw(st.sampled_from(SPLINTERS) | st.binary(max_size=3)) + data[end:]


def encoded(value):
    return json.dumps(value).encode()


def near(*samples):
    """JSON texts: these samples, each with a wrong part or wrong bytes, and arbitrary bytes."""
    return st.one_of(
        st.sampled_from(samples).flatmap(altered).map(encoded),
        st.sampled_from(samples).map(encoded).flatmap(damaged),
        st.sampled_from(samples).map(encoded) | st.binary(max_size=20),
    )


def chunkings(data):
    def cut(points):
        bounds = sorted({0, *points, len(data)})
        return [data[start:end] for start, end in pairwise(bounds)]

    bytewise = st.just(range(len(data)))
    return (st.lists(st.integers(0, len(data)), max_size=12) | bytewise).map(cut)
