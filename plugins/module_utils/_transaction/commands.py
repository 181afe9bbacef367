"""Commands that a transaction cannot do without."""

from typing import List

from .._commands import run
from .failure import Failure


def run_or_fail(argv: List[str], timeout: float = 60) -> None:
    done = run(argv, timeout)
    if done.rc:
        raise Failure("command-failed", f"`{' '.join(argv)}` failed.", done.complaint)
