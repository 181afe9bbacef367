"""Giving containerd the wanted registries: their logins, and then their routes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.registry import Access, Registry, by_host, with_shared_certificates
from ..interface.runtime import Runtime
from ..shared.logins import completed
from . import hosts_reader, method, migration
from .config import Config
from .hosts import Hosts
from .hosts_editor import HostsEditor
from .hosts_file import FIRST_WITH_PLAIN_LOOPBACK
from .hosts_logins import has_basic_header, sent_in_headers
from .legacy_editor import LegacyEditor
from .reading import Reading
from .schema import CONFIG_PATH


@dataclass(frozen=True)
class EndsPlainLocalhost(Disruption):
    def describe(self) -> str:
        return (
            "with `config_path` set, this containerd no longer speaks plain HTTP "
            "to registries on localhost"
        )

    def way_out(self) -> str:
        return "Upgrade containerd to 1.6.9 or later."


class RegistryEditor:
    def __init__(self, runtime: Runtime, config: Config) -> None:
        self._runtime = runtime
        self._plan = runtime.plan
        self._files = runtime.plan.files
        self._config = config
        self._layout = config.layout
        self._binary = config.binary

    def set_registries(self, registries: Sequence[Registry]) -> None:
        absent = [registry for registry in registries if registry.absent]
        present = [registry for registry in registries if not registry.absent]
        present = with_shared_certificates(present)
        self._require_readable_names(present)
        rerouted = self._with_new_routes(present)
        access_by_host = by_host(present)
        used_hosts_files = bool(self._read().hosts.roots)

        self._wake_unread_tables(present)
        self._remove(absent)
        in_headers = self._with_login_in_headers(present, access_by_host)
        self._set_logins(_without(access_by_host, in_headers))
        if method.choose(self._runtime, self._read(), rerouted) == "hosts":
            self._set_in_hosts_files(rerouted, access_by_host, keep_config_path=used_hosts_files)
        else:
            self._set_in_legacy_tables(rerouted)
        # A new route may lack the header that the old one had.
        self._set_logins(_without(in_headers, self._with_login_in_headers(present, in_headers)))
        self._config.save()

    def migrate(self) -> None:
        """Move the legacy tables to hosts.toml files, and change nothing else."""
        if self._read().legacy.is_in_use:
            method.require_hosts_files(self._runtime)
            self._set_in_hosts_files([], {}, keep_config_path=True)
        self._config.save()

    def _read(self) -> Reading:
        """Return what the files mean with the edits that have been made so far."""
        return Reading(self._files, self._layout, self._config)

    def _require_readable_names(self, registries: Sequence[Registry]) -> None:
        for registry in registries:
            if registry.name.startswith("[") and self._binary < (1, 7):
                what = f"read {registry.name}, an IPv6 address, in an image's name"
                way_out = "Give that registry a name, or upgrade to 1.7."
                raise self._runtime.unsupported(what, way_out)

    def _with_new_routes(self, registries: Sequence[Registry]) -> list[Registry]:
        """Return the registries that need more than a login, in the order to edit them in."""
        reading = self._read()
        rerouted = []
        for registry in registries:
            if _changes_route(registry) or self._is_mended_by_naming(reading, registry):
                rerouted.append(registry)
        return sorted(rerouted, key=_editing_order)

    def _is_mended_by_naming(self, reading: Reading, registry: Registry) -> bool:
        if reading.legacy.misspells(registry.name):
            return True
        directory = reading.hosts.own_directory(registry.name)
        # What comes to life may be plain HTTP, over which a login must not travel unasked.
        if directory is None or reading.auth.get(registry.name) or registry.access.login:
            return False
        return hosts_reader.is_misread(self._files, directory, self._binary)

    def _wake_unread_tables(self, registries: Sequence[Registry]) -> None:
        """Declare a 1.x file's `version` now, so as to decide on the tables that will be read."""
        if self._binary >= (2,) or not self._config.has_plugin_settings:
            return
        if any(_adds_settings(registry) for registry in registries):
            self._config.declare_version()

    def _remove(self, registries: Sequence[Registry]) -> None:
        if not registries:
            return
        reading = self._read()
        legacy_editor = LegacyEditor(self._files, self._config)
        hosts_editor = HostsEditor(Hosts(self._files, self._layout, reading.listed_roots))
        for registry in registries:
            legacy_editor.remove_registry(registry.name)
            reading.auth.remove(names.api_host(registry.name))
            hosts_editor.remove_registry(registry.name)

    def _with_login_in_headers(
        self, registries: Sequence[Registry], access_by_host: dict[str, Access]
    ) -> dict[str, Access]:
        """Return the hosts that get the wanted login from hosts.toml, and need no second copy."""
        with_login = {host: access for host, access in access_by_host.items() if access.login}
        if not with_login:
            return {}
        reading = self._read()
        files = reading.hosts.accepted_files()
        if not any(entry.headers for _name, file in files for entry in file.entries):
            return {}
        routed = {*reading.hosts.registries(), *(registry.name for registry in registries)}
        sent = sent_in_headers(map(reading.route, routed))
        return {
            host: access
            for host, access in with_login.items()
            if sent.get(host) == access.login and not reading.auth.get(host)
        }

    def _set_logins(self, access_by_host: dict[str, Access]) -> None:
        if not access_by_host:
            return
        reading = self._read()
        kubelet_logins = self._runtime.kubelet_logins
        for host, access in access_by_host.items():
            login = access.login
            if not login:
                if "login" in access.remove:
                    reading.auth.remove(host)
                continue

            # A password alone renews a login, which may be kept outside config.toml.
            if not login.username and not reading.auth.get(host):
                if has_basic_header(reading.hosts, host):
                    continue  # it is renewed in hosts.toml, which needs no restart
                if kubelet_logins:
                    of_kubelet = kubelet_logins.get(self._files, names.canonical(host))
                    if of_kubelet:
                        login = completed(login, of_kubelet, host)
            reading.auth.store(host, login)

    def _set_in_hosts_files(
        self,
        registries: Sequence[Registry],
        access_by_host: dict[str, Access],
        *,
        keep_config_path: bool,
    ) -> None:
        """Edit the hosts.toml files, and set `config_path` if containerd would not read them."""
        for registry in registries:
            method.require_hosts_can_express(self._runtime, registry)
        before = self._read()
        directory = before.config_path.partition(":")[0] or self._layout.hosts_directory
        roots = before.hosts.roots or [self._layout.path(directory)]
        hosts = Hosts(self._files, self._layout, roots)

        # CRI does not load with both, so the legacy tables have to go.
        if before.legacy.is_in_use:
            migration.migrate(self._plan, before, hosts, registries)
        editor = HostsEditor(hosts)
        editor.renew_credentials(access_by_host)
        editor.set_registries(registries)
        self._plan.disruptions += editor.woken_mirrors

        relies_on_hosts = before.legacy.is_in_use or any(
            hosts.own_directory(registry.name) for registry in registries
        )
        now = self._read()
        if (relies_on_hosts or keep_config_path) and not now.hosts.roots:
            self._config.set(CONFIG_PATH, directory)
            self._explain_new_config_path(before)
        elif relies_on_hosts and not self._config.get(CONFIG_PATH):
            # The default of 2.2 comes and goes with the patch release and with other settings.
            others = Hosts(self._files, self._layout, now.hosts.roots[1:])
            self._config.set(CONFIG_PATH, now.config_path if others.registries() else roots[0])

    def _explain_new_config_path(self, before: Reading) -> None:
        if before.list_is_ignored:
            message = (
                "`config_path` was a list, which this containerd ignores. "
                "It now names the first directory."
            )
            self._plan.note(Code.IGNORED_CONFIG, message, evidence=before.config_path)
        elif self._binary < FIRST_WITH_PLAIN_LOOPBACK:
            self._plan.disruptions.append(EndsPlainLocalhost())

    def _set_in_legacy_tables(self, registries: Sequence[Registry]) -> None:
        before = self._read().legacy
        editor = LegacyEditor(self._files, self._config)
        for registry in registries:
            editor.set_registry(registry, inherited=before.endpoints(registry.name))
            if registry.name == names.EVERY_OTHER:
                # The others must see the new "*", to get out of its way.
                editor = LegacyEditor(self._files, self._config)


def _editing_order(registry: Registry) -> int:
    if registry.name == names.EVERY_OTHER:
        return 0  # the others may have to get out of its way
    if not registry.mirrors:
        return 1
    return 2  # a new mirror borrows the certificates that its host has by then


def _changes_route(registry: Registry) -> bool:
    if registry.access.changes_tls:
        return True
    return registry.mirrors is not None or registry.fallback is not None


def _adds_settings(registry: Registry) -> bool:
    access = registry.access
    if access.transport == "http" or access.needs_tls_settings:
        return True
    return bool(access.login or registry.mirrors)


def _without(access_by_host: dict[str, Access], others: dict[str, Access]) -> dict[str, Access]:
    return {host: access for host, access in access_by_host.items() if host not in others}
