"""The journal's entries, as the node reports them to the controller."""

from typing import List, Optional, TypedDict, Union, final

from .failures import FailureReport
from .journal import Activation, Entry, RecordedStep


class _ListedChange(TypedDict):
    number: int
    error: None
    change: str
    time: int
    summary: str
    registries: List[str]
    undoes: Optional[List[int]]
    files: List[str]
    programs: List[str]  # those that its command steps start, in either direction


class ListedChange(_ListedChange, total=False):
    """Only the entries of the change that was asked for have these keys."""

    format: int
    steps: List[RecordedStep]
    activations: List[Activation]
    undo_activations: List[Activation]
    left_alone: List[str]


class UnreadableChange(TypedDict):
    """`entry["error"] is None` tells a ListedChange from this."""

    number: int
    error: FailureReport
    change: None
    time: None
    summary: None
    registries: None
    undoes: None
    files: List[str]
    programs: List[str]


@final
class OpenChange(Entry):
    opened: float  # when the entry was last written
    marks: List[str]  # what was begun: activations by name, "step-N" and "step-N-done"
    running: bool  # its run still holds the lock


@final
class UnreadableOpenChange(TypedDict):
    change: str
    running: bool
    error: FailureReport


InterruptedChange = Union[OpenChange, UnreadableOpenChange]
