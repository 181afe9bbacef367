"""The CRI settings in config.toml that a given containerd never reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._core.tables import Key
from ..._core.wording import some_of
from . import schema
from .config import Config, Source
from .schema import CONFIG_PATH, FIRST_WITH_HOSTS


class WhyIgnored(Enum):
    NO_SUCH_KEY = "this version has no such key"
    WRONG_TABLE = "their table's name does not fit the file's `version` and this containerd"
    VOIDED = "another file's `version` counts for them too, and their table's name does not fit it"
    NOT_MIGRATED = "this version drops them from an old table that has no `runtimes` beside it"
    REPLACED = "a later import, or a table with an older name, replaces their whole table"


@dataclass(frozen=True)
class IgnoredSettings:
    """The CRI settings of one file that have a value and are never read."""

    path: str
    leaves: list[Key]
    why: WhyIgnored  # of the first
    culprit: str = ""  # words on the other file that has this effect, if there is one

    @property
    def finding(self) -> Finding:
        message = f"containerd ignores some settings in its configuration: {self.why.value}."
        fix = "Remove them, or an upgrade may wake them."
        listed = some_of([tables.dotted(leaf) for leaf in self.leaves], 3)
        return Finding(
            Code.IGNORED_CONFIG, "warning", message, fix, f"{self.path}: {listed}{self.culprit}"
        )


def ignored_settings(config: Config, group: str | None = None) -> Iterator[IgnoredSettings]:
    """Yield what this binary ignores in each file: among all CRI settings, or in one group."""
    for path in config.documents:
        ignored = []
        for leaf, value in config.plugin_leaves(path):
            key = schema.cri_key(leaf)
            if not value or not key or group not in (None, key[0]):
                continue
            if config.binary < (2,) and leaf == schema.spell(3, schema.LOCAL_PULL):
                continue  # it asks a later version for what this one does anyway
            if not config.takes_effect(path, leaf) or not _is_known(config, key):
                ignored.append(leaf)
        if ignored:
            why = _why_ignored(config, path, ignored[0])
            yield IgnoredSettings(path, ignored, why, _culprit(config, path, ignored[0], why))


def _culprit(config: Config, path: str, leaf: Key, why: WhyIgnored) -> str:
    if why is WhyIgnored.VOIDED:
        return f"; {config.file_with_version(path)} has version = {config.declared(path)}"
    sources = config.sources(schema.cri_key(leaf) or ())
    if why is WhyIgnored.REPLACED and sources and sources[-1].path != path:
        return f"; replaced by {sources[-1].path}"
    return ""


def _is_known(config: Config, key: Key) -> bool:
    """Return False for the registry settings that this version has not yet, or no longer."""
    if key == CONFIG_PATH:
        return config.binary >= FIRST_WITH_HOSTS
    if key[:2] == ("registry", "configs") and key[3:4] == ("tls",):
        return schema.reads_tls_tables(config.binary)
    return True


def _why_ignored(config: Config, path: str, leaf: Key) -> WhyIgnored:
    if config.takes_effect(path, leaf):
        return WhyIgnored.NO_SUCH_KEY
    if schema.TABLES[leaf[1]] not in config.schemas(path):
        is_by_own_version = config.file_with_version(path) == path
        return WhyIgnored.WRONG_TABLE if is_by_own_version else WhyIgnored.VOIDED
    if config.is_left_behind(Source(path, schema.TABLES[leaf[1]]), leaf[2:]):
        return WhyIgnored.NOT_MIGRATED
    return WhyIgnored.REPLACED
