"""What diagnosis finds wrong with the host's CAs."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._files import Json
from ..._core import certificates
from ..._core.catalogue import Code
from ..._core.expiry import NOTICE, ending_soon, expiry_finding, read_few
from ..._core.findings import Finding, Severity
from ..._core.fixes import RunPlaybook
from ..._guards.probes import probe_finding
from ..._planning.plan import Plan

PATHS = (
    "/usr/local/share/ca-certificates",
    "/etc/pki/ca-trust/source/anchors",
    "/etc/pki/trust/anchors",
)


def host_anchors(plan: Plan) -> dict[certificates.Certificate, str]:
    files = plan.before
    paths = [path for directory in PATHS for path in files.glob(f"{directory}/*")]
    paths += [path for each in paths for path in files.glob(f"{each}/*")]
    return {
        certificate: path
        for path in paths
        for certificate in read_few(files.text_if_readable(path).encode(errors="replace"))
    }


def expiring_anchors(plan: Plan) -> Iterator[Finding]:
    """An anchor that has already expired is most likely a leftover. If it is not, a walk fails on it."""
    places, now = host_anchors(plan), plan.snapshot.now
    for certificate in ending_soon(list(places), now, NOTICE):
        severity: Severity = "note" if certificate.not_after.timestamp() < now else "warning"
        fix = "Install its successor with playbooks/fix_ca_trust.yml, or remove it."
        yield expiry_finding(
            "A CA that was added to the host", certificate, now, severity, fix, places[certificate]
        )


def handshake(origin: str) -> Json:
    """With no variables, so with the trust that any program on the host has."""
    return {"type": "probe", "spec": {"url": origin, "handshake_only": True}, "env": {}}


def host_trust(plan: Plan, origin: str) -> Iterator[Finding]:
    result = plan.snapshot.ask(handshake(origin))[0]["result"]
    if result["code"] is None:
        message = f"The host trusts {origin}. A program that still does not was started before the CA was added."
        fix = "Restart that program. If it runs in a container or sets SSL_CERT_FILE, give it the CA there."
        yield Finding(Code.TRUST_WORKS, "note", message, fix, result["detail"])
        return
    finding = probe_finding(origin, result)
    if finding.code == Code.UNTRUSTED_CA:
        message = f"{finding.message} Add `-e nodemend_ca=FILE` to the command, then start the program again."
        yield Finding(
            finding.code,
            "error",
            message,
            RunPlaybook("fix_ca_trust", {"ca_endpoints": origin}),
            finding.evidence,
        )
    elif finding.code in (Code.CERTIFICATE_NAME, Code.CERTIFICATE_DATES):
        fix = "Reissue the certificate on the server. Trusting its CA will not help."
        yield Finding(finding.code, "error", finding.message, fix, finding.evidence)
    else:
        fix = "Check the address, and run this on the machine where the error appeared."
        yield Finding(finding.code, "error", finding.message, fix, finding.evidence)
