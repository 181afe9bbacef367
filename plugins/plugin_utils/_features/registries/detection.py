"""The transport `detect`: keep what works, else take the narrowest that does, and never lower security unasked."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import BadInput, Refusal
from ..._core.registry import Registry
from ..._core.route import Endpoint, own_url
from ..._guards.probes import OUTAGES, got_through, probe_finding
from ..._guards.runtime_proofs import observed_reach
from ..._runtimes.interface.runtime import Runtime
from .pinning import unknown_issuer


class Detected(NamedTuple):
    transport: str | None  # None where the registry itself is not contacted, or cannot be asked
    is_in_place: bool


def attempts(registry: Registry) -> tuple[Json, dict[str, Json]]:
    """The first probe, and the one that follows each way in which it can fail. Those that follow carry no login."""
    name, image = registry.name, registry.image
    login = (
        registry.access.login if registry.access.login and registry.access.login.username else None
    )
    plain = Endpoint(own_url(name, "http")).probe_spec(name, image)
    then = {Code.HTTP_REGISTRY: plain}
    if not names.split_port(name)[1] and name != names.DOCKER_HUB:
        then[Code.UNREACHABLE] = plain  # nothing on port 443 says nothing about port 80
    return Endpoint(own_url(name), login=login).probe_spec(name, image), then


def detect(runtime: Runtime, registry: Registry, pause_image: str | None = None) -> Detected:
    """`pause_image` is set if the run is about one, for the command that a refusal prints."""
    plan, name, access = runtime.plan, registry.name, registry.access
    if access.ca or access.ca_fingerprint or access.client:
        return Detected("https", False)
    if not plan.settings.prove:
        message = (
            f"The transport of {name} cannot be detected without asking it, and proofs are off."
        )
        raise BadInput(message, "Name it: `-e nodemend_transport=https` or `http`.")
    route = runtime.route(plan.before, name)
    own = [endpoint for endpoint in route if endpoint.serves(name) and endpoint.resolves]
    if not own or registry.fallback is False:
        return Detected(None, True)
    if (own[0].ca or own[0].client) and own[0].verify and _works(runtime, registry, own[0]):
        return Detected("https", True)
    # With no port, whatever answers on 443 need not be this registry.
    if own[0].is_http and not names.split_port(name)[1] and _works(runtime, registry, own[0]):
        return Detected("http", True)

    result = _what_it_speaks(runtime, registry)
    if got_through(result):
        return Detected("https", not own[0].is_http)
    if result["code"] == Code.HTTP_REGISTRY and (own[0].is_http or own[0].then_http):
        return Detected("http", True)
    if result["step"] == "tls" and result["code"] != Code.HTTP_REGISTRY and not own[0].verify:
        return Detected("unverified", True)
    if result["code"] == Code.UNTRUSTED_CA:
        raise unknown_issuer(runtime, registry, result, pause_image)
    if result["code"] != Code.HTTP_REGISTRY:
        is_set_up = result["code"] in OUTAGES and name in runtime.configured(plan.before)
        if is_set_up or len(own) < len(route) or registry.mirrors:
            return Detected(None, True)
        finding = probe_finding(name, result)
        raise Refusal.of(finding)
    if access.login or any(each.is_secured for each in own) or _kubelet_has_login(runtime, name):
        message = f"{name} speaks only plain HTTP, and it has a CA or a login, so its security is not lowered unasked."
        fix = "Accept it with `-e nodemend_transport=http` (`transport`)."
        raise Refusal(Code.HTTP_REGISTRY, message, fix, result["detail"])
    return Detected("http", False)


def _works(runtime: Runtime, registry: Registry, endpoint: Endpoint) -> bool:
    snapshot = runtime.plan.snapshot
    reached = observed_reach(runtime, registry.name)
    if reached and reached["answered"]:
        return True
    return got_through(
        snapshot.probe(
            [endpoint.probe_spec(registry.name, registry.image)], runtime.network_environment
        )[0]
    )


def _what_it_speaks(runtime: Runtime, registry: Registry) -> Json:
    snapshot, env = runtime.plan.snapshot, runtime.network_environment
    first, then = attempts(registry)
    [result] = snapshot.probe([first], env)
    if result["code"] == Code.UNREACHABLE and Code.UNREACHABLE in then:
        [plain] = snapshot.probe([then[Code.UNREACHABLE]], env)
        return (
            {**plain, "code": Code.HTTP_REGISTRY, "step": "tls"} if got_through(plain) else result
        )
    return result


def _kubelet_has_login(runtime: Runtime, name: str) -> bool:
    return bool(runtime.kubelet_logins and runtime.kubelet_logins.get(runtime.plan.before, name))
