"""The pulls that are worth tracing: those that were named, pasted, or logged as failed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ...module_utils._protocol.questions import LogQuestion
from .._core.catalogue import Code
from .._core.keyrings import Keyring
from .._core.names import Image, valid_image, valid_registry
from .._explain.fault import Fault
from .._explain.parsed_errors import ParsedError, parse_errors
from .._planning.snapshot import Snapshot

MOST_PULL_TARGETS = 10
# A kubelet tries a failed pull again every five minutes, so a fault that lasts is in the last hour.
RECENT_PULLS: LogQuestion = {
    "type": "log",
    "pattern": (
        r"PullImage .*failed|[Ff]ailed(?: to)? pull|ErrImagePull|sandbox image"
        r"|/images/create returned error"
    ),
    "seconds": 3600,
}

# A suspect comes from the node's files. Nobody asked about it, so only some failures are faults.
Source = Literal["named", "pasted", "pod", "inventory", "journal", "suspect"]


@dataclass(frozen=True)
class PullTarget:
    registry: str
    image: Image | None = None
    source: Source = "named"
    reported: Code | None = None  # the code of the error that led here
    from_ctr: bool = False
    from_docker: bool = False
    is_sandbox: bool = False
    may_pull: bool = False  # the runtime is to pull it for real
    late_fault: Fault | None = None  # an error that came after the manifest
    keyring: Keyring | None = None  # a pod's, or that of `pull_secret`

    @property
    def subject(self) -> str:
        return str(self.image or self.registry)

    @property
    def is_asked(self) -> bool:
        return self.source in ("named", "pasted", "pod")

    @property
    def has_lent_login(self) -> bool:
        return bool(self.keyring and self.keyring.logins)

    def with_fault(self, fault: Fault) -> PullTarget:
        return replace(
            self,
            reported=fault.cause or fault.code,
            from_ctr=fault.from_ctr,
            from_docker=fault.from_docker,
            late_fault=fault if fault.is_late or _has_unknown_cause(fault) else None,
        )


def _has_unknown_cause(fault: Fault) -> bool:
    """Tell whether a pull found its image, and then failed in words that we cannot read."""
    if fault.code != Code.PULL_FAILED or "failed to resolve" in fault.text:
        return False
    return "failed to pull and unpack" in fault.text


def from_errors(errors: Iterable[ParsedError], source: Source) -> list[PullTarget]:
    targets = []
    for error in errors:
        fault = error.fault
        image = valid_image(fault.image)
        registry = image.registry if image else valid_registry(fault.registry or "")
        if registry:
            target = PullTarget(registry, image, source, is_sandbox=fault.code == Code.PAUSE_IMAGE)
            targets.append(target.with_fault(fault))
    return targets


def from_journal(snapshot: Snapshot, unit: str) -> list[PullTarget]:
    """Return the pulls that a unit logged as failed, the newest first."""
    lines = reversed(snapshot.ask(RECENT_PULLS).get(unit, []))
    errors = parse_errors("\n\n".join(lines))
    # Single attempts are only notes: daemons log those on the way to a pull that works.
    failures = [
        error
        for error in errors
        if error.fault.severity == "error" or _has_unknown_cause(error.fault)
    ]
    return from_errors(failures, "journal")


def distinct(targets: Iterable[PullTarget]) -> list[PullTarget]:
    """Keep the first target for each image, and a bare registry only if none has gone there.

    A later one still tells that a pod was refused its login, or that a pull failed in its layers.
    """
    by_subject: dict[object, PullTarget] = {}
    registries = set()
    for target in targets:
        if target.image or target.registry not in registries:
            key = (target.subject, target.keyring)
            first = by_subject.setdefault(key, target)
            if target.reported == Code.UNAUTHORIZED and not first.reported:
                by_subject[key] = replace(first, reported=target.reported)
            elif target.late_fault and not first.late_fault:
                by_subject[key] = replace(first, late_fault=target.late_fault)
            registries.add(target.registry)
    return list(by_subject.values())
