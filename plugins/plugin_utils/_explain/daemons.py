"""Faults in a daemon's configuration or in the pod network, known by their wording."""

from __future__ import annotations

import re

from .._core.catalogue import Code
from .._core.fixes import RunPlaybook
from .daemon_rules import RULES
from .fault import Fault

_COMPILED_RULES = [(re.compile(rule.pattern), rule) for rule in RULES]
_NOT_READY = re.compile(r"Readiness probe failed: HTTP probe failed with statuscode: 503")
_COREDNS = re.compile(r"coredns|kube-dns", re.IGNORECASE)
_NAMES_A_POD = re.compile(r'\bpod/|\bpod="|\bName: |"kind": ?"Pod"')


def daemon_fault(text: str) -> Fault | None:
    for pattern, rule in _COMPILED_RULES:
        if pattern.search(text):
            return Fault(rule.code, rule.severity, rule.message, rule.fix, text, pattern.search)
    return None


class Readiness:
    """Reads readiness probes that failed with 503.

    Any pod can answer that way. It points at the network only if the pod is CoreDNS.
    """

    def __init__(self, whole_text: str) -> None:
        names_coredns = _COREDNS.search(whole_text) is not None
        self._unnamed_pod_may_be_coredns = names_coredns or not _NAMES_A_POD.search(whole_text)

    def fault(self, text: str) -> Fault | None:
        if not _NOT_READY.search(text) or not self._may_be_coredns(text):
            return None
        message = "A pod is not ready. If it is CoreDNS, it probably cannot reach the API server."
        fix = RunPlaybook("diagnose")
        return Fault(Code.POD_NETWORK, "warning", message, fix, text, _NOT_READY.search)

    def _may_be_coredns(self, text: str) -> bool:
        if _NAMES_A_POD.search(text):
            return _COREDNS.search(text) is not None
        return self._unnamed_pod_may_be_coredns
