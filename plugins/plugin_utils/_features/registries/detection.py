"""The transport `detect`.

It keeps a setting that works, or else takes the most secure one that does. It never lowers the
security of a registry that has a CA or a login, and never switches verification off.
"""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._protocol.probes import ProbeResult, ProbeSpec
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import BadInput, Refusal
from ..._core.registry import Access, Login, Registry
from ..._core.route import Endpoint, own_url
from ..._guards.kubelet_logins import kubelet_login
from ..._guards.lent_logins import given_secret
from ..._guards.probes import OUTAGES, got_through, probe_finding, run_probes
from ..._guards.runtime_proofs import observed_reach
from ..._runtimes.interface.runtime import Runtime
from .pinning import unknown_issuer


class Detected(NamedTuple):
    transport: str | None
    is_in_place: bool  # the node has it already


# For a registry that is not contacted itself, or that cannot be asked.
_LEFT_AS_IT_IS = Detected(None, is_in_place=True)


def detect_transport(
    runtime: Runtime, registry: Registry, pause_image: str | None = None
) -> Detected:
    """Return the transport to use, or raise Refusal.

    `pause_image` is set if the run is about one, for the command that a refusal prints.
    """
    plan = runtime.plan
    name = registry.name
    access = registry.access
    if access.ca or access.ca_fingerprint or access.client:
        return Detected("https", is_in_place=False)
    if not plan.settings.prove:
        message = (
            f"The transport of {name} cannot be detected without asking it, and proofs are off."
        )
        raise BadInput(message, "Name it: `-e nodemend_transport=https` or `http`.")

    # First, what the node has.
    route = runtime.route(plan.before, name)
    own_endpoints = [endpoint for endpoint in route if endpoint.serves(name) and endpoint.resolves]
    if not own_endpoints or registry.fallback is False:
        return _LEFT_AS_IT_IS
    current = own_endpoints[0]
    if (current.ca or current.client) and current.verify and _works(runtime, registry, current):
        return Detected("https", is_in_place=True)
    # With no port, whatever answers on 443 need not be this registry.
    if current.is_http and not _has_port(name) and _works(runtime, registry, current):
        return Detected("http", is_in_place=True)

    # Then, what the registry says to verified HTTPS.
    result = _try_https(runtime, registry)
    if got_through(result):
        return Detected("https", is_in_place=not current.is_http)
    if result["code"] == Code.HTTP_REGISTRY:
        if current.may_use_http:
            return Detected("http", is_in_place=True)
        _refuse_http_if_secured(runtime, registry, own_endpoints, result)
        return Detected("http", is_in_place=False)
    if result["step"] == "tls" and not current.verify:
        return Detected("unverified", is_in_place=True)
    if result.get("is_doubtful") or _runtime_gets_answers(runtime, name):
        return _LEFT_AS_IT_IS  # the runtime's own proof will tell
    if result["code"] == Code.UNTRUSTED_CA:
        raise unknown_issuer(runtime, registry, result, pause_image)

    # It cannot be asked. Leave it to the proofs if the node has settings or other endpoints for it.
    if result["code"] in OUTAGES and name in runtime.configured(plan.before):
        return _LEFT_AS_IT_IS
    if registry.mirrors or len(route) > len(own_endpoints):
        return _LEFT_AS_IT_IS
    raise Refusal.of(probe_finding(name, result))


def first_probe(registry: Registry) -> ProbeSpec:
    """Return the probe over verified HTTPS, which is the only one that carries a login."""
    endpoint = Endpoint(own_url(registry.name), login=whole_login(registry.access))
    return endpoint.probe_spec(registry.name, registry.image)


def follow_ups(registry: Registry) -> dict[str, ProbeSpec]:
    """Return, by the code with which the first probe fails, the probe to make next."""
    over_http = _http_probe(registry)
    probes = {Code.HTTP_REGISTRY.value: over_http}
    if registry.name != names.DOCKER_HUB:
        probes[Code.PROXY.value] = over_http
    if _may_be_on_port_80(registry.name):
        probes[Code.UNREACHABLE.value] = over_http
    return probes


def whole_login(access: Access) -> Login | None:
    """Return the login if it can be tried as it is, and is not only a new password."""
    if access.login and access.login.username:
        return access.login
    return None


def _http_probe(registry: Registry) -> ProbeSpec:
    return Endpoint(own_url(registry.name, "http")).probe_spec(registry.name, registry.image)


def _has_port(name: str) -> bool:
    _host, port = names.split_port(name)
    return bool(port)


def _may_be_on_port_80(name: str) -> bool:
    return not _has_port(name) and name != names.DOCKER_HUB


def _runtime_gets_answers(runtime: Runtime, name: str) -> bool:
    reach = observed_reach(runtime, name)
    return reach is not None and reach["answered"]


def _works(runtime: Runtime, registry: Registry, endpoint: Endpoint) -> bool:
    if _runtime_gets_answers(runtime, registry.name):
        return True
    [result] = run_probes(runtime, [endpoint.probe_spec(registry.name, registry.image)])
    return got_through(result)


def _try_https(runtime: Runtime, registry: Registry) -> ProbeResult:
    """Probe over HTTPS. A registry that can be had only over HTTP counts as one that speaks it."""
    [over_https] = run_probes(runtime, [first_probe(registry)])
    code = over_https["code"]
    reach = observed_reach(runtime, registry.name)
    if over_https["step"] in ("dns", "tcp") and reach:
        # The runtime may have a proxy that our probe does not know of.
        if reach["code"] == Code.HTTP_REGISTRY:
            return {**over_https, "code": Code.HTTP_REGISTRY.value, "detail": reach["error"]}
        if reach["code"] == Code.PROXY:
            code = reach["code"]
    # Nothing may listen on port 443, or a proxy may open tunnels to that port alone.
    if code in (Code.UNREACHABLE, Code.PROXY) and code in follow_ups(registry):
        [over_http] = run_probes(runtime, [_http_probe(registry)])
        if got_through(over_http):
            return {**over_http, "code": Code.HTTP_REGISTRY.value, "step": "tls"}
    return over_https


def _refuse_http_if_secured(
    runtime: Runtime, registry: Registry, own_endpoints: list[Endpoint], result: ProbeResult
) -> None:
    secret = given_secret(runtime.plan.settings)
    is_secured = (
        registry.access.login
        or (secret and secret.covers(registry.name))
        or any(endpoint.is_secured for endpoint in own_endpoints)
        or kubelet_login(runtime, runtime.plan.before, registry.name)
    )
    if is_secured:
        message = (
            f"{registry.name} speaks only plain HTTP, and it has a CA or a login, "
            "so its security is not lowered unasked."
        )
        fix = "Accept it with `-e nodemend_transport=http` (`transport`)."
        raise Refusal(Code.HTTP_REGISTRY, message, fix, result["detail"])
