"""A list of registries must not say two things about one registry, or about one host."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from ..._core.findings import BadInput
from ..._core.registry import Access, Registry

REMOVABLE = ("login", "ca", "client_cert")

# What `state: absent` says about a host.
_NO_SETTINGS = Access("https", remove=frozenset(REMOVABLE))


class _Claim(NamedTuple):
    """What one entry says about a host, and for which runtimes."""

    access: Access
    runtimes: tuple[str, ...]


def check_agreement(registries: Sequence[Registry]) -> None:
    _check_each_is_listed_once(registries)
    for host, claims in _claims_by_host(registries).items():
        for first, second in itertools.combinations(claims, 2):
            if not _may_meet_on_a_node(first.runtimes, second.runtimes):
                continue
            setting = _disputed_setting(first.access, second.access)
            if setting:
                message = f"The list disagrees with itself about the {setting} of {host}."
                fix = (
                    "Say the same of it everywhere, or say it once: a node keeps one for each host."
                )
                raise BadInput(message, fix)


def _check_each_is_listed_once(registries: Sequence[Registry]) -> None:
    entries_by_name: dict[str, list[Registry]] = {}
    for registry in registries:
        earlier_entries = entries_by_name.setdefault(registry.name, [])
        for earlier in earlier_entries:
            if _may_meet_on_a_node(registry.runtimes, earlier.runtimes):
                fix = "Merge the entries, or give each its own `runtimes`."
                raise BadInput(f"{registry.name} is listed twice.", fix)
        earlier_entries.append(registry)


def _claims_by_host(registries: Sequence[Registry]) -> dict[str, list[_Claim]]:
    """Return the distinct claims about each host. Many entries may share one mirror."""
    claims_by_host: dict[str, list[_Claim]] = {}
    for registry in registries:
        for host, access in registry.contacts:
            claim = _Claim(_NO_SETTINGS if registry.absent else access, registry.runtimes)
            claims = claims_by_host.setdefault(host, [])
            if claim not in claims:
                claims.append(claim)
    return claims_by_host


def _may_meet_on_a_node(runtimes: tuple[str, ...], other_runtimes: tuple[str, ...]) -> bool:
    if not runtimes or not other_runtimes:
        return True  # an entry that lists none is for every runtime
    return not set(runtimes).isdisjoint(other_runtimes)


def _disputed_setting(first: Access, second: Access) -> str | None:
    if {first.transport, second.transport} == {"https", "unverified"}:
        return "transport"
    for setting in REMOVABLE:
        values = {first.given[setting], second.given[setting]} - {None}
        is_removed = setting in first.remove or setting in second.remove
        if len(values) > 1 or (values and is_removed):
            return setting
    return None
