"""How a transaction reports what went wrong."""

import os
import traceback
from typing import Any

from .._files import Json


class Failure(Exception):
    """The controller adds advice by `code`; `details` are extra keys for it to word the finding with."""

    def __init__(self, code: str, message: str, evidence: str = "", **details: Any) -> None:
        super().__init__(f"{message} {evidence}".strip())
        self.report: Json = {"code": code, "message": message, "evidence": evidence, **details}


class NotYet(Failure):
    """A health check that may still pass."""


def from_error(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, OSError):
        path = error.filename2 or error.filename
        return Failure("write-failed", f"A file could not be written: {error.strerror}.", str(path or ""))
    return unexpected(error)


def unexpected(error: Exception) -> Failure:
    """Says where, but not what: an exception's text may quote a file."""
    places = [f"{os.path.basename(each.filename)}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)]
    evidence = f"{type(error).__name__} at {' < '.join(reversed(places[-3:]))}"
    return Failure("internal-error", "nodemend met an unexpected error.", evidence)
