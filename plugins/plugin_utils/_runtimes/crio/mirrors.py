"""A registry's mirrors and its fallback, as one `[[registry]]` table says them.

CRI-O tries the mirrors, and then the table's `location`. So the registry itself is cut off by
making the last mirror the `location`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Mirror, Registry
from ..interface.runtime import Runtime
from .registries_file import Table, without_defaults

_MIRROR_URL = re.compile(
    r"https?://(?P<host>[^/]+)/v2(?P<path>(?:/[a-z0-9]+(?:[._-]+[a-z0-9]+)*)*)"
)


def require_usable_mirror(crio: Runtime, mirror: Mirror) -> None:
    if not _MIRROR_URL.fullmatch(mirror.url):
        way_out = "Its API root must be /v2, or a lower-case path below that."
        raise crio.unsupported(f"use the path of the mirror {mirror.url}", way_out)
    if not re.search(r"[.:]|^localhost$", mirror.host):
        what = f"tell the mirror {mirror.host} from a Docker Hub account"
        raise crio.unsupported(what, "Add its domain.")


def with_wanted_mirrors(table: Table, registry: Registry) -> Table:
    """Return the registry's table with the mirrors and the fallback that are wanted."""
    name = registry.name
    has_fallback = names.canonical(names.host_of(table["location"])) == name
    wants_fallback = registry.fallback
    if wants_fallback is None:
        wants_fallback = has_fallback or registry.mirrors == ()
    if registry.mirrors is None and wants_fallback == has_fallback:
        return table

    mirrors = list(table.get("mirror", ()))
    if not has_fallback:
        mirrors.append(_source_of(table))
    if registry.mirrors is not None:
        mirrors = _mirror_tables(registry.mirrors, mirrors)

    if wants_fallback and has_fallback:
        return {**table, "mirror": mirrors}
    if wants_fallback:
        return {**table, "mirror": mirrors, "location": name, "insecure": False}
    if not mirrors:
        message = (
            f"{name} has no mirror on this node, "
            "so `fallback: false` would leave nothing to pull from."
        )
        raise Refusal(Code.BAD_INPUT, message, "Give its `mirrors` too.")
    return {**table, "mirror": mirrors[:-1], **_source_of(mirrors[-1])}


def _source_of(table: Table) -> Table:
    """Return the keys that say where to pull from, which a registry and a mirror both have."""
    return {"location": table["location"], "insecure": table.get("insecure")}


def _mirror_tables(wanted: Sequence[Mirror], current: list[Table]) -> list[Table]:
    """Return a table for each wanted mirror. One that is there already keeps its other keys."""
    by_location = {table["location"].rstrip("/"): table for table in current}
    tables = []
    for mirror in wanted:
        location = _MIRROR_URL.sub(r"\g<host>\g<path>", mirror.url)
        table = dict(by_location.get(location, {"location": location}))
        if mirror.url.startswith("http://") or mirror.access.transport == "unverified":
            table["insecure"] = True
        elif mirror.access.transport == "https" or mirror.access.ca:
            table["insecure"] = False
        tables.append(without_defaults(table))
    return tables
