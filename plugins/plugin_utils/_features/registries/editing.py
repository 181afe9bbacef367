"""Having a runtime, and the kubelet beside it, write the wanted registries into their files."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.catalogue import Code
from ..._core.registry import Registry
from ..._guards.kubelet_logins import part_for_the_runtime, update_kubelet_logins
from ..._runtimes.interface.runtime import Runtime


def edit_registries(runtime: Runtime, registries: Sequence[Registry]) -> None:
    for registry in registries:
        runtime.named.add(registry.name)
        runtime.named.update(registry.hosts)
        if not registry.absent:
            runtime.must_serve = True

    with runtime.plan.files.one_pass():
        runtime.set_registries([part_for_the_runtime(runtime, each) for each in registries])
        update_kubelet_logins(runtime, registries)

    if any(hosts_with_new_login(registry) for registry in registries):
        message = "A node's login serves every pod on that node, whatever its namespace."
        runtime.plan.note(Code.NODE_LOGIN, message)


def hosts_with_new_login(registry: Registry) -> set[str]:
    """Return the hosts, of the registry and its mirrors, that the entry gives a login."""
    return {host for host, access in registry.hosts.items() if access.login}
