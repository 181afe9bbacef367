"""registries.conf and its drop-ins, taken together.

A later file replaces the whole entry for a prefix, mirrors and all.
"""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from . import registries_file
from .config import Config
from .registries_file import Table, means_the_same, plain_table

SYSTEM_FILE = "/etc/containers/registries.conf"
# Our drop-in for a registry starts with as many z's as it takes to be read last.
_OUR_DROP_IN = re.compile(r"z+-nodemend-(?P<registry>.+)\.conf")
_NUMBERS_OF_ZS = range(2, 20)


@dataclass(frozen=True)
class Entry:
    path: str
    table: Table  # with `prefix` and `location` filled in

    def is_ours_for(self, name: str) -> bool:
        """Tell whether it stands in our own drop-in for this registry."""
        match = _OUR_DROP_IN.fullmatch(posixpath.basename(self.path))
        return match is not None and match["registry"] == _in_file_name(name)


class RegistriesConf:
    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        home_file = f"{config.home}/.config/containers/registries.conf"
        given_file = _given_path(config, "registries_conf")
        given_directory = _given_path(config, "registries_conf_dir")

        self.hides_system_files = not given_file and files.content(home_file) is not None
        if self.hides_system_files:
            self.main = home_file
            self.directories = [f"{home_file}.d"]
        else:
            self.main = given_file or SYSTEM_FILE
            self.directories = [f"{SYSTEM_FILE}.d", f"{home_file}.d"]
        if given_directory:
            self.directories = [given_directory.rstrip("/")]

        self.paths = [self.main, *self._drop_ins()]
        self._positions = {path: position for position, path in enumerate(self.paths)}
        self.entries: dict[str, list[Entry]] = {}  # by prefix, with the winner last
        for path in self.paths:
            tables = registries_file.read(files, path, is_main=path == self.main)
            for prefix, table in tables.items():
                self.entries.setdefault(prefix, []).append(Entry(path, table))

    def _drop_ins(self) -> list[str]:
        paths = []
        for directory in self.directories:
            for path in self._files.glob(f"{directory}/*.conf"):
                if not self._files.is_directory(path):
                    paths.append(path)
        return paths

    # Reading. `without_ours` answers as if our own drop-in for the registry were not there.

    def covering(self, name: str, *, without_ours: bool = False) -> Entry | None:
        """Return the entry with the longest prefix that matches a registry."""
        for prefix in _matching_prefixes(name):
            entry = self._winner(name, prefix, without_ours)
            if entry:
                return entry
        return None

    def table(self, name: str, *, without_ours: bool = False) -> Table:
        """Return what is in force for a registry, as an entry of its own would say it."""
        entry = self.covering(name, without_ours=without_ours)
        if entry is None:
            return plain_table(name)
        _host, port = names.split_port(name)
        if entry.table["prefix"] == name or not port:
            return {**entry.table, "prefix": name, "location": entry.table["location"] or name}

        # The port would be added to each location, which leaves none of them of any use.
        table = plain_table(name)
        for switch in ("insecure", "blocked"):
            if entry.table.get(switch):
                table[switch] = True
        return table

    def prefixes_with_paths(self) -> dict[str, list[str]]:
        """Return them by registry. Each takes its repositories out of the registry's own entry."""
        by_registry: dict[str, list[str]] = {}
        for prefix in sorted(self.entries):
            if "/" in prefix and self.entries[prefix]:
                by_registry.setdefault(names.host_of(prefix), []).append(prefix)
        return by_registry

    def _winner(self, name: str, prefix: str, without_ours: bool) -> Entry | None:
        for entry in reversed(self.entries.get(prefix, [])):
            if not (without_ours and entry.is_ours_for(name)):
                return entry
        return None

    def _is_in_force(self, name: str, table: Table, *, without_ours: bool = False) -> bool:
        prefix = table["prefix"]
        if prefix == name:
            return means_the_same(table, self.table(name, without_ours=without_ours))
        entry = self._winner(name, prefix, without_ours)
        return means_the_same(table, entry.table if entry else plain_table(prefix))

    # Editing

    def put(self, name: str, tables: list[Table]) -> None:
        """Bring these tables of a registry into force.

        Our drop-in holds only those that the other files get wrong.
        """
        if all(self._is_in_force(name, table) for table in tables):
            return
        needed = [
            table for table in tables if not self._is_in_force(name, table, without_ours=True)
        ]
        prefixes = [table["prefix"] for table in tables]

        our_old_paths = []
        other_paths = []
        for prefix in prefixes:
            for entry in self.entries.get(prefix, ()):
                if entry.is_ours_for(name):
                    our_old_paths.append(entry.path)
                else:
                    other_paths.append(entry.path)
        new_path = self._drop_in_after(name, other_paths)
        for path in (*our_old_paths, new_path):
            self._require_nothing_else_in(path, prefixes)

        for path in our_old_paths:
            self._files.delete(path)
        for prefix in prefixes:
            entries = self.entries.get(prefix, [])
            self.entries[prefix] = [entry for entry in entries if not entry.is_ours_for(name)]
        for table in needed:
            self.entries[table["prefix"]].append(Entry(new_path, table))
        if needed:
            self._files.write(new_path, registries_file.render(needed))

    def _drop_in_after(self, name: str, other_paths: list[str]) -> str:
        """Return a path for the registry's drop-in that is read after all of these."""
        last_path = max(other_paths, key=self._positions.__getitem__, default=self.main)
        follows_main = last_path == self.main
        directory = self.directories[0] if follows_main else posixpath.dirname(last_path)
        for count in _NUMBERS_OF_ZS:
            path = f"{directory}/{'z' * count}-nodemend-{_in_file_name(name)}.conf"
            if follows_main or path > last_path:
                return path
        message = f"No drop-in can be named to sort after {last_path}."
        raise Refusal(Code.CRIO_CONFIG, message, "Give that file a name that starts 50-.")

    def _require_nothing_else_in(self, path: str, prefixes: list[str]) -> None:
        document = self._files.load(path, toml_file, Code.CRIO_CONFIG)
        if document.keys() <= {"registry"}:
            tables = registries_file.read(self._files, path, is_main=False)
            if tables.keys() <= set(prefixes):
                return
        message = f"{path} is rewritten whole, and someone has added other settings to it."
        fix = "Move them to a file of their own, then run again."
        raise Refusal(Code.CRIO_CONFIG, message, fix)


def _given_path(config: Config, key: str) -> str | None:
    """Return the path from CRI-O's own setting, or else from the variable of its image library."""
    return config.from_unit(key) or config.variable(f"CONTAINERS_{key.upper()}")


def _matching_prefixes(name: str) -> list[str]:
    """Return the prefixes that match a registry, longest first. A bare host matches any port."""
    host, _port = names.split_port(name)
    prefixes = [name, host]
    domain = host
    while "." in domain:
        _label, _dot, domain = domain.partition(".")
        prefixes.append(f"*.{domain}")
    return prefixes


def _in_file_name(name: str) -> str:
    return name.replace(":", "_")
