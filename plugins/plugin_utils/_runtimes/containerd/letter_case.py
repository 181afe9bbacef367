"""containerd 2 takes a key in any letter case, so `Mirrors` is in force there as `mirrors` is."""

from __future__ import annotations

from ....module_utils._files import Json
from ..._core import tables

# The keys of the `registry` table. "*" stands for the name of a registry.
_REGISTRY_KEYS: Json = {
    "config_path": {},
    "mirrors": {"*": {"endpoint": {}}},
    "configs": {"*": {"tls": {}, "auth": {}}},
}
_DOCUMENT_KEYS: Json = {"plugins": {"*": {"registry": _REGISTRY_KEYS}}}


def with_usual_case(document: Json) -> Json:
    return _respelt(document, _DOCUMENT_KEYS)


def _respelt(table: Json, known: Json) -> Json:
    parts = []
    for key, value in table.items():
        if key.lower() in known:
            key = key.lower()
        known_below = known.get(key, known.get("*"))
        if known_below and isinstance(value, dict):
            value = _respelt(value, known_below)
        parts.append({key: value})
    return tables.merged(*parts)
