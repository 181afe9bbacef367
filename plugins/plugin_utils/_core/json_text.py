"""`-e name=value` and surveys can only deliver a list or a mapping as JSON text."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any


def decoded(value: Any) -> Any:
    """Return the list or mapping that the value spells, or else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
