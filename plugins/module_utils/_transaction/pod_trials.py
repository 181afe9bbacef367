"""The pod trials around a change. It fails if pods started before it, and do not after it."""

import time
from typing import TYPE_CHECKING, List, Optional

from .._discovery import monitors
from .failure import Failure

if TYPE_CHECKING:
    from .._protocol.failures import FailureReport
    from .._protocol.pods import PlannedTrial, PodTrial, TrialResult

_MONITOR_SECONDS = 2


class PodTrials:
    def __init__(self, planned: List["PlannedTrial"]) -> None:
        self.latest: List["TrialResult"] = []  # of the node as it is now
        self._planned = planned
        self._worked: Optional[List[bool]] = None

    def run_before(self) -> None:
        """Note where pods start. Only the first call, ahead of any activation, does anything."""
        if self._worked is not None:
            return
        self._worked = []
        for planned in self._planned:
            before = planned["before"]
            self._worked.append(before is not None and _try(before)["works"] is True)

    def run_after(self) -> None:
        self.latest = [_try(planned["after"]) for planned in self._planned]
        for worked, result in zip(self._worked or [], self.latest):
            if worked and result["works"] is False:
                message = "Pods started before the change, and do not start after it."
                raise Failure("pod-start", message, result["reason"])

    def run_after_undo(self) -> List["FailureReport"]:
        """Return a failure for each runtime on which pods started, and still do not."""
        self.latest = []
        failures = []
        for planned, worked in zip(self._planned, self._worked or []):
            if not planned["before"]:
                continue
            result = _try(planned["before"])
            self.latest.append(result)
            if worked and result["works"] is False:
                message = "Pods do not start, though the old files are back."
                failures.append(Failure("pod-start", message, result["reason"]).report)
        return failures


def _try(trial: "PodTrial") -> "TrialResult":
    from .._pod_trial import try_pod  # a run that restarts nothing never needs it

    monitors_before = len(monitors.find())
    result = try_pod(trial)
    # The sandbox's monitor ends a moment later, and would be taken for a new container's.
    deadline = time.monotonic() + _MONITOR_SECONDS
    while len(monitors.find()) > monitors_before and time.monotonic() < deadline:
        time.sleep(0.01)
    return result
