"""The specifiers, such as %N, that systemd puts into a unit's settings."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .dialect import NEWEST, Dialect

_SPECIFIER = re.compile("%(.)")
_DIRECTORIES = {"t": "/run", "S": "/var/lib", "C": "/var/cache", "L": "/var/log", "E": "/etc"}


@dataclass(frozen=True)
class Specifiers:
    """Those that depend on the machine, such as %H, stay as written. With no unit, all do."""

    unit: str | None = None
    dialect: Dialect = NEWEST

    def expand(self, text: str) -> str:
        values = {"%": "%", **self._values()}
        return _SPECIFIER.sub(lambda match: values.get(match[1], match[0]), text)

    def _values(self) -> dict[str, str]:
        if not self.unit:
            return {}
        name = self.unit.rpartition(".")[0]
        prefix, _at, instance = name.partition("@")
        last_part = prefix.rpartition("-")[2]
        values = {
            "n": self.unit,
            "N": name,
            "p": prefix,
            "i": instance,
            "j": last_part,
            **_DIRECTORIES,
        }
        return {key: value for key, value in values.items() if self.dialect.has_specifier(key)}
