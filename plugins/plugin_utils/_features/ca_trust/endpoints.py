"""Handshakes with a CA's endpoints: to fetch it, to see that it will help, and to prove it has."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ....module_utils._protocol.checks import ProbeCheck
from ....module_utils._protocol.probes import ProbeResult, ProbeSpec
from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, presented
from ..._core.findings import Refusal
from ..._core.handshakes import describe_chain
from ..._planning.plan import Plan
from ..._planning.questions import probe_question
from .handshake_faults import is_verified, refusal_for
from .service import CERT_DIR, CERT_FILE
from .wanted import TrustedCa


class Endpoints:
    def __init__(self, wanted: TrustedCa, env: dict[str, str]) -> None:
        """`env` has the proxy and trust variables of the program that is to connect."""
        self._wanted = wanted
        self._urls = wanted.endpoints
        self._env = env
        self._env_without_roots = env | {CERT_FILE: os.devnull, CERT_DIR: os.devnull}

    def questions(self) -> list[Question]:
        """Return the handshakes that planning is known to need."""
        questions: list[Question] = []
        for url in self._urls:
            questions.append(probe_question(handshake_spec(url), env=self._env))
        if self._wanted.certificates:
            for url in self._urls:
                spec = _handshake_spec_with(url, self._wanted.certificates)
                questions.append(probe_question(spec, env=self._env_without_roots))
        return questions

    def fetch_ca(self, plan: Plan) -> list[Certificate]:
        """Return the certificate that has the wanted fingerprint.

        With no fingerprint there is none to return, and the endpoints must be trusted already.
        """
        wanted = self._wanted
        results = self._probe_as_installed(plan)
        for result in results:
            for certificate in presented(result):
                if certificate.fingerprint == wanted.fingerprint:
                    return [certificate]

        failures = [result for result in results if not is_verified(result)]
        for result in failures:
            if result["code"] != Code.UNTRUSTED_CA:
                raise refusal_for(result, (), wanted.asked_at)
        if wanted.fingerprint:
            raise _fingerprint_mismatch(results)
        if failures:
            raise _no_trust_on_first_use(failures)
        return []

    def require_verifiable(
        self, plan: Plan, added: Sequence[Certificate], removed: Sequence[Certificate]
    ) -> None:
        """Refuse unless each endpoint will verify once these CAs are added and removed."""
        results_now = self._probe_as_installed(plan)
        results_with_ca = results_now
        if added:
            specs = [_handshake_spec_with(url, added) for url in self._urls]
            results_with_ca = plan.snapshot.probe(specs, self._env_without_roots)

        for url, now, with_ca in zip(self._urls, results_now, results_with_ca, strict=True):
            if is_verified(with_ca):
                if with_ca["code"] == Code.CLIENT_CERTIFICATE:
                    message = f"{url} is verified, but it also wants a client certificate."
                    plan.note(Code.CLIENT_CERTIFICATE, message)
            elif is_verified(now) and not _is_issued_by_any(now, removed):
                message = f"{url} is trusted already, but not through the given CA."
                fix = "Check that this is the CA, and the endpoint, that you meant."
                plan.warn(Code.UNTRUSTED_CA, message, fix)
            else:
                raise refusal_for(with_ca, added, self._wanted.asked_at)

    def add_proofs(self, plan: Plan) -> None:
        for url in self._urls:
            plan.work.proofs.append(self._proof(plan, url))
        plan.work.proof_levels.append("reached" if self._urls else "none")

    def _proof(self, plan: Plan, url: str) -> ProbeCheck:
        # No CA is handed to this probe: it has only the trust that is installed.
        spec = handshake_spec(url)
        is_observed = False
        if not plan.files.has_changes():
            result = plan.snapshot.probed(spec, self._env)
            is_observed = result is not None and is_verified(result)
        return {
            "type": "probe",
            "spec": spec,
            "env": self._env,
            "message": f"The handshake with {url} fails with the trust that is installed.",
            "fix": (
                "Check that the server has not just changed, "
                "and that the node's trust store is in order."
            ),
            "tolerates": [Code.CLIENT_CERTIFICATE.value],
            "observed": is_observed,
        }

    def _probe_as_installed(self, plan: Plan) -> list[ProbeResult]:
        return plan.snapshot.probe([handshake_spec(url) for url in self._urls], self._env)


def handshake_spec(url: str) -> ProbeSpec:
    return {"url": url, "handshake_only": True}


def _handshake_spec_with(url: str, certificates: Sequence[Certificate]) -> ProbeSpec:
    spec = handshake_spec(url)
    spec["ca"] = "".join(certificate.pem for certificate in certificates)
    return spec


def _is_issued_by_any(result: ProbeResult, cas: Sequence[Certificate]) -> bool:
    issuers = {certificate.issuer for certificate in presented(result)}
    return any(ca.subject in issuers for ca in cas)


def _fingerprint_mismatch(results: list[ProbeResult]) -> Refusal:
    message = (
        "No certificate that the endpoints present has the given fingerprint, so none is trusted."
    )
    fix = (
        "Many servers do not send their root: give it as `ca`. "
        "Otherwise, this may not be the right server."
    )
    return Refusal(Code.FINGERPRINT_MISMATCH, message, fix, _describe_chains(results))


def _no_trust_on_first_use(results: list[ProbeResult]) -> Refusal:
    message = (
        "The node does not trust what the endpoint presents, "
        "and nodemend never trusts on first use."
    )
    fix = (
        "Get the CA from whoever runs the server, and give it as `ca` (`-e nodemend_ca=ca.pem`). "
        "Or confirm one of these fingerprints with them by another channel, "
        "and give it as `fingerprint` (`-e nodemend_ca_fingerprint=...`)."
    )
    return Refusal(Code.UNTRUSTED_CA, message, fix, _describe_chains(results))


def _describe_chains(results: list[ProbeResult]) -> str:
    return "\n".join(describe_chain(result) for result in results)
