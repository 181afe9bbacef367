"""Registries' certificates that have run out or soon will, and certificate files that are gone."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import timedelta

from ...module_utils._protocol.probes import ProbeResult
from .._core.expiry import NOTICE, ending_soon, expiry_finding, read_small_bundle
from .._core.findings import Finding
from .._runtimes.interface.runtime import Runtime

_SERVER_NOTICE = timedelta(days=7)  # many are renewed by a machine, and late


def faults(runtime: Runtime) -> Iterator[Finding]:
    files = runtime.plan.before
    first_hosts: dict[tuple[str, str], str] = {}  # by the kind of certificate and its PEM text
    for name in sorted(runtime.configured(files)):
        for endpoint in runtime.route(files, name):
            for path in endpoint.missing_files:
                yield _missing_file(runtime, name, path)
            if endpoint.ca:
                first_hosts.setdefault(("CA", endpoint.ca), endpoint.host)
            if endpoint.client:
                first_hosts.setdefault(("client certificate", endpoint.client), endpoint.host)

    now = runtime.plan.snapshot.now
    for (kind, pem), host in first_hosts.items():
        fix = (
            f"Give the registry its new {kind} in nodemend_registries, and run playbooks/apply.yml."
        )
        for certificate in ending_soon(
            read_small_bundle(pem.encode(errors="replace")), now, NOTICE
        ):
            yield expiry_finding(f"A registry's {kind}", certificate, now, "warning", fix, host)


def _missing_file(runtime: Runtime, name: str, path: str) -> Finding:
    message = (
        "Every pull from a registry fails, since a certificate file for it is missing or unusable."
    )
    fix = "Put the file back, or give the registry its `ca` or `client_cert` again."
    if path.endswith(".key"):
        fix = "Add it. If a .cert file with no .key is a CA, give that the suffix .crt."
    return Finding(runtime.engine.config_fault, "error", message, fix, f"{name}: {path}")


def expiring_on_server(host: str, result: ProbeResult) -> Iterator[Finding]:
    if not result["certificates"]:
        return
    own_certificate = read_small_bundle(base64.b64decode(result["certificates"][0]))
    now = result["now"]
    subject = f"The certificate of {host}"
    for certificate in ending_soon(own_certificate, now, _SERVER_NOTICE):
        yield expiry_finding(subject, certificate, now, "note", "Renew it there.", host)
