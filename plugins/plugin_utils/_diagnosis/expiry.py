"""Certificates that have run out or soon will, and certificate files that are gone."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import timedelta

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.expiry import NOTICE, ending_soon, expiry_finding, read_few
from .._core.findings import Finding
from .._runtimes.interface.runtime import Runtime

_SERVER_NOTICE = timedelta(days=7)  # many are renewed by a machine, and late


def of_registries(runtime: Runtime) -> Iterator[Finding]:
    files, now = runtime.plan.before, runtime.plan.snapshot.now
    users: dict[tuple[str, str], list[str]] = {}
    for name in sorted(runtime.configured(files)):
        for endpoint in runtime.route(files, name):
            for path in endpoint.missing_files:
                message = "Every pull from a registry fails, since its settings name a file that does not exist."
                fix = "Put the file back, or give the registry its `ca` or `client_cert` again."
                yield Finding(Code.CONTAINERD_CONFIG, "error", message, fix, f"{name}: {path}")
            for kind, pem in (("CA", endpoint.ca), ("client certificate", endpoint.client)):
                if pem:
                    users.setdefault((kind, pem), []).append(endpoint.host)
    for (kind, pem), hosts in users.items():
        fix = (
            f"Give the registry its new {kind} in nodemend_registries, and run playbooks/apply.yml."
        )
        for certificate in ending_soon(read_few(pem.encode()), now, NOTICE):
            yield expiry_finding(f"A registry's {kind}", certificate, now, "warning", fix, hosts[0])


def of_server(host: str, result: Json) -> Iterator[Finding]:
    leaf = [each for der in result["certificates"][:1] for each in read_few(base64.b64decode(der))]
    for certificate in ending_soon(leaf, result["now"], _SERVER_NOTICE):
        yield expiry_finding(
            f"The certificate of {host}",
            certificate,
            result["now"],
            "note",
            "Renew it there.",
            host,
        )
