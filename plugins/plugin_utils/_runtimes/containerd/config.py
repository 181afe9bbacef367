"""config.toml and its imports, read as a given containerd reads them, and edited in the file that wins."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.versions import Version
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from . import schema
from .schema import Key

REGISTRY: Key = ("registry",)
PLUGIN_LISTS = ("disabled_plugins", "required_plugins")
_MAX_FILES = 200


@dataclass(frozen=True)
class Layout:
    """Where one containerd keeps things. `expand` turns a path as its config spells it into the node's."""

    binary: Version
    config: str
    hosts_directory: str
    tls_directory: str
    cwd: str = "/"
    expand: Callable[[str], str] = str

    def path(self, written: str, base: str | None = None) -> str:
        return posixpath.normpath(posixpath.join(base or self.cwd, self.expand(written)))


class Config:
    def __init__(self, files: Draft, layout: Layout) -> None:
        self._files = files
        self.layout = layout
        self.binary = layout.binary
        self.documents: dict[str, dict[str, Any]] = {}
        self.missing_imports: list[tuple[str, str]] = []
        self.imported_directories: list[str] = []
        self._gains_secret: set[str] = set()
        queue = [layout.config]
        while queue and len(self.documents) < _MAX_FILES:
            path = queue.pop(0)
            if path not in self.documents:
                self.documents[path] = files.load(path, toml_file, Code.CONTAINERD_CONFIG)
                queue += self._imports(path)

    def _imports(self, path: str) -> list[str]:
        listed = self.documents[path].get("imports") if self.binary >= (1, 3) else None
        globs_from_cwd = self.binary < (1, 6, 29) or (1, 7) <= self.binary < (1, 7, 16)
        found = []
        for entry in map(str, listed if isinstance(listed, list) else ()):
            base = None if "*" in entry and globs_from_cwd else posixpath.dirname(path)
            target = self.layout.path(entry, base)
            if "*" in entry:
                found += self._files.glob(target)
                if "*" not in posixpath.dirname(target):
                    self.imported_directories.append(posixpath.dirname(target))
            elif self._files.content(target) is None:
                self.missing_imports.append((path, target))
            else:
                found.append(target)
        return found

    @property
    def root(self) -> dict[str, Any]:
        return self.documents[self.layout.config]

    def declared(self, path: str | None = None) -> int:
        """The schema version that governs a file. Until 2.3 the last one that any file states governs them all."""
        documents = (
            [self.documents[path or self.layout.config]]
            if self.binary >= (2, 3)
            else self.documents.values()
        )
        stated = [each["version"] for each in documents if isinstance(each.get("version"), int)]
        return int(stated[-1]) if stated else 1

    def schemas(self, path: str | None = None) -> tuple[int, ...]:
        return schema.schemas_read(self.binary, self.declared(path))

    def files_with_plugin(self, plugin: str) -> list[str]:
        return [
            path
            for path, each in self.documents.items()
            if tables.get(each, ("plugins", plugin)) is not None
        ]

    def sources(self, key: Key) -> list[tuple[str, int]]:
        """The files, each with a schema, that have a say in a CRI setting. Later ones win."""
        group = schema.group_of(key)

        def holds(path: str, version: int) -> bool:
            return tables.get(self.documents[path], schema.spell(version, group)) is not None

        if self.binary < (2,):
            # The last file that mentions a plugin supplies its whole table.
            version = self.schemas()[0]
            return [
                (path, version)
                for path in self.files_with_plugin(schema.spell(version, ("registry",))[1])[-1:]
            ]
        if self.binary < (2, 3):
            candidates = (
                [(path, each) for path in self.documents if holds(path, each)]
                for each in self.schemas()
            )
            return next(filter(None, candidates), [])
        per_file = (
            [(path, each) for each in self.schemas(path) if holds(path, each)]
            for path in self.documents
        )
        return [found[0] for found in per_file if found]

    def get(self, key: Key) -> Any:
        values = [
            tables.get(self.documents[path], schema.spell(version, key))
            for path, version in self.sources(key)
        ]
        values = [value for value in values if value is not None]
        if values and all(isinstance(value, dict) for value in values):
            return tables.merged(*values)
        return values[-1] if values else None

    def in_force(self) -> dict[Key, Any]:
        """Every plugin setting that takes effect, by its path; CRI settings as schema 2 spells them."""
        found = {}
        for path, document in self.documents.items():
            for leaf, value in tables.leaves({"plugins": document.get("plugins", {})}):
                if self.takes_effect(path, leaf):
                    key = schema.cri_key(leaf)
                    found[("plugins", schema.GRPC, *key) if key else leaf] = value
        return found

    def takes_effect(self, path: str, leaf: Key) -> bool:
        if key := schema.cri_key(leaf):
            return any(
                path == source and schema.spell(each, key) == leaf
                for source, each in self.sources(key)
            )
        if self.binary >= (2,) or len(leaf) < 2:
            return True
        is_long_name = "." in leaf[1]
        return (
            is_long_name == (self.schemas() == (2,)) and path == self.files_with_plugin(leaf[1])[-1]
        )

    def set(self, key: Key, value: Any, *, secret: bool = False) -> None:
        if self.binary < (2,) and not schema.exists_before_schema_3(key):
            raise Refusal(
                Code.UNSUPPORTED,
                f"containerd has no {key[0]} before 2.0.",
                "Set it only on newer nodes.",
            )
        self.declare_version()
        sources = self.sources(key)
        holders = [each for each in sources if self._states(each, key)]
        path, version = (
            holders[-1] if holders else sources[0] if sources else self._place_for_first_setting()
        )
        tables.put(self.documents[path], schema.spell(version, key), value)
        if secret:
            self._gains_secret.add(path)

    def _states(self, source: tuple[str, int], key: Key) -> bool:
        return tables.get(self.documents[source[0]], schema.spell(source[1], key)) is not None

    def _place_for_first_setting(self) -> tuple[str, int]:
        used = {
            schema.TABLES[name] for name in self.root.get("plugins", {}) if name in schema.TABLES
        }
        natural = (
            self.declared()
            if self.declared() in self.schemas() and self.declared() > 1
            else self.schemas()[-1]
        )
        return self.layout.config, next((each for each in self.schemas() if each in used), natural)

    def remove(self, key: Key) -> None:
        for path, version in self.sources(key):
            tables.discard(self.documents[path], schema.spell(version, key))

    def set_other(self, path: Key, value: Any) -> None:
        """A setting outside CRI. Later files win, and in 1.x they win a plugin's whole table."""
        scope = path[:2] if path[0] == "plugins" and self.binary < (2,) else path
        if path[0] == "plugins" and "." in path[1]:
            self.declare_version()
        holders = [each for each in self.documents.values() if tables.get(each, scope) is not None]
        tables.put(holders[-1] if holders else self.root, path, value)

    def remove_other(self, path: Key) -> None:
        for document in self.documents.values():
            tables.discard(document, path)

    def declare_version(self) -> None:
        """Give a file with no `version` one, unless it is a true schema 1 file, which that would break.

        In 1.x this wakes tables with long names. The planner sees that, and asks first.
        """
        documents = self.documents.values()
        plugins = [name for each in documents for name in each.get("plugins", {})]
        listed = [name for each in documents for key in PLUGIN_LISTS for name in each.get(key, ())]
        if self.binary < (1, 3) or any("version" in each for each in documents):
            return
        if all("." in str(name) for name in plugins + listed) and (
            self.binary < (2,) or not plugins
        ):
            self.root["version"] = 2 if self.binary < (2,) else 3

    def save(self) -> None:
        for path, document in self.documents.items():
            self._files.save(path, toml_file, document, secret=path in self._gains_secret)
