"""The order and the batches in which a rollout changes nodes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from .._core.fields import Fields
from .._core.findings import BadInput

DEFAULT_SERIAL = ("5", "25", "100")


class Waiting(NamedTuple):
    """A node with a plan."""

    name: str
    runtime: str | None
    changes: bool  # false if its daemon is stopped, or it only has a restart in reserve
    goes_alone: bool


def read_serial(fields: Fields) -> list[str]:
    sizes = fields.words("serial") or list(DEFAULT_SERIAL)
    if not all(re.fullmatch(r"[1-9][0-9]{0,5}|([1-9][0-9]?|100)%", size) for size in sizes):
        fix = "Give sizes or percentages, such as 5,25,100 or 10%; the last one repeats."
        raise BadInput(f"{fields.label('serial')} is not a list of batch sizes.", fix)
    return sizes


def batches(nodes: Sequence[Waiting], serial: Sequence[str]) -> list[list[str]]:
    """A canary for each runtime of the workers, then growing batches, then the control planes one at a time."""
    canaries: dict[str | None, Waiting] = {}
    for node in nodes:
        if node.changes and not node.goes_alone:
            canaries.setdefault(node.runtime, node)
    others = [node for node in nodes if canaries.get(node.runtime) != node]
    rest = [node.name for node in others if not node.goes_alone]
    found = [[node.name] for node in canaries.values()]
    sizes = [
        math.ceil(len(nodes) * int(size[:-1]) / 100) if size.endswith("%") else int(size)
        for size in serial
    ]
    while rest:
        size = sizes.pop(0) if sizes[1:] else sizes[0]
        found.append(rest[:size])
        rest = rest[size:]
    return found + [[node.name] for node in others if node.goes_alone]
