"""Handshakes with the endpoints: fetching a CA by its fingerprint, foreseeing failure, and the proof."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, describe_chain, presented
from ..._core.findings import Refusal
from ..._planning.plan import Plan
from . import faults
from .wanted import TrustedCa

_NO_ROOTS = {"SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": os.devnull}
_WANTS_CLIENT = Code.CLIENT_CERTIFICATE
_CHECK_IT = (
    "Get the CA from whoever runs the server, and give it as `ca` (`-e nodemend_ca=ca.pem`). Or confirm one of these "
    "fingerprints with them by another channel, and give it as `fingerprint` (`-e nodemend_ca_fingerprint=...`)."
)


class Endpoints:
    def __init__(self, wanted: TrustedCa, env: dict[str, str]) -> None:
        """`env` has the proxy and trust variables of the program that is to connect."""
        self._wanted = wanted
        self._env = env

    def questions(self) -> list[Json]:
        given = self._wanted.certificates
        probes = [self._as_installed(url) for url in self._wanted.endpoints]
        probes += [self._with_only(url, given) for url in self._wanted.endpoints if given]
        return [{"type": "probe", **probe} for probe in probes]

    def fetch(self, plan: Plan) -> list[Certificate]:
        """The certificate with the given fingerprint. With no fingerprint, an endpoint must be trusted already."""
        wanted = self._wanted
        results = _results(plan, [self._as_installed(url) for url in wanted.endpoints])
        seen = [each for result in results for each in presented(result)]
        if matching := [each for each in seen if each.fingerprint == wanted.fingerprint]:
            return matching[:1]
        for result in results:
            if result["code"] != Code.UNTRUSTED_CA and not _is_verified(result):
                raise faults.refusal(result, (), wanted.asked_at)
        if wanted.fingerprint:
            message = "No certificate that the endpoints present has the given fingerprint, so none is trusted."
            fix = "Many servers do not send their root: give it as `ca`. Otherwise, this may not be the right server."
            raise Refusal(
                Code.FINGERPRINT_MISMATCH, message, fix, "\n".join(map(describe_chain, results))
            )
        if untrusted := [result for result in results if not _is_verified(result)]:
            message = "The node does not trust what the endpoint presents, and nodemend never trusts on first use."
            raise Refusal(
                Code.UNTRUSTED_CA, message, _CHECK_IT, "\n".join(map(describe_chain, untrusted))
            )
        return []

    def foresee(
        self, plan: Plan, certificates: Sequence[Certificate], going: Sequence[Certificate]
    ) -> None:
        """Refuse unless each endpoint will verify with `certificates` added to the trust, and `going` taken from it."""
        urls = self._wanted.endpoints
        now = _results(plan, [self._as_installed(url) for url in urls])
        then = (
            _results(plan, [self._with_only(url, certificates) for url in urls])
            if certificates
            else now
        )
        for url, installed, result in zip(urls, now, then, strict=True):
            if result["code"] == _WANTS_CLIENT and _is_verified(result):
                plan.note(
                    _WANTS_CLIENT, f"{url} is verified, but it also wants a client certificate."
                )
            if _is_verified(result):
                continue
            issuers = {each.issuer for each in presented(installed)}
            if not _is_verified(installed) or any(each.subject in issuers for each in going):
                raise faults.refusal(result, certificates, self._wanted.asked_at)
            message = f"{url} is trusted already, but not through the given CA."
            plan.warn(
                Code.UNTRUSTED_CA,
                message,
                "Check that this is the CA, and the endpoint, that you meant.",
            )

    def prove(self, plan: Plan, is_changed: bool) -> None:
        """No CA is handed to these probes: they have only the trust that is installed."""
        for url in self._wanted.endpoints:
            probe = self._as_installed(url)
            seen = None if is_changed else plan.snapshot.probed(probe["spec"], probe["env"])
            check = {
                "type": "probe",
                "message": f"The handshake with {url} fails with the trust that is installed.",
                "fix": "Check that the server has not just changed, and that the node's trust store is in order.",
                "tolerates": [_WANTS_CLIENT],
                "observed": bool(seen and _is_verified(seen)),
            }
            plan.work.proofs.append(check | probe)
        plan.work.proof_levels.append("reached" if self._wanted.endpoints else "none")

    def _as_installed(self, url: str) -> Json:
        return {"spec": {"url": url, "handshake_only": True}, "env": self._env}

    def _with_only(self, url: str, certificates: Sequence[Certificate]) -> Json:
        spec = {
            "url": url,
            "handshake_only": True,
            "ca": "".join(each.pem for each in certificates),
        }
        return {"spec": spec, "env": self._env | _NO_ROOTS}


def _results(plan: Plan, probes: list[Json]) -> list[Json]:
    return (
        plan.snapshot.probe([probe["spec"] for probe in probes], probes[0]["env"]) if probes else []
    )


def _is_verified(result: Json) -> bool:
    """A server that goes on to ask who we are has passed our check, though under TLS 1.2 not yet that of its name."""
    return result["code"] is None or (
        result["code"] == _WANTS_CLIENT and faults.has_right_name(result)
    )
