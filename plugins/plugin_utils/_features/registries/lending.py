"""Proving a registry as a pod would pull from it: with `pull_secret`, or a stuck pod's secrets."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Registry
from ..._core.route import Endpoint, Route, endpoints_for, probe_specs
from ..._core.stuck_pods import PodPull
from ..._core.wording import some_of
from ..._guards.kubelet_logins import pull_route
from ..._guards.lent_logins import given_secret, keyring_of, useless_secret, with_lent_logins
from ..._guards.probes import run_probes
from ..._planning.plan import Plan
from ..._runtimes.interface.runtime import Runtime

_MOST_TRIED = 5


def require_use_for_secret(plan: Plan, registries: Sequence[Registry]) -> None:
    """Refuse a secret that is for none of these registries. `mend` may need it on another node."""
    secret = given_secret(plan.settings)
    present = [each.proven_name for each in registries if not each.absent]
    if not (secret and present and plan.settings.cluster):
        return
    if not any(map(secret.covers, present)) and not plan.settings.cluster.is_for_mend:
        raise Refusal.of(useless_secret(secret, some_of(present, 3)))


def lent_pull(runtime: Runtime, registry: Registry) -> PodPull | None:
    """Return the pull to prove with, if the cluster has a part in it."""
    plan = runtime.plan
    cluster = plan.settings.cluster
    name = registry.proven_name
    if cluster is None or name == names.EVERY_OTHER:
        return None
    secret = (
        cluster.pull_secret if cluster.pull_secret and cluster.pull_secret.covers(name) else None
    )
    image = registry.image
    if secret and image and not cluster.is_for_mend:
        keyring = keyring_of(secret, image)
        if not keyring.logins:
            raise Refusal.of(useless_secret(secret, f"{name}/{image.repository}"))
        return None if _is_pause_image(runtime, image) else PodPull(image, keyring)

    pull = _first_that_works(
        runtime, [each for each in cluster.pulls if each.image.registry == name]
    )
    if secret and not pull and not cluster.is_for_mend:
        message = f"The pull secret {secret.name} was not used, since no image of {name} is pulled."
        plan.note(Code.UNUSED_LOGIN, message, "Name an `image` to prove with.")
    return pull


def route_to_probe(runtime: Runtime, pull: PodPull) -> Route:
    """Before the change, no kubelet sends a login by a way that is both new and unprotected."""
    plan = runtime.plan
    name = pull.image.registry
    route = pull_route(runtime, plan.files, name)
    if not pull.keyring.logins:
        return route
    taken = {_way(each) for each in runtime.route(plan.before, name)}
    unsafe = [each for each in route if each.transport != "https" and _way(each) not in taken]
    return with_lent_logins(route, name, pull.keyring.logins, unless=unsafe)


def _way(endpoint: Endpoint) -> tuple[str, str]:
    return endpoint.host, endpoint.transport


def _first_that_works(runtime: Runtime, pulls: Sequence[PodPull]) -> PodPull | None:
    """A pod's own fault, such as a wrong tag, must not undo a fix that its node needs."""
    pulls = [pull for pull in pulls if not _is_pause_image(runtime, pull.image, is_told=False)]
    specs_by_pull = {
        pull: probe_specs(
            endpoints_for(route_to_probe(runtime, pull), pull.image),
            pull.image.registry,
            pull.image,
        )
        for pull in pulls[:_MOST_TRIED]
    }
    run_probes(runtime, [spec for specs in specs_by_pull.values() for spec in specs])  # one look
    for pull, specs in specs_by_pull.items():
        if any(result["code"] is None for result in run_probes(runtime, specs)):
            return pull
    return None


def _is_pause_image(runtime: Runtime, image: names.Image, *, is_told: bool = True) -> bool:
    plan = runtime.plan
    is_pause_image = names.is_same_image(runtime.sandbox_image(plan.files), str(image))
    if is_pause_image and is_told:
        message = f"No pull secret was used for {image}: the runtime pulls its pause image without."
        plan.note(Code.UNUSED_LOGIN, message)
    return is_pause_image
