"""The pulls that are worth walking: those that were named, pasted, or logged as failed on the node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ...module_utils._files import Json
from .._core import names
from .._core.catalogue import Code
from .._core.names import valid_image, valid_registry
from .._explain.fault import Fault
from .._explain.parsed_errors import ParsedError, parse_errors
from .._planning.snapshot import Snapshot

MOST_PULL_TARGETS = 10
# A kubelet tries a failed pull again every five minutes, so a fault that lasts is in the last hour.
RECENT_PULLS: Json = {
    "type": "log",
    "pattern": r"PullImage .*failed|[Ff]ailed(?: to)? pull|ErrImagePull|sandbox image|/images/create returned error",
    "seconds": 3600,
}


@dataclass(frozen=True)
class PullTarget:
    """A `suspect` comes from the node's files. Nobody asked about it, so only some of its failures are faults."""

    registry: str
    image: names.Image | None = None
    source: Literal["named", "pasted", "journal", "suspect"] = "named"
    reported: str | None = None  # the code of the error that led here
    from_ctr: bool = False
    is_sandbox: bool = False
    late_fault: Fault | None = None  # an error that came after the manifest

    @property
    def subject(self) -> str:
        return str(self.image or self.registry)

    @property
    def is_asked(self) -> bool:
        return self.source in ("named", "pasted")


def from_errors(
    seen: Iterable[ParsedError], source: Literal["pasted", "journal"]
) -> Iterator[PullTarget]:
    for error in seen:
        fault = error.fault
        image = valid_image(fault.image)
        if registry := image.registry if image else valid_registry(fault.registry or ""):
            yield with_fault(
                PullTarget(registry, image, source, is_sandbox=fault.code == Code.PAUSE_IMAGE),
                fault,
            )


def with_fault(lead: PullTarget, fault: Fault) -> PullTarget:
    late = fault if fault.is_late else None
    return replace(
        lead, reported=fault.cause or fault.code, from_ctr=fault.from_ctr, late_fault=late
    )


def from_journal(snapshot: Snapshot, units: Iterable[str]) -> list[PullTarget]:
    """The newest first. Single attempts are left out, since daemons log those on the way to a pull that works."""
    logs = snapshot.ask(RECENT_PULLS)
    lines = [line for unit in units for line in reversed(logs.get(unit, ()))]
    failures = [each for each in parse_errors("\n\n".join(lines)) if each.fault.severity == "error"]
    return list(from_errors(failures, "journal"))


def distinct(leads: Iterable[PullTarget]) -> list[PullTarget]:
    """The first lead for each image; and for a bare registry, only if no earlier lead goes there."""
    kept: dict[str, PullTarget] = {}
    registries = set()
    for lead in leads:
        if lead.image or lead.registry not in registries:
            kept.setdefault(lead.subject, lead)
            registries.add(lead.registry)
    return list(kept.values())
