"""The check that containerd itself finds each requested value in its place.

`containerd config dump` prints what the program makes of the files, after its imports and its
migrations. What it cannot vouch for is listed, so that the result can say so.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from ....module_utils._protocol.journal import DumpCheck, DumpedSetting
from ..._core import tables
from ..._core.catalogue import Code
from ..._core.tables import Key
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from . import plugin_names, schema
from .config import PLUGIN_LISTS, Config, Layout
from .schema import RUNC_V2

FIRST_WITH_DUMP = (1, 3)
_FIRST_TO_SHOW_OPTIONS = (1, 5)
_FIRST_WITH_BIN_DIRS = (2, 1)
# These say how the files are read. The dump has values of its own for them.
_NO_SETTINGS = (("version",), ("imports",))
_RUNC_OPTIONS = (
    "binaryname",
    "criuimagepath",
    "criupath",
    "criuworkpath",
    "iogid",
    "iouid",
    "nonewkeyring",
    "nopivotroot",
    "root",
    "shimcgroup",
    "systemdcgroup",
)


class Dump:
    """`requested` has the paths of settings or whole tables, as `schema.canonical` gives them."""

    def __init__(self, plan: Plan, layout: Layout, requested: Sequence[Key]) -> None:
        self._plan = plan
        self._layout = layout
        self._binary = layout.binary
        self._wanted = dict(_settings_under(plan.files, layout, requested))
        self._removed = {
            path: value
            for path, value in _settings_under(plan.before, layout, requested)
            if value and path not in self._wanted
        }

    @cached_property
    def _after(self) -> Config:
        return Config(self._plan.files, self._layout)

    def check(self, program: str) -> DumpCheck:
        layout = self._layout
        settings = [self._setting(*item, is_removed=False) for item in self._wanted.items()]
        settings += [self._setting(*item, is_removed=True) for item in self._removed.items()]
        # Early 2.0 leaves the old tables out of `dump`. Later the two commands are one.
        command = "migrate" if self._binary[:2] == (2, 0) else "dump"
        return {
            "type": "dump",
            "argv": [program, "--config", layout.config, "config", command],
            "defaults_argv": [program, "config", "default"],
            "cwd": layout.cwd,
            "settings": [setting for setting in settings if setting],
            "code": Code.CONTAINERD_CONFIG.value,
            "message": "containerd rejects the configuration.",
        }

    @property
    def names(self) -> list[str]:
        return [_name(path) for path in (*self._wanted, *self._removed)]

    @property
    def unconfirmed(self) -> list[str]:
        """Return the settings that the dump leaves out, or prints without knowing them."""
        return [_name(path) for path in self._wanted if not self._vouches_for(path)]

    def _vouches_for(self, path: Key) -> bool:
        if not self._shows(path):
            return False
        key = schema.cri_key(path) or ()
        if not _is_runtime_option(key):
            return True
        runtime_type = self._after.get((*key[:3], "runtime_type")) or RUNC_V2
        is_runc = runtime_type in (RUNC_V2, "${RUNTIME_TYPE}")
        return is_runc and key[-1].lower() in _RUNC_OPTIONS

    def _shows(self, path: Key) -> bool:
        if _is_runtime_option(schema.cri_key(path) or ()):
            return self._binary >= _FIRST_TO_SHOW_OPTIONS
        return path[0] != "plugins" or schema.is_long_name(plugin_names.long_name(path[1]))

    def _setting(self, path: Key, value: Any, *, is_removed: bool) -> DumpedSetting | None:
        if not self._shows(path):
            return None
        key = schema.cri_key(path)
        table: Key = ()
        if key:
            place, value = self._cri_place(key, value)
        else:
            place = plugin_names.current_place(self._binary, path)
            table = place[:2] if path[0] == "plugins" else ()
        if path[0] in PLUGIN_LISTS and self._binary >= (2,):
            value = [plugin_names.long_name(str(plugin)) for plugin in value]
        return {
            "name": _name(path),
            "place": list(place),
            "value": value,
            "is_removed": is_removed,
            "table": list(table),
        }

    def _cri_place(self, key: Key, value: Any) -> tuple[Key, Any]:
        if self._binary < (2,):
            return schema.spell(2, key), value
        if self._after.sources(key) and self._after.sources(key)[-1].version < 3:
            if key == ("cni", "bin_dir") and value and self._binary >= _FIRST_WITH_BIN_DIRS:
                return schema.spell(3, ("cni", "bin_dirs")), [value]
            if key[:2] == ("containerd", "runtimes") and key[3:] == ("sandbox_mode",):
                return schema.spell(3, (*key[:3], "sandboxer")), value
        return schema.spell(3, key), value


def _settings_under(
    files: Draft, layout: Layout, requested: Sequence[Key]
) -> Iterator[tuple[Key, Any]]:
    """Yield the settings that the files have at or below these paths."""
    if not requested:
        return  # an undo may bring back a file that cannot be read
    config = Config(files, layout)
    stated = {schema.canonical(leaf): value for leaf, value in tables.leaves(config.merged())}
    in_force = config.in_force()
    wanted = set(requested)
    for path, value in stated.items():
        is_requested = any(path[:length] in wanted for length in range(1, len(path) + 1))
        if not is_requested or path in _NO_SETTINGS:
            continue
        if not schema.cri_key(path):
            yield path, value
        elif path in in_force:
            yield path, in_force[path]


def _is_runtime_option(key: Key) -> bool:
    """containerd hands these to a runtime's shim as they are."""
    return key[:1] == ("containerd",) and "options" in key


def _name(path: Key) -> str:
    return tables.dotted(schema.cri_key(path) or path)
