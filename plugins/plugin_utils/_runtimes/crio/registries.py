"""Wanted registries on CRI-O. Nobody else's registries.conf is edited: each registry gets a drop-in of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Mirror, Registry, with_shared_certificates
from ..shared import insecure_ranges
from ..shared.insecure_ranges import network
from .config import INSECURE
from .reading import IGNORES_INSECURE_KEY, Reading
from .registries_conf import Table, is_ours, meaning, plain

if TYPE_CHECKING:
    from .planner import Crio

_MIRROR_URL = re.compile(
    r"https?://(?P<host>[^/]+)/v2(?P<path>(?:/[a-z0-9]+(?:[._-]+[a-z0-9]+)*)*)"
)
_ONE_SWITCH = (
    "CRI-O has one switch for both: it tries HTTPS without verification, and then plain HTTP."
)


class RegistryEditor:
    def __init__(self, crio: Crio) -> None:
        self._crio = crio
        self._plan = crio.plan
        self._now = Reading(crio.plan.files, crio.daemon, crio.version)
        self._conf = self._now.conf
        self._narrower = self._conf.narrower()

    def apply(self, registries: Sequence[Registry]) -> None:
        for registry in registries:
            self._require_expressible(registry)
        registries = with_shared_certificates(
            [each for each in registries if each.name != names.EVERY_OTHER]
        )
        wanted = {
            each.name: self._cleared(each.name) if each.absent else self._wanted(each)
            for each in registries
        }
        # An entry for a bare host spills over to its ports, so those that we know of are held as they are.
        for name in self._now.registries() - wanted.keys():
            if names.split_port(name)[0] in wanted:
                wanted[name] = self._current(name)
        for name in sorted(wanted):
            self._conf.put(name, wanted[name])
        self._prune_insecure_key(registries)
        if self._crio.version < IGNORES_INSECURE_KEY:
            self._require_verification(registries)
        for registry in registries:
            self._set_credentials(registry)
        for registry in registries:
            self._explain(registry)

    def _current(self, name: str) -> list[Table]:
        narrower = [self._conf.entries[prefix][-1].table for prefix in self._narrower.get(name, ())]
        return [self._conf.table(name), *narrower]

    def _cleared(self, name: str) -> list[Table]:
        """A block is a policy rather than a way to reach the registry, and a wildcard is not this registry's alone."""
        beneath = self._conf.covering(name, without_ours=True)
        cleared = [
            plain(each["prefix"]) | {"blocked": each.get("blocked")} for each in self._current(name)
        ]
        if beneath and beneath.table["prefix"].startswith("*") and not names.split_port(name)[1]:
            cleared[0] = self._conf.table(name, without_ours=True)
        return cleared

    def _wanted(self, registry: Registry) -> list[Table]:
        name, transport = registry.name, registry.access.transport
        whole, *narrower = self._current(name)
        tables = [self._arranged(whole, registry), *narrower]
        own = [each for each in tables if names.host_of(each["location"]) == name]
        if (
            not own
            and registry.fallback is None
            and (transport == "http" or registry.access.needs_tls_settings)
        ):
            message = f"CRI-O sends every pull from {name} to {whole['location']}, so its settings would have no effect."
            raise Refusal(
                Code.IGNORED_CONFIG,
                message,
                "Add `fallback: true`, or give the settings to the mirror.",
            )
        if transport is None or (transport != "https" and self._now.insecure_entry(name)):
            return tables
        return [
            {**each, "insecure": transport != "https"} if each in own else each for each in tables
        ]

    def _arranged(self, table: Table, registry: Registry) -> Table:
        """The upstream is cut off by making the last mirror the entry's `location`."""
        name, fallback = registry.name, registry.fallback
        had_fallback = names.canonical(names.host_of(table["location"])) == name
        if fallback is None:
            fallback = had_fallback or registry.mirrors == ()
        if registry.mirrors is None and fallback == had_fallback:
            return table
        last = {"location": table["location"], "insecure": table.get("insecure")}
        mirrors = [*table.get("mirror", ()), *([] if had_fallback else [last])]
        if registry.mirrors is not None:
            known = {each["location"].rstrip("/"): each for each in mirrors}
            mirrors = [_mirror_table(mirror, known) for mirror in registry.mirrors]
        if fallback:
            return {**table, "mirror": mirrors} | (
                {} if had_fallback else {"location": name, "insecure": False}
            )
        if not mirrors:
            message = f"{name} has no mirror on this node, so `fallback: false` would leave nothing to pull from."
            raise Refusal(Code.BAD_INPUT, message, "Give its `mirrors` too.")
        last = mirrors.pop()
        return {
            **table,
            "mirror": mirrors,
            "location": last["location"],
            "insecure": last.get("insecure"),
        }

    def _prune_insecure_key(self, registries: Sequence[Registry]) -> None:
        verified = [each for each in registries if each.absent or each.access.transport == "https"]
        kept = [
            entry for entry in self._now.insecure if all(entry != each.name for each in verified)
        ]
        if kept != self._now.insecure:
            self._now.config.set(INSECURE, kept)

    def _require_verification(self, registries: Sequence[Registry]) -> None:
        """The insecure list goes by the name in the image, and then counts for each of its mirrors too."""
        entries = self._now.insecure
        networks = [insecure_ranges.LOOPBACK_V4, *filter(None, map(network, entries))]
        wanted = [
            (registry, host, access)
            for registry in registries
            for host, access in registry.hosts.items()
            if insecure_ranges.wants_verification(access)
        ]
        to_resolve = {registry.name for registry, _host, _access in wanted}
        if len(networks) == 1:
            to_resolve.discard(names.DOCKER_HUB)
        insecure_ranges.look_up(self._plan, sorted(to_resolve))
        for registry, host, access in wanted:
            name = registry.name
            message = f"CRI-O does not verify {host}."
            if found := insecure_ranges.in_range(self._plan, name, networks):
                fix = f"Take that range out of {INSECURE}, then run again."
                if found.is_loopback:
                    fix = "Use another address of the node."
                insecure_ranges.report_unverified(
                    self._plan, access, message, fix, found.describe()
                )
            elif (
                name in entries
                and host != names.api_host(name)
                and registry.access.transport != "https"
            ):
                fix, reason = f"Give {name} itself `transport: https`.", f"{name} is in {INSECURE}"
                insecure_ranges.report_unverified(self._plan, access, message, fix, reason)

    def _set_credentials(self, registry: Registry) -> None:
        if registry.absent:
            self._now.certificates.remove(registry.name)
            self._now.logins.remove(registry.name)
        for host, access in registry.hosts.items():
            if access.changes_tls:
                self._now.certificates.edit(host, access)
            if access.login:
                self._now.logins.store(host, access.login)
            elif "login" in access.remove:
                self._now.logins.remove(host)

    def _explain(self, registry: Registry) -> None:
        name, plan = registry.name, self._plan
        table, entries = self._conf.table(name), self._conf.entries.get(name, [])
        if (
            len(entries) > 1
            and is_ours(entries[-1].path, name)
            and plan.files.is_changed(entries[-1].path)
        ):
            message = f"A drop-in now replaces the earlier entry for {name}, so editing that one has no effect."
            plan.note(Code.CRIO_CONFIG, message, evidence=entries[-2].path)
        if table.get("blocked"):
            self._explain_block(registry)
        if registry.absent:
            return
        sources = [*table.get("mirror", ()), table] if registry.mirrors else []
        if registry.access.transport in ("http", "unverified") or any(
            each.get("insecure") for each in sources
        ):
            plan.note(Code.ONE_SWITCH, _ONE_SWITCH)
        has_other_ports = not names.split_port(name)[1] and name != names.DOCKER_HUB
        if has_other_ports and (
            registry.mirrors or registry.access.transport in ("http", "unverified")
        ):
            message = f"CRI-O also applies the entry for {name} to any port of that host that has no entry of its own."
            plan.note(
                Code.CRIO_CONFIG,
                message,
                "If another registry runs on such a port, name it in the list too.",
            )
        if registry.mirrors and table.get("mirror-by-digest-only"):
            fix = "Take `mirror-by-digest-only` out of its entry if tags should go there too."
            plan.warn(
                Code.CRIO_CONFIG, f"CRI-O uses the mirrors of {name} only for pulls by digest.", fix
            )
        if registry.mirrors is not None and name in self._narrower:
            message = (
                f"Parts of {name} have entries of their own, and keep the mirrors that they have."
            )
            plan.warn(
                Code.CRIO_CONFIG,
                message,
                "Remove those entries if they should follow.",
                ", ".join(self._narrower[name]),
            )

    def _explain_block(self, registry: Registry) -> None:
        name = registry.name
        entry = self._conf.covering(name, without_ours=True) or self._conf.covering(name)
        evidence = entry.path if entry else ""
        message, fix = (
            f"{name} is blocked on this node, and stays so.",
            "If it should not be, remove `blocked` by hand.",
        )
        is_in_the_way = registry.fallback or (
            self._plan.settings.prove and not self._now.route(name)
        )
        if is_in_the_way and not registry.absent:
            raise Refusal(Code.BLOCKED_REGISTRY, message, fix, evidence)
        self._plan.note(Code.BLOCKED_REGISTRY, message, fix, evidence)

    def _require_expressible(self, registry: Registry) -> None:
        crio = self._crio
        if registry.absent:
            return
        if registry.name == names.EVERY_OTHER and (registry.mirrors or registry.fallback is False):
            raise crio.unsupported('give "*" a mirror', "Name each registry that needs the mirror.")
        for host in registry.hosts:
            if host.startswith("["):
                raise crio.unsupported(
                    f"pull from the IPv6 address {host}", "Give that host a name."
                )
        for mirror in registry.mirrors or ():
            if not _MIRROR_URL.fullmatch(mirror.url):
                way_out = "Its API root must be /v2, or a lower-case path below that."
                raise crio.unsupported(f"use the path of the mirror {mirror.url}", way_out)
            if not re.search(r"[.:]|^localhost$", mirror.host):
                raise crio.unsupported(
                    f"tell the mirror {mirror.host} from a Docker Hub account", "Add its domain."
                )


def _mirror_table(mirror: Mirror, known: dict[str, Table]) -> Table:
    location = _MIRROR_URL.sub(r"\g<host>\g<path>", mirror.url)
    table = known.get(location, {"location": location})
    is_insecure = _is_insecure(mirror.url, mirror.access)
    return meaning(table if is_insecure is None else {**table, "insecure": is_insecure})


def _is_insecure(url: str, access: Access) -> bool | None:
    if url.startswith("http://") or access.transport == "unverified":
        return True
    return False if access.transport == "https" or access.ca else None
