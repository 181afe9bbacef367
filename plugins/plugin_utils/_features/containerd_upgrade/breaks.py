"""All that a later containerd would do differently with a set of files."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.upgrade_breaks import Break
from ..._core.upgrade_targets import Target
from ..._core.wording import some_of
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from ..._runtimes.containerd import schema
from ..._runtimes.containerd.faults import files_disabling_cri
from ..._runtimes.containerd.planner import Containerd
from ..._runtimes.selection import runtime_for
from .comparison import Comparison
from .pulls import pull_breaks
from .sandboxes import sandbox_breaks
from .start import cri_breaks, rejected_file, start_breaks


def containerd_of(plan: Plan, daemon: Daemon) -> Containerd:
    runtime = runtime_for(plan, daemon) if daemon.kind == "containerd" else None
    if not isinstance(runtime, Containerd):
        message = f"{daemon.id} is not a containerd that is upgraded by itself."
        raise Refusal(Code.UNSUPPORTED, message, "Name the unit of the host's own containerd.")
    return runtime


def breaks_of(plan: Plan, daemon: Daemon, files: Draft, target: Target) -> list[Break]:
    both = Comparison(containerd_of(plan, daemon), files, target)
    try:
        later = both.then
    except Refusal as refusal:
        if refusal.finding.code != Code.CONTAINERD_CONFIG:
            raise
        return [rejected_file(refusal)]
    if files_disabling_cri(later.config):
        return list(start_breaks(both))
    return [*breaks_in_files(both), *pull_breaks(both), *_other_settings(both)]


def breaks_in_files(both: Comparison) -> list[Break]:
    """Return those that need no probe."""
    return [*start_breaks(both), *cri_breaks(both), *sandbox_breaks(both)]


def _other_settings(both: Comparison) -> Iterator[Break]:
    for leaves, what, steps in (
        (both.lost(), "some settings are no longer read", "Write them where both read them."),
        (both.woken(), "some settings that are ignored now take effect", "Check or remove them."),
    ):
        keys = dict.fromkeys(schema.cri_key(leaf) or () for _path, leaf in leaves)
        changed = [
            tables.dotted(key)
            for key in keys
            if schema.exists_before_schema_3(key)
            and (both.now.config.get(key) or None) != (both.then.config.get(key) or None)
        ]
        if changed:
            yield Break(what, steps, some_of(changed), "differs")
