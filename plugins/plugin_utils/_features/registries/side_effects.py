"""What the edits of registries would do besides what was asked for, or would fail to do."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.catalogue import Code
from ..._core.registry import Access, Registry
from ..._core.route import Endpoint, short_url
from ..._core.wording import some_of
from ..._guards.kubelet_logins import guard_new_login
from ..._guards.other_registries import guard_other_registries
from ..._guards.running_images import guard_images
from ..._runtimes.interface.runtime import Runtime


def check_side_effects(runtime: Runtime, registries: Sequence[Registry]) -> None:
    """Add the disruptions and the warnings to the plan."""
    guard_other_registries(runtime)
    guard_images(runtime)
    _warn_of_removed_mirrors(runtime, registries)
    for registry in registries:
        _list_replaced_mirrors(runtime, registry)
        _warn_of_unused_certificates(runtime, registry)
        guard_new_login(runtime, registry)


def _warn_of_removed_mirrors(runtime: Runtime, registries: Sequence[Registry]) -> None:
    """Warn of each host that loses settings while other registries have it as their mirror."""
    plan = runtime.plan
    losing_settings = set()
    for registry in registries:
        if registry.absent or registry.access.remove:
            losing_settings.add(registry.name)
    if not losing_settings or not plan.files.has_changes():
        return

    registries_by_mirror: dict[str, list[str]] = {}
    for name in sorted(runtime.configured(plan.files)):
        route = runtime.route(plan.files, name)
        mirrors = {endpoint.host for endpoint in route if not endpoint.serves(name)}
        for host in sorted(mirrors & losing_settings):
            registries_by_mirror.setdefault(host, []).append(name)

    for host, mirrored in registries_by_mirror.items():
        message = (
            f"Settings of {host} are taken away, and other registries have it as their mirror."
        )
        fix = "Check that they can do without, or give them other `mirrors`."
        plan.warn(Code.IN_USE, message, fix, some_of(mirrored))


def _list_replaced_mirrors(runtime: Runtime, registry: Registry) -> None:
    plan = runtime.plan
    if registry.mirrors is None or not plan.files.has_changes():
        return
    name = registry.name
    kept = {endpoint.url for endpoint in runtime.route(plan.files, name)}
    gone = []
    for endpoint in runtime.route(plan.before, name):
        if endpoint.url not in kept and not endpoint.serves(name):
            gone.append(short_url(endpoint.url))
    if gone:
        message = f"The `mirrors` of {name} take the place of those that it had, so these go."
        plan.note(Code.IN_USE, message, "List any that should stay too.", ", ".join(gone))


def _warn_of_unused_certificates(runtime: Runtime, registry: Registry) -> None:
    """Warn of a certificate for a host that the node goes on reaching without verification."""
    plan = runtime.plan
    for host, access in registry.hosts.items():
        if not access.ca and not access.client:
            continue
        route = runtime.route(plan.files, registry.name)
        endpoints = [endpoint for endpoint in route if endpoint.host == host]
        if endpoints and not any(_uses_certificate(endpoint, access) for endpoint in endpoints):
            message = (
                f"The certificate that is given for {host} is not used, "
                "since the node does not verify that host."
            )
            plan.warn(Code.IGNORED_CONFIG, message, "Add `transport: https`.")


def _uses_certificate(endpoint: Endpoint, given: Access) -> bool:
    if given.ca:
        return bool(endpoint.ca) and endpoint.verify
    return bool(endpoint.client)
