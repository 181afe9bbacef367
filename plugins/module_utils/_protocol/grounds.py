"""All that a plan relied on. The node checks it again under its lock."""

from typing import Dict, List, Optional, TypedDict

from .daemons import ServingRuntime
from .probes import Probe
from .questions import StableQuestion


class UnitSettings(TypedDict):
    files: List[str]
    kill_mode: str
    dependents: List[str]


class _ExpectedDaemon(TypedDict):
    binary: Optional[str]
    binary_identity: Optional[List[int]]
    unit: Optional[str]


class ExpectedDaemon(_ExpectedDaemon, total=False):
    """A daemon with a unit has all of these keys."""

    is_stopped: bool
    pid: Optional[int]  # None if any process will do
    settings: UnitSettings


class ExpectedAnswer(TypedDict):
    question: StableQuestion
    digest: str  # of the stable part of its answer


class Expectations(TypedDict):
    files: Dict[str, Optional[str]]  # the SHA-256 of each, or None for one that was not there
    listings: Dict[str, Optional[List[str]]]
    directories: Dict[str, bool]  # of these, it only mattered whether they exist
    daemons: List[ExpectedDaemon]
    probes: List[Probe]  # those that succeeded
    answers: List[ExpectedAnswer]
    serving: List[ServingRuntime]  # whom the questions are put to
