"""How the node says what went wrong."""

from typing import List, Literal, TypedDict, final

from .probes import RouteResults


class _FailureReport(TypedDict):
    code: str  # the finding code
    message: str
    evidence: str


class FailureReport(_FailureReport, total=False):
    fix: str  # without one, the controller gives the usual advice for the code
    log: List[str]  # what the daemon logged as it failed
    route: RouteResults  # for a route check, whose finding the controller words


@final
class Failed(TypedDict):
    """The reply to any request that could not be carried out at all."""

    status: Literal["failed"]
    failure: FailureReport
