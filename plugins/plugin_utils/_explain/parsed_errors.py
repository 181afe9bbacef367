"""Turn pasted error text into findings. No I/O."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

from ...module_utils._pull_errors import PROBE_REPOSITORY
from .._core.catalogue import Code
from .._core.findings import SEVERITIES, BadInput, Severity
from .daemons import Readiness, daemon_fault
from .fault import Fault
from .names import canonical
from .pulls import pull_fault
from .records import records

MAX_BYTES = 10 * 1024 * 1024
# No fault that we know is told in fewer characters.
_SHORTEST = 15


class Explanation(TypedDict):
    code: str
    severity: Severity
    message: str
    evidence: str
    fix: str
    image: str | None
    registry: str | None
    node: str | None
    cause: str | None
    count: int


class ParsedError(NamedTuple):
    told: Explanation
    fault: Fault


def explain(text: str) -> list[Explanation]:
    return [each.told for each in parse_errors(text)]


def parse_errors(text: str) -> list[ParsedError]:
    """One for each fault, image and node: the gravest first, then in the order of the text."""
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        raise BadInput(
            "The error text is larger than 10 MiB.", "Pass only the lines around the failure."
        )
    readiness = Readiness(text)
    found: dict[tuple[str | None, ...], ParsedError] = {}
    for record in records(text):
        if len(record.readings[0]) < _SHORTEST or _is_our_probe(record.readings[0]):
            continue
        fault = _read(record.readings, readiness)
        if fault is None:
            continue
        key = (fault.message, fault.severity, fault.image and canonical(fault.image), record.node)
        if key not in found:
            found[key] = ParsedError(_explanation(fault, record.node), fault)
        found[key].told["count"] += record.count
    return sorted(
        _without_echoes(list(found.values())),
        key=lambda each: -SEVERITIES.index(each.fault.severity),
    )


def _is_our_probe(text: str) -> bool:
    """Docker's log does not name the image, but other clients put an API version before the path."""
    return (
        PROBE_REPOSITORY in text.replace(" ", "").replace("%2F", "/")
        or "Handler for POST /images/create" in text
    )


def _read(readings: tuple[str, ...], readiness: Readiness) -> Fault | None:
    vague = None
    for text in readings:
        fault = pull_fault(text) or daemon_fault(text) or readiness.fault(text)
        if fault and not _is_vague(fault.code, fault.cause):
            return fault
        vague = vague or (fault and (daemon_fault(text) or fault))
    return vague


def _is_vague(code: str, cause: str | None) -> bool:
    return code == Code.PULL_FAILED or (code == Code.PAUSE_IMAGE and cause is None)


def _explanation(fault: Fault, node: str | None) -> Explanation:
    return Explanation(
        code=fault.code.value,
        severity=fault.severity,
        message=fault.message,
        evidence=fault.evidence,
        fix=str(fault.fix),
        image=fault.image,
        registry=fault.registry,
        node=node,
        cause=fault.cause.value if fault.cause else None,
        count=0,
    )


def _without_echoes(found: list[ParsedError]) -> list[ParsedError]:
    """One failure is logged by several programs. Drop the tellings that add nothing to a fuller one."""
    explained = set()
    fuller = set()
    for item, _fault in found:
        if (
            item["image"]
            and item["severity"] == "error"
            and not _is_vague(item["code"], item["cause"])
        ):
            for node in (item["node"], None):
                explained.add((canonical(item["image"]), node))
                fuller |= {
                    (item["cause"] or item["code"], registry, node)
                    for registry in (item["registry"], None)
                }

    def is_echo(item: Explanation) -> bool:
        if item["image"] and _is_vague(item["code"], item["cause"]):
            return (canonical(item["image"]), item["node"]) in explained
        if item["image"] and item["severity"] == "error":
            return False
        return (item["code"], item["registry"], item["node"]) in fuller

    return [each for each in found if not is_echo(each.told)]
