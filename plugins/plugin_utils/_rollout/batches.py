"""The order and the batches in which a rollout changes nodes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from .._core.fields import Fields
from .._core.findings import BadInput

DEFAULT_SERIAL = ("5", "25", "100")
_SIZE_OR_PERCENTAGE = re.compile(r"[1-9][0-9]{0,5}|([1-9][0-9]?|100)%")


class Waiting(NamedTuple):
    """A node with a plan."""

    name: str
    runtime: str | None
    changes: bool  # false if its daemon is stopped, or it only has a restart in reserve
    goes_alone: bool


def read_serial(fields: Fields) -> list[str]:
    sizes = fields.words("serial") or list(DEFAULT_SERIAL)
    if not all(_SIZE_OR_PERCENTAGE.fullmatch(size) for size in sizes):
        fix = "Give sizes or percentages, such as 5,25,100 or 10%; the last one repeats."
        raise BadInput(f"{fields.label('serial')} is not a list of batch sizes.", fix)
    return sizes


def batches(nodes: Sequence[Waiting], serial: Sequence[str]) -> list[list[str]]:
    """Return the batches in order: canaries, the other workers, then each control plane alone."""
    workers = [node for node in nodes if not node.goes_alone]
    control_planes = [node.name for node in nodes if node.goes_alone]
    canaries = _canaries(workers)
    other_workers = [node.name for node in workers if node.name not in canaries]
    sizes = [_batch_size(size, len(nodes)) for size in serial]
    return _split(canaries, [1]) + _split(other_workers, sizes) + _split(control_planes, [1])


def _canaries(workers: Sequence[Waiting]) -> list[str]:
    """Return, for each runtime, the first worker that really changes."""
    canary_by_runtime: dict[str | None, str] = {}
    for worker in workers:
        if worker.changes:
            canary_by_runtime.setdefault(worker.runtime, worker.name)
    return list(canary_by_runtime.values())


def _batch_size(size: str, node_count: int) -> int:
    if size.endswith("%"):
        return math.ceil(node_count * int(size.removesuffix("%")) / 100)
    return int(size)


def _split(names: list[str], sizes: list[int]) -> list[list[str]]:
    """Cut the names into batches of these sizes. The last size repeats."""
    parts = []
    while names:
        size = sizes[0]
        parts.append(names[:size])
        names = names[size:]
        if len(sizes) > 1:
            sizes = sizes[1:]
    return parts
