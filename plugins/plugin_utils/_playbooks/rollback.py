"""rollback: undo one change, or list them."""

from __future__ import annotations

from .._plan import Request
from .._requests.rollback import Rollback
from .._wanted.fields import Fields
from .._wanted.settings import read_change

VARIABLES = ("change", "allow_disruption", "timeout")


def requests(variables: Fields) -> list[Request]:
    return [Rollback(read_change(variables))]
