"""Wanted registries on CRI-O.

Nobody else's registries.conf is edited: each registry gets a drop-in of its own.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Registry, with_shared_certificates
from ..interface.runtime import Runtime
from .caveats import report_caveats
from .config import INSECURE
from .mirrors import require_usable_mirror, with_wanted_mirrors
from .registries_file import Table, plain_table
from .settings import FIRST_TO_IGNORE_INSECURE_LIST, CrioSettings
from .verification import require_verification


class RegistryEditor:
    def __init__(self, crio: Runtime) -> None:
        self._crio = crio
        self._plan = crio.plan
        self._settings = CrioSettings(crio.plan.files, crio.daemon, crio.version)
        self._conf = self._settings.registries_conf
        self._prefixes_with_paths = self._conf.prefixes_with_paths()

    def apply(self, registries: Sequence[Registry]) -> None:
        for registry in registries:
            if not registry.absent:
                _require_expressible(self._crio, registry)
        named = [registry for registry in registries if registry.name != names.EVERY_OTHER]
        registries = with_shared_certificates(named)

        self._set_entries(registries)
        self._prune_insecure_list(registries)
        if self._crio.version < FIRST_TO_IGNORE_INSECURE_LIST:
            require_verification(self._plan, self._settings.insecure_list, registries)
        for registry in registries:
            self._set_credentials(registry)
        for registry in registries:
            prefixes = self._prefixes_with_paths.get(registry.name, [])
            report_caveats(self._plan, self._settings, registry, prefixes)

    def _set_entries(self, registries: Sequence[Registry]) -> None:
        tables_by_name = {}
        for registry in registries:
            if registry.absent:
                tables_by_name[registry.name] = self._cleared_tables(registry.name)
            else:
                tables_by_name[registry.name] = self._wanted_tables(registry)

        # An entry for a bare host spills over to its ports, so the known ones are held as they are.
        for name in self._settings.registries() - tables_by_name.keys():
            host, _port = names.split_port(name)
            if host in tables_by_name:
                tables_by_name[name] = self._current_tables(name)

        for name in sorted(tables_by_name):
            self._conf.put(name, tables_by_name[name])

    def _current_tables(self, name: str) -> list[Table]:
        """Return the table for the whole registry, and then those for its parts."""
        tables = [self._conf.table(name)]
        for prefix in self._prefixes_with_paths.get(name, ()):
            tables.append(self._conf.entries[prefix][-1].table)
        return tables

    def _cleared_tables(self, name: str) -> list[Table]:
        cleared = []
        for table in self._current_tables(name):
            # A block stays, since it is a policy and not a way to reach the registry.
            cleared.append({**plain_table(table["prefix"]), "blocked": table.get("blocked")})

        # So does a wildcard, since it is not this registry's alone.
        beneath_ours = self._conf.covering(name, without_ours=True)
        _host, port = names.split_port(name)
        if beneath_ours and beneath_ours.table["prefix"].startswith("*") and not port:
            cleared[0] = self._conf.table(name, without_ours=True)
        return cleared

    def _wanted_tables(self, registry: Registry) -> list[Table]:
        name = registry.name
        transport = registry.access.transport
        whole, *parts = self._current_tables(name)
        tables = [with_wanted_mirrors(whole, registry), *parts]

        is_contacted = any(_pulls_from(table, name) for table in tables)
        has_own_settings = transport == "http" or registry.access.needs_tls_settings
        if has_own_settings and not is_contacted and registry.fallback is None:
            message = (
                f"CRI-O sends every pull from {name} to {whole['location']}, "
                "so its settings would have no effect."
            )
            fix = "Add `fallback: true`, or give the settings to the mirror."
            raise Refusal(Code.IGNORED_CONFIG, message, fix)

        if transport is None:
            return tables
        is_insecure = transport != "https"
        if is_insecure and self._settings.is_on_insecure_list(name):
            return tables
        for index, table in enumerate(tables):
            if _pulls_from(table, name):
                tables[index] = {**table, "insecure": is_insecure}
        return tables

    def _prune_insecure_list(self, registries: Sequence[Registry]) -> None:
        to_verify = set()
        for registry in registries:
            if registry.absent or registry.access.transport == "https":
                to_verify.add(registry.name)
        if not to_verify.isdisjoint(self._settings.insecure_list):
            config = self._settings.config
            config.set(INSECURE, [entry for entry in config.insecure if entry not in to_verify])

    def _set_credentials(self, registry: Registry) -> None:
        certificates = self._settings.certificates
        logins = self._settings.logins
        if registry.absent:
            certificates.remove(registry.name)
            logins.remove(registry.name)
        for host, access in registry.hosts.items():
            if access.changes_tls:
                certificates.edit(host, access)
            if access.login:
                logins.store(host, access.login)
            elif "login" in access.remove:
                logins.remove(host)


def _pulls_from(table: Table, name: str) -> bool:
    return names.host_of(table["location"]) == name


def _require_expressible(crio: Runtime, registry: Registry) -> None:
    if registry.name == names.EVERY_OTHER and (registry.mirrors or registry.fallback is False):
        raise crio.unsupported('give "*" a mirror', "Name each registry that needs the mirror.")
    for host in registry.hosts:
        if host.startswith("["):
            raise crio.unsupported(f"pull from the IPv6 address {host}", "Give that host a name.")
    for mirror in registry.mirrors or ():
        require_usable_mirror(crio, mirror)
