"""Taking a figure, and printing it beside its target."""

from __future__ import annotations

from collections.abc import Callable
from statistics import median


def paired_ratio(
    what: str, floor: Callable[[], float], job: Callable[[], float], pairs: int
) -> float:
    """Run the floor and the job in turns, and return the median of the pairs' ratios."""
    floor_times = []
    job_times = []
    ratios = []
    for _pair in range(pairs):
        floor_times.append(floor())
        job_times.append(job())
        ratios.append(job_times[-1] / floor_times[-1])
    print(
        f"  {what}: {median(job_times):.2f} s against {median(floor_times):.2f} s; "
        f"{pairs} pairs, from {min(ratios):.2f} to {max(ratios):.2f}"
    )
    return median(ratios)


def judge(what: str, value: float, target: float | None = None) -> bool:
    """Return whether the value is within its target, if it has one."""
    line = f"    {what:<46} {value:7.2f}"
    if target is None:
        print(line)
        return True
    is_met = value <= target
    print(f"{line}   target {target:<5g} {'met' if is_met else 'MISSED'}")
    return is_met
