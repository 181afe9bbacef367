"""Putting the statements of a TOML file together into its data.

tomlkit does that too, but goes over all earlier keys for each dotted key, and for each table that
stands apart from its siblings.
"""

from __future__ import annotations

from typing import Any, Literal

from ..._core.tables import Key

Table = dict[str, Any]
# How a table, or a list of them, came to be. A value, such as an inline table, has no origin.
_Origin = Literal["implied", "header", "dotted", "array"]


class DefinedTwice(Exception):
    pass


class Assembly:
    def __init__(self) -> None:
        self.data: Table = {}
        self._current = self.data
        self._origins: dict[int, _Origin] = {}

    def open_table(self, path: Key) -> None:
        self._current = self._child(self._parent_of(path), path[-1], "implied", {"implied"})
        self._origins[id(self._current)] = "header"

    def open_array_item(self, path: Key) -> None:
        self._current = {}
        self._child(self._parent_of(path), path[-1], "array", {"array"}).append(self._current)

    def assign(self, key: Key, value: Any) -> None:
        """Set a key, which may be dotted, in the table that was opened last."""
        table = self._current
        for name in key[:-1]:
            table = self._child(table, name, "dotted", {"dotted", "implied"})
            self._origins[id(table)] = "dotted"
        if key[-1] in table:
            raise DefinedTwice
        table[key[-1]] = value

    def _parent_of(self, path: Key) -> Table:
        table = self.data
        for name in path[:-1]:
            child = self._child(table, name, "implied", {"implied", "header", "dotted", "array"})
            table = child[-1] if isinstance(child, list) else child
        return table

    def _child(self, table: Table, name: str, origin: _Origin, allowed: set[_Origin]) -> Any:
        """Return what a table has under this name, after adding it with `origin` if need be."""
        if name not in table:
            table[name] = [] if origin == "array" else {}
            self._origins[id(table[name])] = origin
        if self._origins.get(id(table[name])) not in allowed:
            raise DefinedTwice
        return table[name]
