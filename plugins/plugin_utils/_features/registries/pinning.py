"""`ca_fingerprint`: trusting a certificate that a registry presents, once the operator has confirmed it."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._files import Json
from ....module_utils._probe.x509 import pem_certificates
from ..._core import certificates, handshakes
from ..._core.catalogue import Code
from ..._core.findings import BadInput, Refusal
from ..._core.fixes import RunPlaybook
from ..._core.registry import Registry
from ..._core.route import Endpoint, own_url
from ..._guards.probes import probe_finding
from ..._runtimes.interface.runtime import Runtime


def fetching_probe(registry: Registry) -> Json:
    """It has no login, since nothing about the server is known yet."""
    return Endpoint(own_url(registry.name)).probe_spec(registry.name, registry.image)


def with_pinned_ca(runtime: Runtime, registry: Registry) -> Registry:
    """The entry as if the certificate with its fingerprint had been given as `ca`."""
    access = registry.access
    if access.ca or not access.ca_fingerprint:
        return registry
    ca = _installed(runtime, registry) or _fetched(runtime, registry)
    return replace(registry, access=replace(access, ca=ca))


def _installed(runtime: Runtime, registry: Registry) -> str | None:
    """The CAs that the node has for the registry, if the wanted one is among them."""
    for endpoint in runtime.route(runtime.plan.before, registry.name):
        fingerprints = [certificates.fingerprint(der) for der in pem_certificates(endpoint.ca)]
        if endpoint.serves(registry.name) and registry.access.ca_fingerprint in fingerprints:
            return endpoint.ca
    return None


def _fetched(runtime: Runtime, registry: Registry) -> str:
    plan, name = runtime.plan, registry.name
    if not plan.settings.activate:
        message = f"The certificate of {name} cannot be fetched by its fingerprint in a run that only writes files."
        raise BadInput(message, "Give the certificate itself as `ca`.")
    [result] = plan.snapshot.probe([fetching_probe(registry)], runtime.network_environment)
    chain = certificates.presented(result)
    for certificate in chain:
        if certificate.fingerprint == registry.access.ca_fingerprint:
            if certificate is chain[0]:
                message = f"The certificate of {name} itself is trusted, so its pulls fail once that is renewed."
                plan.note(Code.NOT_A_CA, message, "If a CA signed it, give that as `ca`.")
            return certificate.pem
    if not chain and result["code"]:
        finding = probe_finding(name, result)
        raise Refusal.of(finding)
    message = f"No certificate that {name} presents has the given fingerprint, so none is trusted."
    fix = "Many servers do not send their root: give it as `ca`. Otherwise, this may not be the right server."
    raise Refusal(Code.FINGERPRINT_MISMATCH, message, fix, handshakes.describe_chain(result))


def unknown_issuer(
    runtime: Runtime, registry: Registry, result: Json, pause_image: str | None
) -> Refusal:
    """The refusal whose fix is the command that pins the certificate. `pause_image` is set if the run is about one."""
    chain = certificates.presented(result)
    if not chain:
        finding = probe_finding(registry.name, result)
        return Refusal.of(finding)
    message = (
        f"{registry.name} has a certificate from an issuer that the node does not trust. Give its CA with "
        "`-e nodemend_ca=ca.pem`. Or confirm the fingerprint with whoever runs the registry, and trust that "
        "certificate for this registry alone with this command (`ca_fingerprint`)."
    )
    if registry.access.login:
        message += " Add the login to it as before."
    variables = {
        "pause_image": pause_image,
        "registry": None if pause_image else registry.name,
        "image": str(registry.image) if registry.image and not pause_image else None,
        "ca_fingerprint": _highest_issuer(chain).fingerprint,
        "login_store": "kubelet" if registry.access.kubelet_keeps_login else None,
        "runtime": None
        if runtime.plan.settings.runtime == "auto"
        else runtime.plan.settings.runtime,
    }
    playbook = "fix_pause_image" if pause_image else "fix_insecure_registry"
    fix = RunPlaybook(playbook, {name: value for name, value in variables.items() if value})
    return Refusal(Code.UNTRUSTED_CA, message, fix, handshakes.describe_chain(result))


def _highest_issuer(chain: list[certificates.Certificate]) -> certificates.Certificate:
    """It outlasts renewals below it. Servers also send certificates that have no part in their chain."""
    highest, others = chain[0], chain[1:]
    while issuers := [other for other in others if other.subject == highest.issuer]:
        highest = issuers[0]
        others.remove(highest)
    return highest
