"""Showing how far a long rollout has come."""

from __future__ import annotations

from collections.abc import Sequence

from ansible.utils.display import Display

from .rollout import Rollout
from .run_store import KeySet

_NODES_PER_LINE = 100  # in a batch that is larger than this


def show_progress(rollout: Rollout, node: str, batch: Sequence[str], hosts: Sequence[str]) -> None:
    """Print a line if the node, whose turn has come, is the first of its batch or of a hundred."""
    if len(hosts) == len(batch) <= _NODES_PER_LINE:
        return
    hundreds = batch.index(node) // _NODES_PER_LINE
    if not KeySet(rollout.name, "milestones").mark(f"{hundreds} {batch[0]}"):
        return

    begun = KeySet(rollout.name, "begun-batches")
    begun.mark(batch[0])
    position = f"batch {len(begun.file_names())}"
    if rollout.batch_count:
        position += f" of {rollout.batch_count}"
    done = rollout.count_finished(hosts)
    failed = rollout.stop_rules.count_failures(hosts)
    counts = f"{done} done, {len(hosts) - done} left"
    if failed:
        counts = f"{done} done ({failed} failed), {len(hosts) - done} left"
    Display().display(f"nodemend: {position}. Nodes: {counts}.", stderr=True)
