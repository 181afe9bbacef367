"""Splitting a fleet's variables into what is common and what differs on each host.

A value is common if more than half of the exported hosts have it. Ansible replaces a list whole,
so the common registries and a host's own are two lists, which a template joins.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .record import HostRecord
from .state import Variables


class Template(str):
    """One of our own. No other text is written so that Ansible would evaluate it."""


COMMON = "exported_registries"
_LEFT_OUT = "exported_registries_left_out"
_OF_HOST = "exported_host_registries"
JOINED = Template(
    f"{{{{ {COMMON} | rejectattr('name', 'in', {_LEFT_OUT} | default([], true)) | list"
    f" + {_OF_HOST} | default([], true) }}}}"
)
WHOLE_VALUES = ("pause_image", "runtime_proxy", "trusted_cas")


def split(hosts: Mapping[str, HostRecord]) -> tuple[Variables, dict[str, Variables]]:
    """Return the variables of the group `all`, and those of each host that needs any."""
    exported = [host for host in hosts.values() if host.is_exported]
    registries = _of_most([_by_name(host.portable).values() for host in exported])
    common_entries = {entries[0]["name"]: entries for entries in registries}
    listed = [entry for name in sorted(common_entries) for entry in common_entries[name]]
    common: Variables = {COMMON: [_for_its_engines(entry, exported) for entry in listed]}
    if any("registries" in host.own for host in exported):
        common["nodemend_registries"] = JOINED
    values = {name: _common_value(name, exported) for name in WHOLE_VALUES}
    common |= {f"nodemend_{name}": value for name, value in values.items() if value}

    by_host = {}
    for host_name, host in hosts.items():
        differences = _registry_differences(_by_name(host.own), common_entries)
        for name, value in values.items():
            own = _tidied(name, host.own.get(name))
            if own != value:
                differences[f"nodemend_{name}"] = own
        if differences:
            by_host[host_name] = differences
    return common, by_host


def with_hosts_inside(common: Variables, by_host: Mapping[str, Variables]) -> Variables:
    """Return the group's variables with those of the hosts that can have no file of their own."""
    names = sorted({name for variables in by_host.values() for name in variables})
    if not names:
        return common
    chosen = "exported_by_host.get(inventory_hostname, {})"
    return common | {
        **{
            name: Template(f"{{{{ {chosen}.get('{name}', exported_for_others.{name}) }}}}")
            for name in names
        },
        "exported_for_others": {name: common.get(name) for name in names},
        "exported_by_host": {host: by_host[host] for host in sorted(by_host)},
    }


def _by_name(variables: Variables) -> dict[str, list[Variables]]:
    """A name has several entries where a host's runtimes differ."""
    entries: dict[str, list[Variables]] = {}
    for entry in variables.get("registries", ()):
        entries.setdefault(entry["name"], []).append(entry)
    return entries


def _of_most(values_by_host: Sequence[Iterable[Any]]) -> list[Any]:
    counts = Counter(json.dumps(value) for values in values_by_host for value in values)
    return [json.loads(text) for text in sorted(counts) if 2 * counts[text] > len(values_by_host)]


def _common_value(name: str, hosts: Sequence[HostRecord]) -> object:
    if name == "trusted_cas":
        return _tidied(
            name, _of_most([_with_bare_cas(host.portable.get(name, ())) for host in hosts])
        )
    return next(iter(_of_most([[host.portable.get(name)] for host in hosts])), None)


def _with_bare_cas(entries: Sequence[Variables]) -> list[Variables]:
    """Hosts may have a CA in common though their runtimes' units differ."""
    bare = [{"ca": path} for path in dict.fromkeys(entry["ca"] for entry in entries)]
    return bare + [entry for entry in entries if "service" in entry]


def _tidied(name: str, value: Any) -> object:
    """An entry that names a service makes the whole host trust its CA too."""
    if name != "trusted_cas" or not value:
        return value or None
    with_service = {entry["ca"] for entry in value if "service" in entry}
    kept = [entry for entry in value if "service" in entry or entry["ca"] not in with_service]
    return sorted(kept, key=json.dumps)


def _for_its_engines(entry: Variables, hosts: Collection[HostRecord]) -> Variables:
    """Keep mirrors from a new node of an engine that has none here, and may refuse them."""
    if not entry.get("mirrors") or "runtimes" in entry:
        return entry
    everywhere: set[str] = set()
    with_entry: set[str] = set()
    for host in hosts:
        everywhere.update(host.engines)
        is_news = not with_entry.issuperset(host.engines)
        if is_news and entry in host.portable.get("registries", ()):
            with_entry.update(host.engines)
    return entry if with_entry == everywhere else entry | {"runtimes": sorted(with_entry)}


def _registry_differences(
    own: Mapping[str, list[Variables]], common: Mapping[str, list[Variables]]
) -> Variables:
    left_out = [name for name in sorted(common) if own.get(name) != common[name]]
    added = [entry for name in own if own[name] != common.get(name) for entry in own[name]]
    return {name: value for name, value in ((_LEFT_OUT, left_out), (_OF_HOST, added)) if value}
