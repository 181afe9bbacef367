"""What an edit of config.toml changes besides what was asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ....module_utils._files import Json
from ..._core import tables
from ..._core.disruptions import Disruption
from ..._core.tables import Key
from ..._core.wording import some_of
from . import running, schema
from .config import Config

_DEFAULT_STORAGE = {"root": "/var/lib/containerd", "state": "/run/containerd"}


@dataclass(frozen=True)
class ChangesOtherSettings(Disruption):
    path: str
    woken: tuple[str, ...]
    silenced: tuple[str, ...]

    def describe(self) -> str:
        effects = [f"wakes {key}" for key in self.woken]
        effects += [f"silences {key}" for key in self.silenced]
        return f"in {self.path} it {some_of(effects)}"


def unrequested_changes(
    before: Config, after: Config, reported: Json, is_requested: Callable[[Key], bool]
) -> list[Disruption]:
    """Return the settings that an edit wakes or silences, as adding a `version` can."""
    old_settings = before.in_force()
    new_settings = after.in_force()
    woken = []
    silenced = []
    for path in {**old_settings, **new_settings}:
        old_value = old_settings.get(path)
        new_value = new_settings.get(path)
        if old_value == new_value or not (old_value or new_value):
            continue
        key = schema.cri_key(path)
        if key and key[0] == "registry":
            continue  # the guards compare each registry's route
        if is_requested(key or path):
            continue
        if path not in new_settings:
            silenced.append(tables.dotted(key or path))
        elif not (key and running.agrees(reported, key, new_value)):
            woken.append(tables.dotted(key or path))

    if not woken and not silenced:
        return []
    return [ChangesOtherSettings(after.layout.config, tuple(woken), tuple(silenced))]


def moved_storage(before: Config, after: Config) -> list[str]:
    """Return those of `root` and `state` that an edit points at another directory."""
    old_settings = before.merged()
    new_settings = after.merged()
    moved = []
    for key, default in _DEFAULT_STORAGE.items():
        if (old_settings.get(key) or default) != (new_settings.get(key) or default):
            moved.append(key)
    return moved
