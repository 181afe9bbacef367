"""What keeps the later containerd from starting, or from loading CRI."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.findings import Refusal
from ..._core.upgrade_breaks import Break
from ..._core.versions import Version
from ..._core.wording import some_of
from ..._runtimes.containerd import faults, schema
from ..._runtimes.containerd.config import Config
from ..._runtimes.containerd.cri_faults import cri_faults
from ..._runtimes.containerd.plugin_names import long_name
from ..._runtimes.interface.startup import Setting
from .comparison import Comparison

PLUGINS_GONE_IN_2 = (
    "io.containerd.runtime.v1.linux",
    "io.containerd.snapshotter.v1.aufs",
    "io.containerd.internal.v1.restart",
    "io.containerd.monitor.v1.cgroups",
)
# The plugins without which CRI loads before this version, and not from it on.
_NEEDED_FROM: dict[str, Version] = {
    "io.containerd.transfer.v1.local": (2, 1),
}


def is_newly_needed(both: Comparison, plugin: object) -> bool:
    since = _NEEDED_FROM.get(long_name(str(plugin)))
    return since is not None and both.now.config.binary < since <= both.target.version


def rejected_file(refusal: Refusal) -> Break:
    steps = "Correct that line before the upgrade."
    return Break(
        "the daemon rejects its configuration, and does not start", steps, refusal.finding.message
    )


def start_breaks(both: Comparison) -> Iterator[Break]:
    config = both.then.config
    try:
        faults.require_startable(both.files, config)
    except Refusal as refusal:
        yield rejected_file(refusal)

    if config.binary >= (2, 3):
        yield from _newer_imports(config)
    for path, document in config.documents.items():
        required = [long_name(str(plugin)) for plugin in document.get("required_plugins", ())]
        gone = [plugin for plugin in required if plugin in PLUGINS_GONE_IN_2]
        if gone and config.binary >= (2,):
            what = "the daemon does not start, since required_plugins has one that is gone"
            yield Break(what, "Take it out of that list.", f"{path}: {some_of(gone)}")


def _newer_imports(config: Config) -> Iterator[Break]:
    root = config.layout.config
    newer = [path for path in config.documents if config.declared(path) > config.declared(root)]
    if newer:
        what = (
            "the daemon does not start, since an import has a higher `version` than the main file"
        )
        yield Break(what, f"Give {root} and its imports one `version`.", some_of(newer))


def cri_breaks(both: Comparison) -> Iterator[Break]:
    then = both.then
    if then.has_conflict:
        with_tables = some_of([*then.legacy.mirrors, *then.legacy.tls])
        yield Break(
            "CRI does not load, since `config_path` stands beside `mirrors` or `tls` tables",
            "Keep either `config_path` or those tables.",
            f"config_path = {then.config_path}; {with_tables}",
            keys=(schema.REGISTRY,),
        )
    config = then.config
    for path, document in config.documents.items():
        disabled = document.get("disabled_plugins", ())
        needed = [str(plugin) for plugin in disabled if is_newly_needed(both, plugin)]
        if needed:
            what = "CRI does not load, since it needs a plugin that is in disabled_plugins"
            yield Break(what, "Take it out of that list.", f"{path}: {some_of(needed)}")
    settings = [
        Setting(path, None, leaf, value)
        for path in config.documents
        for leaf, value in config.plugin_leaves(path)
    ]
    for fault in cri_faults(config, settings, ""):
        steps = f"Before the upgrade, {fault.cure}."
        yield Break(
            f"CRI does not load, since {fault.problem}", steps, str(fault.place), keys=((),)
        )
