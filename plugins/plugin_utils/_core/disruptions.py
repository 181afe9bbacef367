"""What a change would do beyond what was asked for.

Each kind is a class, beside the code that finds it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from .catalogue import Code
from .findings import Finding, Refusal

_CONSENT = "accept it with `-e nodemend_allow_disruption=true` (`allow_disruption`)."


class Disruption(ABC):
    """Subclasses are frozen dataclasses. Decisions read their types and fields, not their words."""

    @abstractmethod
    def describe(self) -> str:
        """Return a clause for a list, with no capital and no full stop."""

    def way_out(self) -> str:
        """Return a sentence on how to get the change without this disruption, if there is a way."""
        return ""


def describe_all(disruptions: Sequence[Disruption]) -> str:
    return "; ".join(dict.fromkeys(disruption.describe() for disruption in disruptions))


def refusal(disruptions: Sequence[Disruption]) -> Refusal:
    ways_out = dict.fromkeys(filter(None, (disruption.way_out() for disruption in disruptions)))

    fix = f"Deal with what is listed, or {_CONSENT}"
    if ways_out:
        fix = f"{' '.join(ways_out)} Or {_CONSENT}"
    message = "The change would do more than was asked for, so nothing was changed."
    return Refusal(Code.DISRUPTION, message, fix, describe_all(disruptions))


def accepted(disruptions: Sequence[Disruption]) -> Finding:
    message = "The change does more than was asked for, as allow_disruption permits."
    return Finding(Code.DISRUPTION, "warning", message, evidence=describe_all(disruptions))
