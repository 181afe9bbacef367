"""rollback: undo one change, or list them."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.undo.rollback import rollback_request
from .._flow.options import read_change
from .._planning.requests import Request

VARIABLES = ("change", "allow_disruption", "drain", "timeout")


def requests(variables: Fields) -> list[Request]:
    return [rollback_request(read_change(variables))]
