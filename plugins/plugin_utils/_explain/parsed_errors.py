"""Turn pasted error text into faults, and those into findings. No I/O."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from ...module_utils import _limits as limits
from ...module_utils._pull_errors import PROBE_MARK
from .._core.catalogue import Code
from .._core.findings import SEVERITIES, Severity, require_within
from .._core.names import split_image
from .daemons import Readiness, daemon_fault
from .fault import Fault
from .pulls import pull_fault
from .records import records

# No fault that we know is told in fewer characters.
_SHORTEST_FAULT = 15


@dataclass
class ParsedError:
    fault: Fault
    node: str | None  # as Kubernetes or the log names it
    count: int  # how often it occurs, including the repeats that an event reports


class Explanation(TypedDict):
    """A parsed error as the filter `explain_error` returns it."""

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


def explain(text: str) -> list[Explanation]:
    return [_worded(error) for error in parse_errors(text)]


def parse_errors(text: str) -> list[ParsedError]:
    """Return one error for each fault, image and node: the gravest first, then in text order."""
    size = len(text.encode(errors="replace"))
    fix = "Pass only the lines around the failure."
    require_within(limits.ERROR_TEXT, size, "The error text", fix)

    readiness = Readiness(text)
    errors: dict[tuple[str | None, ...], ParsedError] = {}
    for record in records(text):
        likeliest_reading = record.readings[0]
        if len(likeliest_reading) < _SHORTEST_FAULT or _is_our_probe(likeliest_reading):
            continue
        fault = _clearest_fault(record.readings, readiness)
        if fault is None:
            continue
        key = (fault.message, fault.severity, _full_image_name(fault), record.node)
        if key in errors:
            errors[key].count += record.count
        else:
            errors[key] = ParsedError(fault, record.node, record.count)

    distinct_errors = _without_echoes(list(errors.values()))
    return sorted(distinct_errors, key=_gravity, reverse=True)


def _worded(error: ParsedError) -> Explanation:
    fault = error.fault
    return {
        "code": fault.code.value,
        "severity": fault.severity,
        "message": fault.message,
        "evidence": fault.evidence,
        "fix": str(fault.fix),
        "image": fault.image,
        "registry": fault.registry,
        "node": error.node,
        "cause": fault.cause.value if fault.cause else None,
        "count": error.count,
    }


def _gravity(error: ParsedError) -> int:
    return SEVERITIES.index(error.fault.severity)


def _is_our_probe(text: str) -> bool:
    if PROBE_MARK in text.replace(" ", ""):
        return True
    # Docker's log does not name the image, but other clients put an API version before the path.
    return "Handler for POST /images/create" in text


def _clearest_fault(readings: tuple[str, ...], readiness: Readiness) -> Fault | None:
    """Return the first fault that has a cause, or else the best one that the readings show."""
    fallback = None
    for text in readings:
        fault = pull_fault(text) or daemon_fault(text) or readiness.fault(text)
        if fault is None:
            continue
        if not _is_vague(fault):
            return fault
        if fallback is None:
            # A pull may have failed because the daemon itself is at fault.
            fallback = daemon_fault(text) or fault
    return fallback


def _is_vague(fault: Fault) -> bool:
    if fault.code == Code.PAUSE_IMAGE:
        return fault.cause is None
    return fault.code == Code.PULL_FAILED


def _full_image_name(fault: Fault) -> str | None:
    """Return one spelling: the kubelet's `app` is containerd's `docker.io/library/app:latest`."""
    if fault.image is None:
        return None
    return str(split_image(fault.image))


def _tells_all(fault: Fault) -> bool:
    """Tell whether the fault is an error that names both its image and its cause."""
    return fault.image is not None and fault.severity == "error" and not _is_vague(fault)


def _without_echoes(errors: list[ParsedError]) -> list[ParsedError]:
    """Drop the errors that add nothing to a fuller one, as several programs log one failure."""
    explained_images = set()
    explained_causes = set()
    for error in errors:
        fault = error.fault
        if not _tells_all(fault):
            continue
        cause = fault.cause or fault.code
        # An echo may lack the node or the registry.
        for node in (error.node, None):
            explained_images.add((_full_image_name(fault), node))
            explained_causes.add((cause, fault.registry, node))
            explained_causes.add((cause, None, node))

    kept = []
    for error in errors:
        fault = error.fault
        if _tells_all(fault):
            is_echo = False
        elif fault.image and _is_vague(fault):
            is_echo = (_full_image_name(fault), error.node) in explained_images
        else:
            is_echo = (fault.code, fault.registry, error.node) in explained_causes
        if not is_echo:
            kept.append(error)
    return kept
