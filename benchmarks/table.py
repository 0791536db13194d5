"""The rows of the benchmark, and how they are printed."""

import statistics
import time
from dataclasses import dataclass


@dataclass
class Row:
    work: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    is_met: bool | None = None


def ms(seconds):
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 1 if seconds < 1 else 0}f} ms"


def faster(work, ours, name, theirs, target=None):
    """Two times. `theirs` is None when there is no peer to measure."""
    if theirs is None:
        return Row(work, ms(ours))
    return _ratio(work, ms(ours), f"{name}: {ms(theirs)}", theirs / ours, target)


def more(work, ours, name, theirs, target=None):
    """Two rates."""
    if theirs is None:
        return Row(work, f"{ours:,.0f}/s")
    return _ratio(work, f"{ours:,.0f}/s", f"{name}: {theirs:,.0f}/s", ours / theirs, target)


def _ratio(work, ours, against, ratio, target):
    row = Row(work, ours, against, f"{ratio:.{2 if ratio < 2 else 1}f}x")
    if target:
        row.target, row.is_met = f"≥ {target}x", ratio >= target
    return row


def within(work, ours, name, base, target):
    """A time that may be at most `target` times another."""
    ratio = ours / base
    return Row(
        work, ms(ours), f"{name}: {ms(base)}", f"{ratio:.2f}x", f"≤ {target}x", ratio <= target
    )


def under(work, value, unit, limit):
    return Row(work, f"{value:,.3g}{unit}", target=f"< {limit}{unit}", is_met=value < limit)


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(rounds, *samplers):
    """The samplers take turns, so that a busy moment falls on all alike. None stays None."""
    taken = [[sampler and sampler() for sampler in samplers] for _ in range(rounds)]
    return [
        None if None in column else statistics.median(column) for column in zip(*taken, strict=True)
    ]


def show(rows):
    print("| Work | bantou-tx | Against | Ratio | Target | Met |\n|---|--:|--:|--:|--:|---|")
    for row in rows:
        met = {True: "yes", False: "**no**", None: ""}[row.is_met]
        print(
            f"| {row.work} | {row.ours} | {row.against} | {row.ratio} | {row.target} | {met} |",
            flush=True,
        )
