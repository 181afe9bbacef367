"""`-e name=value` and surveys can only deliver a list or a mapping as JSON text."""

from __future__ import annotations

import json
from typing import Any

from ...module_utils import _limits as limits
from .findings import BadInput
from .tables import is_too_deep


def decoded(value: Any, label: str) -> Any:
    """Return the list or mapping that the value spells, or else the value itself."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        data = json.loads(value)
    except ValueError:
        return value
    except RecursionError:
        raise too_deep(label) from None
    if is_too_deep(data):
        raise too_deep(label)
    return data


def too_deep(label: str) -> BadInput:
    message = f"{label} is nested past the limit of {limits.NESTING}."
    return BadInput(message, "Check its brackets and its indentation.")
