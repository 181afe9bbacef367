"""Where crio.conf's own insecure list has CRI-O skip the check of a certificate.

That list goes by the name in the image, and then counts for each of the registry's mirrors too.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.registry import Access, Registry
from ..._planning.plan import Plan
from ..shared import insecure_ranges
from ..shared.insecure_ranges import LOOPBACK_V4, InsecureList
from .config import INSECURE


def require_verification(
    plan: Plan, insecure_list: InsecureList, registries: Sequence[Registry]
) -> None:
    """Refuse, or warn of, each host that should be verified and will not be."""
    affected = [registry for registry in registries if _hosts_to_verify(registry)]
    to_resolve = {registry.name for registry in affected}
    if not insecure_list.ranges:
        to_resolve.discard(names.DOCKER_HUB)  # it is never on loopback
    insecure_ranges.look_up(plan, sorted(to_resolve))

    for registry in affected:
        name = registry.name
        in_range = insecure_ranges.in_range(plan, name, insecure_list, [LOOPBACK_V4])
        stays_listed = name in insecure_list and registry.access.transport != "https"
        for host, access in _hosts_to_verify(registry).items():
            if in_range and in_range.is_loopback:
                fix = "Use another address of the node."
                reason = in_range.describe()
            elif in_range:
                fix = f"Take that range out of {INSECURE}, then run again."
                reason = in_range.describe()
            elif stays_listed and host != names.api_host(name):
                fix = f"Give {name} itself `transport: https`."
                reason = f"{name} is in {INSECURE}"
            else:
                continue
            message = f"CRI-O does not verify {host}."
            insecure_ranges.report_unverified(plan, access, message, fix, reason)


def _hosts_to_verify(registry: Registry) -> dict[str, Access]:
    hosts = {}
    for host, access in registry.hosts.items():
        if insecure_ranges.wants_verification(access):
            hosts[host] = access
    return hosts
