"""Turning legacy `mirrors` and `configs.*.tls` into hosts.toml files that ask the same endpoints in the same order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.registry import Registry
from ..._planning.plan import Plan
from .config import Layout
from .hosts import FIRST_WITH_DEFAULT, Hosts
from .hosts_file import Entry, HostsFile
from .legacy import Legacy, api_root, ends_in_lone_slash, is_asked_to_mend, serves

_POSSIBLE_NAME = re.compile(r"\*|[A-Za-z0-9\[][\w.:\[\]-]*", re.ASCII)


@dataclass(frozen=True)
class WakesEndpoint(Disruption):
    registry: str
    endpoint: str

    def describe(self) -> str:
        subject = "every other registry" if self.registry == names.EVERY_OTHER else self.registry
        return f"{self.endpoint}, which has never worked since it ends in a lone slash, would start to serve {subject}"

    def way_out(self) -> str:
        return "Say which endpoints are wanted: give that registry its `mirrors`, or `mirrors: []` for none."


def migrate(
    plan: Plan,
    layout: Layout,
    legacy: Legacy,
    hosts: Hosts,
    wanted: Sequence[Registry],
    hosts_win: bool,
) -> None:
    """`hosts_win` keeps a hosts.toml that is there already: of two settings that stop CRI, it is the later one."""
    tls = legacy.tls
    by_name = {registry.name: registry for registry in wanted}
    direct = {names.canonical(host) for host in tls if host == names.api_host(host)}
    for name in dict.fromkeys([*legacy.mirrors, *sorted(direct)]):
        if not _POSSIBLE_NAME.fullmatch(name):
            plan.note(
                Code.MIGRATED,
                "A mirrors entry that no image name can match was dropped.",
                evidence=name,
            )
            continue
        directory = hosts.own_directory(name)
        if hosts_win and directory and plan.files.content(f"{directory}/hosts.toml"):
            plan.note(
                Code.MIGRATED,
                "A legacy entry was dropped in favour of the registry's hosts.toml.",
                evidence=name,
            )
            continue
        for endpoint in filter(ends_in_lone_slash, legacy.endpoints(name)):
            # An alias of Docker Hub matches no image, before or after.
            if name == names.canonical(name) and not _is_decided(endpoint, by_name.get(name)):
                plan.disruptions.append(WakesEndpoint(name, endpoint))
        _equivalent(layout, legacy, name, directory or hosts.new_directory(name)).save(plan.files)
    legacy.remove_routing()
    message = "containerd's legacy registry tables were moved to hosts.toml files."
    plan.note(Code.MIGRATED, message, evidence=hosts.roots[0])


def _is_decided(endpoint: str, registry: Registry | None) -> bool:
    """The request itself says whether this endpoint is to be used."""
    if registry is None:
        return False
    if serves(endpoint, registry.name):
        return is_asked_to_mend(endpoint, registry)
    return registry.mirrors is not None


def _equivalent(layout: Layout, legacy: Legacy, name: str, directory: str) -> HostsFile:
    tls = legacy.tls
    entries = []
    for endpoint in legacy.endpoints(name):
        entry = Entry.for_mirror(api_root(endpoint, layout.binary))
        if not entry.is_http:
            entry.fields.update(_tls_fields(layout, tls.get(names.host_of(endpoint), {})))
        entries.append(entry)
    _require_expressible(layout, name, entries)
    if legacy.appends_upstream(name) or name == names.EVERY_OTHER:
        return HostsFile(
            directory, entries, Entry(None, _tls_fields(layout, tls.get(names.api_host(name), {})))
        )
    return HostsFile(directory, entries[:-1], entries[-1])


def _tls_fields(layout: Layout, tls: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if tls.get("ca_file"):
        fields["ca"] = layout.path(tls["ca_file"])
    if tls.get("cert_file") and tls.get("key_file"):
        fields["client"] = [[layout.path(tls["cert_file"]), layout.path(tls["key_file"])]]
    if tls.get("insecure_skip_verify"):
        fields["skip_verify"] = True
    return fields


def _require_expressible(layout: Layout, name: str, entries: list[Entry]) -> None:
    if name == names.EVERY_OTHER and layout.binary < FIRST_WITH_DEFAULT:
        what, since = 'the "*" mirror', "1.6.17"
    elif layout.binary < (1, 6) and any("override_path" in entry.fields for entry in entries):
        what, since = f"the path in a mirror of {name}", "1.6"
    else:
        return
    message = f"hosts.toml cannot express {what} before containerd {since}."
    raise Refusal(Code.UNSUPPORTED, message, "Upgrade containerd first, or keep the legacy tables.")
