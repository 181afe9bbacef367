"""Drift: whatever `apply` would change on the node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Finding, NotApplicable, Refusal
from .._core.settings import Settings
from .._features.registries.change import Registries
from .._planning.plan import Plan
from .._planning.requests import Request
from .remedies import as_command, rehearse

_MOST_SHOWN = 12


def _needs_probes(wanted: Sequence[Request]) -> bool:
    """Only a registry can say what the transport `detect` stands for."""
    listed = (
        each for request in wanted if isinstance(request, Registries) for each in request.registries
    )
    return any(each.access.transport == "detect" for each in listed)


def questions(wanted: Sequence[Request], settings: Settings) -> list[Json]:
    settings = replace(settings, prove=_needs_probes(wanted), check_mode=True)
    return [question for request in wanted for question in request.questions(settings)]


def drift(plan: Plan, wanted: Sequence[Request]) -> Iterator[Finding]:
    try:
        applied = rehearse(plan, wanted, prove=_needs_probes(wanted))
    except NotApplicable:
        return
    except Refusal as refusal:
        cause = refusal.finding
        message = f"The inventory's wanted state cannot be applied to the node. {cause.message}"
        yield Finding(Code.DRIFT, "warning", message, cause.fix, cause.evidence)
        return
    changes = [f"{_verb(old, new)} {path}" for path, old, new in applied.files.changes()]
    changes += [
        " ".join(step["run"]) if step["type"] == "command" else step["type"]
        for step in applied.work.steps
    ]
    changes += [
        " ".join(each.get("argv") or (each["action"], each["name"]))
        for each in applied.work.activations
    ]
    if changes:
        more = f" and {len(changes) - _MOST_SHOWN} more" if changes[_MOST_SHOWN:] else ""
        evidence = f"apply would: {', '.join(changes[:_MOST_SHOWN])}{more}"
        finding = Finding(
            Code.DRIFT,
            "warning",
            "The node differs from the inventory's wanted state.",
            "",
            evidence,
        )
        yield as_command(plan, applied.disruptions, "apply").given_to(finding)


def _verb(old: bytes | None, new: bytes | None) -> str:
    return "create" if old is None else "remove" if new is None else "edit"
