"""Wanted registries on containerd: choosing between hosts.toml and the legacy tables, and editing either."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.registry import Access, Registry, by_host, with_shared_certificates
from ..shared.logins import completed
from . import migration
from .config import Config
from .hosts import FIRST_WITH_DEFAULT, Hosts
from .hosts_file import FIRST_WITH_PLAIN_LOOPBACK
from .reading import CONFIG_PATH, Reading

if TYPE_CHECKING:
    from .planner import Containerd

_FIRST_WITH_HOSTS = (1, 5)


@dataclass(frozen=True)
class EndsPlainLocalhost(Disruption):
    def describe(self) -> str:
        return "with `config_path` set, this containerd no longer speaks plain HTTP to registries on localhost"

    def way_out(self) -> str:
        return "Upgrade containerd to 1.6.9 or later."


class RegistryEditor:
    def __init__(self, runtime: Containerd, config: Config) -> None:
        self._runtime = runtime
        self._plan = runtime.plan
        self._files = runtime.plan.files
        self._layout = runtime.layout
        self._binary = runtime.layout.binary
        self._config = config

    def _now(self) -> Reading:
        return Reading(self._files, self._layout, self._config)

    def apply(self, registries: Sequence[Registry]) -> None:
        present = with_shared_certificates(
            [registry for registry in registries if not registry.absent]
        )
        if self._binary < (1, 7) and (
            literals := [each.name for each in present if each.name.startswith("[")]
        ):
            way_out = "Give that registry a name, or upgrade to 1.7."
            raise self._runtime.unsupported(
                f"read {literals[0]}, an IPv6 address, in an image's name", way_out
            )
        legacy = self._now().legacy
        routed = [each for each in present if _changes_route(each) or legacy.misspells(each.name)]
        # "*" comes first, since the others may have to get out of its way; mirrors last, as they borrow from hosts.
        routed.sort(key=lambda each: (each.name != names.EVERY_OTHER, bool(each.mirrors)))
        had_hosts = bool(self._now().hosts.roots)
        if self._binary < (2,) and any(_adds_settings(registry) for registry in present):
            # Decide on the tables that will be read, not on those that are read now.
            self._declare_version_if_tables_sleep()
        for registry in registries:
            if registry.absent:
                self._remove(registry.name)
        hosts = by_host(present)
        self._set_logins(hosts)
        if self._choose_method(routed) == "hosts":
            self._apply_hosts(routed, hosts, keep_in_force=had_hosts)
        else:
            legacy = self._now().legacy
            inherited = {registry.name: legacy.endpoints(registry.name) for registry in routed}
            for registry in routed:
                legacy.set_registry(registry, inherited[registry.name])
                if registry.name == names.EVERY_OTHER:
                    legacy = self._now().legacy
        self._config.save()

    def migrate_only(self) -> None:
        if self._now().legacy.is_in_use:
            self._require_hosts()
            self._apply_hosts([], {}, keep_in_force=True)
        self._config.save()

    def _declare_version_if_tables_sleep(self) -> None:
        if any(document.get("plugins") for document in self._config.documents.values()):
            self._config.declare_version()

    def _remove(self, name: str) -> None:
        now = self._now()
        now.legacy.remove_registry(name)
        now.auth.remove(names.api_host(name))
        hosts = Hosts(self._files, self._layout, now.listed_roots)
        hosts.remove_registry(name)

    def _set_logins(self, hosts: dict[str, Access]) -> None:
        now, kubelet = self._now(), self._runtime.kubelet_logins
        for host, access in hosts.items():
            login = access.login
            if login and not login.username and not now.auth.get(host):
                if now.hosts.has_basic_header(host):
                    continue  # it is renewed there, which needs no restart
                sent = kubelet.get(self._files, names.canonical(host)) if kubelet else None
                login = completed(login, sent, host) if sent else login
            if login:
                now.auth.store(host, login)
            elif "login" in access.remove:
                now.auth.remove(host)

    def _choose_method(self, registries: Sequence[Registry]) -> str:
        now, wanted = self._now(), self._plan.settings.method
        obstacle = next(filter(None, map(self._beyond_legacy, registries)), None)
        if (
            wanted == "legacy"
            and now.config_path
            and (self._binary < (2, 2, 2) or self._config.get(CONFIG_PATH))
        ):
            message = "This containerd uses `config_path`, and would not load CRI with legacy tables beside it."
            raise Refusal(Code.UNSUPPORTED, message, "Use `method: auto` or `method: hosts`.")
        if wanted == "legacy" or (wanted == "auto" and self._binary < _FIRST_WITH_HOSTS):
            if obstacle:
                way_out = (
                    "Use `method: auto`."
                    if self._binary >= _FIRST_WITH_HOSTS
                    else "Upgrade containerd."
                )
                raise self._runtime.unsupported(f"express {obstacle} in its legacy tables", way_out)
            return "legacy"
        would_cut_off_localhost = self._binary < FIRST_WITH_PLAIN_LOOPBACK and not now.config_path
        if (
            wanted == "auto"
            and (now.method == "legacy" or would_cut_off_localhost)
            and not obstacle
        ):
            return "legacy"
        self._require_hosts()
        return "hosts"

    def _require_hosts(self) -> None:
        if self._binary < _FIRST_WITH_HOSTS:
            raise self._runtime.unsupported(
                "read hosts.toml", "Upgrade it to 1.5 or later, or keep the legacy tables."
            )

    def _beyond_legacy(self, registry: Registry) -> str | None:
        if registry.fallback is False:
            return "`fallback: false`"
        if not (1, 3) <= self._binary < (2,) and any(
            each.needs_tls_settings for each in registry.hosts.values()
        ):
            return "a CA, a client certificate or unverified HTTPS"
        has_path = any(
            mirror.url.count("/") > 3 or not mirror.url.endswith("/v2")
            for mirror in registry.mirrors or ()
        )
        if self._binary < (1, 3) and (has_path or registry.name == names.EVERY_OTHER):
            return 'a mirror with a path, or for "*"'
        return None

    def _apply_hosts(
        self, registries: Sequence[Registry], wanted: dict[str, Access], keep_in_force: bool
    ) -> None:
        now = self._now()
        first = next(iter(now.config_path.split(":")), "") or self._layout.hosts_directory
        hosts = Hosts(self._files, self._layout, now.hosts.roots or [self._layout.path(first)])
        for registry in registries:
            self._require_expressible(registry)
        migrates = now.legacy.is_in_use
        if migrates:
            migration.migrate(
                self._plan, self._layout, now.legacy, hosts, registries, hosts_win=now.has_conflict
            )
        if any(
            access.ca or access.client or access.login or access.remove
            for access in wanted.values()
        ):
            hosts.rotate(wanted)
        inherited = hosts.in_force(names.EVERY_OTHER)
        for registry in registries:
            hosts.set_registry(registry, inherited)
        is_needed = (
            migrates
            or keep_in_force
            or any(hosts.own_directory(registry.name) for registry in registries)
        )
        if is_needed and not self._now().hosts.roots:
            self._config.set(CONFIG_PATH, first)
            self._explain_new_config_path(now)

    def _require_expressible(self, registry: Registry) -> None:
        if registry.name == names.EVERY_OTHER and self._binary < FIRST_WITH_DEFAULT:
            raise self._runtime.unsupported(
                'express "*" in hosts.toml', "Upgrade it to 1.6.17 or later."
            )
        if self._binary < (1, 6) and any(
            not mirror.url.endswith("/v2") for mirror in registry.mirrors or ()
        ):
            raise self._runtime.unsupported(
                "express a mirror's path in hosts.toml", "Upgrade it to 1.6 or later."
            )

    def _explain_new_config_path(self, before: Reading) -> None:
        if before.list_is_ignored:
            message = "`config_path` was a list, which this containerd ignores. It now names the first directory."
            self._plan.note(Code.IGNORED_CONFIG, message, evidence=before.config_path)
        elif self._binary < FIRST_WITH_PLAIN_LOOPBACK:
            self._plan.disruptions.append(EndsPlainLocalhost())


def _changes_route(registry: Registry) -> bool:
    return (
        registry.access.changes_tls or registry.mirrors is not None or registry.fallback is not None
    )


def _adds_settings(registry: Registry) -> bool:
    access = registry.access
    return bool(
        access.transport == "http" or access.needs_tls_settings or access.login or registry.mirrors
    )
