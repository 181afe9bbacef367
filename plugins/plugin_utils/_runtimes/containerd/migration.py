"""Turning the legacy tables into hosts.toml files that ask the same endpoints in the same order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.registry import Registry
from ..._planning.plan import Plan
from .config import Layout
from .hosts import FIRST_WITH_DEFAULT, Hosts
from .hosts_file import FIRST_WITH_OVERRIDE_PATH, Entry, HostsFile
from .legacy import Legacy, api_root, ends_in_lone_slash, is_asked_to_mend
from .legacy_editor import LegacyEditor
from .reading import Reading

_POSSIBLE_NAME = re.compile(r"\*|[A-Za-z0-9\[][\w.:\[\]-]*", re.ASCII)


@dataclass(frozen=True)
class WakesEndpoint(Disruption):
    registry: str
    endpoint: str

    def describe(self) -> str:
        subject = names.in_words(self.registry)
        return (
            f"{self.endpoint}, which has never worked since it ends in a lone slash, "
            f"would start to serve {subject}"
        )

    def way_out(self) -> str:
        return (
            "Say which endpoints are wanted: "
            "give that registry its `mirrors`, or `mirrors: []` for none."
        )


def migrate(plan: Plan, reading: Reading, hosts: Hosts, wanted: Sequence[Registry]) -> None:
    """Write a hosts.toml for each registry in the legacy tables, and remove those tables."""
    legacy = reading.legacy
    wanted_by_name = {registry.name: registry for registry in wanted}
    for name in _registries_in(legacy):
        if not _POSSIBLE_NAME.fullmatch(name):
            message = "A mirrors entry that no image name can match was dropped."
            plan.note(Code.MIGRATED, message, evidence=name)
            continue
        directory = hosts.own_directory(name)
        # Of two settings that together stop CRI, the hosts.toml is the later one.
        if reading.has_conflict and directory and plan.files.content(f"{directory}/hosts.toml"):
            message = "A legacy entry was dropped in favour of the registry's hosts.toml."
            plan.note(Code.MIGRATED, message, evidence=name)
            continue

        plan.disruptions += _woken_endpoints(legacy, name, wanted_by_name.get(name))
        file = _equivalent_file(hosts.layout, legacy, name, directory or hosts.new_directory(name))
        file.save(plan.files)

    LegacyEditor(plan.files, reading.config).remove_routing()
    message = "containerd's legacy registry tables were moved to hosts.toml files."
    plan.note(Code.MIGRATED, message, evidence=hosts.roots[0])


def _registries_in(legacy: Legacy) -> list[str]:
    """Return the registries that have mirrors, and then those that have only TLS settings."""
    with_tls = {names.canonical(host) for host in legacy.tls if host == names.api_host(host)}
    return list(dict.fromkeys([*legacy.mirrors, *sorted(with_tls)]))


def _woken_endpoints(legacy: Legacy, name: str, wanted: Registry | None) -> list[Disruption]:
    """Return the dead endpoints that would work in a hosts.toml, though nobody asked for them."""
    if name != names.canonical(name):
        return []  # an alias of Docker Hub matches no image, before or after
    woken: list[Disruption] = []
    for endpoint in legacy.endpoints(name):
        if ends_in_lone_slash(endpoint) and not _is_decided(endpoint, wanted):
            woken.append(WakesEndpoint(name, endpoint))
    return woken


def _is_decided(endpoint: str, wanted: Registry | None) -> bool:
    """Return whether the request itself says if this endpoint is to be used."""
    if wanted is None:
        return False
    if names.serves(endpoint, wanted.name):
        return is_asked_to_mend(endpoint, wanted)
    return wanted.mirrors is not None


def _equivalent_file(layout: Layout, legacy: Legacy, name: str, directory: str) -> HostsFile:
    entries = []
    for endpoint in legacy.endpoints(name):
        entry = Entry.for_mirror(api_root(endpoint, layout.binary))
        if not entry.is_http:
            entry.fields.update(_tls_fields(layout, legacy, names.host_of(endpoint)))
        entries.append(entry)
    _require_expressible(layout, name, entries)

    if legacy.appends_upstream(name) or name == names.EVERY_OTHER:
        upstream = Entry(None, _tls_fields(layout, legacy, names.api_host(name)))
        return HostsFile(directory, hosts=entries, server=upstream)
    return HostsFile(directory, hosts=entries[:-1], server=entries[-1])


def _tls_fields(layout: Layout, legacy: Legacy, host: str) -> Json:
    """Return a host's `tls` table in the words of hosts.toml."""
    tls = legacy.tls.get(host, {})
    fields: Json = {}
    if tls.get("ca_file"):
        fields["ca"] = layout.path(tls["ca_file"])
    if tls.get("cert_file") and tls.get("key_file"):
        fields["client"] = [[layout.path(tls["cert_file"]), layout.path(tls["key_file"])]]
    if tls.get("insecure_skip_verify"):
        fields["skip_verify"] = True
    return fields


def _require_expressible(layout: Layout, name: str, entries: list[Entry]) -> None:
    if name == names.EVERY_OTHER and layout.binary < FIRST_WITH_DEFAULT:
        raise _inexpressible('the "*" mirror', since="1.6.17")
    has_path = any("override_path" in entry.fields for entry in entries)
    if has_path and layout.binary < FIRST_WITH_OVERRIDE_PATH:
        raise _inexpressible(f"the path in a mirror of {name}", since="1.6")


def _inexpressible(what: str, since: str) -> Refusal:
    message = f"hosts.toml cannot express {what} before containerd {since}."
    fix = "Upgrade containerd first, or keep the legacy tables."
    return Refusal(Code.UNSUPPORTED, message, fix)
