"""One set of files, read as the running containerd does and as a later one would."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from ..._core.tables import Key
from ..._core.upgrade_targets import Target
from ..._core.versions import parse_version
from ..._planning.draft import Draft
from ..._runtimes.containerd import schema
from ..._runtimes.containerd.config import Config
from ..._runtimes.containerd.planner import Containerd
from ..._runtimes.containerd.reading import Reading


class Comparison:
    """Make a new one after an edit. `now` and `then` raise Refusal for a file that is rejected."""

    def __init__(self, runtime: Containerd, files: Draft, target: Target) -> None:
        self.runtime = runtime
        self.files = files
        self.target = target

    @cached_property
    def now(self) -> Reading:
        # The package may have been upgraded already, under a daemon that has not restarted.
        running = parse_version(self.runtime.daemon.version) or self.runtime.version
        return Reading(self.files, replace(self.runtime.layout, binary=running))

    @cached_property
    def then(self) -> Reading:
        return Reading(self.files, replace(self.runtime.layout, binary=self.target.version))

    @property
    def reaches_2(self) -> bool:
        return self.now.config.binary < (2,) <= self.target.version

    def woken(self) -> list[tuple[str, Key]]:
        """Return each file and leaf with a CRI setting that only the later version reads."""
        return _read_only_by(self.then.config, self.now.config)

    def lost(self) -> list[tuple[str, Key]]:
        return _read_only_by(self.now.config, self.then.config)


def _read_only_by(reader: Config, other: Config) -> list[tuple[str, Key]]:
    return [
        (path, leaf)
        for path in reader.documents
        for leaf, _value in reader.plugin_leaves(path)
        if _reads(reader, path, leaf) and not _reads(other, path, leaf)
    ]


def _reads(config: Config, path: str, leaf: Key) -> bool:
    key = schema.cri_key(leaf)
    if not key or path not in config.documents:
        return False
    if key == schema.CONFIG_PATH and config.binary < schema.FIRST_WITH_HOSTS:
        return False
    return config.takes_effect(path, leaf)
