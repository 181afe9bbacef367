"""apply, and the role `node`: all of the inventory's wanted state, as one transaction."""

from __future__ import annotations

from .._core.catalogue import Code
from .._core.fields import Fields
from .._core.findings import NotApplicable
from .._features.wanted_state import wanted_requests
from .._planning.plan import Plan
from .._planning.requests import Query, Request
from .variables import POD_NETWORK, SETTINGS, WANTED_STATE

VARIABLES = (*WANTED_STATE, *POD_NETWORK, "pull_secret", *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    changes: list[Request] = [*wanted_requests(variables)]
    return changes or [NothingWanted()]


class NothingWanted(Query):
    """Skips the host, since an inventory may well give wanted state only to some groups."""

    def answer(self, plan: Plan) -> None:
        message = "The inventory has no wanted state for this node."
        fix = (
            "Set nodemend_registries, or another variable of docs/reference/variables.md, "
            "in the inventory."
        )
        raise NotApplicable(Code.NO_WANTED_STATE, message, fix)
