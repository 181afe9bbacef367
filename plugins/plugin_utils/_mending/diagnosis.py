"""Reading a report.json of `diagnose`, or the summary that AWX passes from job to job."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ...module_utils import _limits as limits
from .._core.catalogue import Code
from .._core.findings import SEVERITIES, BadInput, Finding, require_within
from .._core.fixes import RunPlaybook
from .._core.json_text import too_deep
from .._core.keyrings import UNKNOWN_SECRETS
from .._core.names import valid_image, valid_registry
from .._core.upgrade_targets import Targets, read_targets
from .._diagnosis.pull_targets import PullTarget
from .._explain.names import origin_in
from .._features.pod_network.state import PodNetworkOptions
from .._report.document import FORMAT
from . import vocabulary

Value = TypeVar("Value")

LABEL = "nodemend_diagnosis"
HOW_TO_GET_ONE = (
    "Run playbooks/diagnose.yml with nodemend_report_dir, and give the report.json that it writes."
)
_DIAGNOSE_AGAIN = "Diagnose again with this release of nodemend, and give that report unchanged."
_KINDS: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}
_LONGEST_TEXT = 4000
_UNSEEN_STATUSES = ("refused", "unreachable", "not_attempted", "failed")


@dataclass(frozen=True)
class NodeDiagnosis:
    faults: list[Finding] = field(default_factory=list)  # the errors and warnings not accepted
    accepted_codes: frozenset[str] = frozenset()
    # What it was told to look at, for a diagnosis after the change.
    pulls: list[PullTarget] = field(default_factory=list)
    network: PodNetworkOptions | None = None
    upgrade_to: Targets = ()
    was_seen: bool = True
    flaw: Finding | None = None  # why its part of the diagnosis cannot be used

    @property
    def runs(self) -> list[RunPlaybook]:
        return [fault.fix for fault in self.faults if isinstance(fault.fix, RunPlaybook)]

    def accepting(self, codes: Collection[str]) -> NodeDiagnosis:
        widened = replace(self, accepted_codes=self.accepted_codes.union(codes))
        return replace(widened, faults=widened.faults_among(self.faults))

    def faults_among(self, findings: list[Finding]) -> list[Finding]:
        """Return the errors, and the warnings that the operator has not accepted."""
        return [
            finding
            for finding in findings
            if finding.severity == "error"
            or (finding.severity == "warning" and finding.code not in self.accepted_codes)
        ]


def parse(content: bytes | str) -> object:
    require_within(limits.DIAGNOSIS, len(content), LABEL, "Diagnose fewer nodes in one run.")
    try:
        return json.loads(content)
    except RecursionError:
        raise too_deep(LABEL) from None
    except ValueError as error:
        raise BadInput(f"{LABEL} is not valid JSON ({error}).", HOW_TO_GET_ONE) from None


def read_nodes(data: object) -> dict[str, NodeDiagnosis]:
    if not isinstance(data, dict) or not {"format", "playbook", "nodes"} <= data.keys():
        raise BadInput(f"{LABEL} is not a report of nodemend.", HOW_TO_GET_ONE)
    if data["format"] != FORMAT:
        message = f"{LABEL} has another format than {FORMAT}, which this release reads."
        raise BadInput(message, _DIAGNOSE_AGAIN)
    if data["playbook"] != "diagnose":
        message = f"{LABEL} is the report of {str(data['playbook'])[:40]!r}, not of diagnose."
        raise BadInput(message, HOW_TO_GET_ONE)

    causes = _causes_by_node(data)
    nodes = {}
    for name, entry in _part(data, "nodes", dict).items():
        try:
            nodes[str(name)] = _read_node(_checked(entry, "a node", dict), causes.get(name, []))
        except BadInput as refusal:
            nodes[str(name)] = NodeDiagnosis(flaw=refusal.finding)
    return nodes


def _causes_by_node(data: Mapping[str, object]) -> dict[str, list[object]]:
    causes: dict[str, list[object]] = {}
    for cause in _part(data, "causes", list):
        for name in _part(_checked(cause, "a cause", dict), "nodes", list):
            causes.setdefault(_checked(name, "a node's name", str), []).append(cause)
    return causes


def _read_node(entry: Mapping[str, object], causes: list[object]) -> NodeDiagnosis:
    # The summary leaves the nodes' own findings out.
    findings = _checked(entry.get("findings", causes), "`findings`", list)
    require_within(limits.FINDINGS, len(findings), f"A node in {LABEL}", _DIAGNOSE_AGAIN)
    entries = [_checked(finding, "a finding", dict) for finding in findings]
    faults = [_read_fault(each) for each in entries if not each.get("accepted")]
    return NodeDiagnosis(
        faults=[fault for fault in faults if fault],
        accepted_codes=frozenset(_text(each, "code") for each in entries if each.get("accepted")),
        pulls=list(_read_pulls(_part(entry, "pulls", list)[: limits.FINDINGS.most])),
        upgrade_to=_read_upgrade(_part(entry, "upgrade", dict)),
        was_seen=entry.get("status") not in _UNSEEN_STATUSES,
    )


def _read_fault(finding: Mapping[str, Any]) -> Finding | None:
    severity = finding.get("severity")
    if severity == "note":
        return None
    code = _part(finding, "code", str)
    if severity not in SEVERITIES or code not in set(Code):
        message = f"{LABEL} has a finding, {code[:40]!r}, whose code or severity is not known."
        raise BadInput(message, _DIAGNOSE_AGAIN)

    remedy = _part(finding, "remedy", dict)
    return Finding(
        Code(code),
        severity,
        _text(finding, "message"),
        vocabulary.read_remedy(remedy, _DIAGNOSE_AGAIN) if remedy else _text(finding, "fix"),
        _text(finding, "evidence"),
        server=origin_in(_text(finding, "server")) or "",
    )


def _read_upgrade(verdict: Mapping[str, object]) -> Targets:
    try:
        return read_targets(_part(verdict, "to", str), f"`upgrade` in {LABEL}")
    except BadInput as refusal:
        raise BadInput(refusal.finding.message, _DIAGNOSE_AGAIN) from None


def _read_pulls(pulls: list[object]) -> Iterator[PullTarget]:
    for entry in pulls:
        pull = _checked(entry, "a pull", dict)
        image = valid_image(_part(pull, "image", str))
        registry = image.registry if image else valid_registry(_part(pull, "registry", str))
        if not registry or pull.get("works") is True:
            continue
        if image and pull.get("of_pod") is True:
            yield PullTarget(registry, image, "pod", keyring=UNKNOWN_SECRETS)
        else:
            yield PullTarget(registry, image)


def _text(data: Mapping[str, object], key: str) -> str:
    return str(_part(data, key, str))[:_LONGEST_TEXT]


def _part(data: Mapping[str, object], key: str, kind: type[Value]) -> Value:
    """Return the key's value, or an empty one."""
    value = data.get(key)
    return kind() if value is None else _checked(value, f"`{key}`", kind)


def _checked(value: object, what: str, kind: type[Value]) -> Value:
    if not isinstance(value, kind):
        raise BadInput(f"In {LABEL}, {what} is not {_KINDS[kind]}.", _DIAGNOSE_AGAIN)
    return value
