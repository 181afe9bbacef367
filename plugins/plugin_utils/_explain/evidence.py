"""Make a piece of a log fit to show: short, without secrets, and inert as a template."""

from __future__ import annotations

import re
from collections.abc import Callable

from .._masking.prose import without_secrets

_LENGTH = 240
_TEMPLATE_OPENER = re.compile(r"\{(?=[{%#])")


def excerpt(text: str, shows_fault: Callable[[str], object]) -> str:
    """The last stretch of `text` that shows the fault, as Go puts the root cause at the end."""
    text = without_secrets(text)
    if len(text) > _LENGTH:
        starts = [*range(len(text) - _LENGTH, 0, -_LENGTH // 2), 0]
        start = next((at for at in starts if shows_fault(text[at : at + _LENGTH])), starts[0])
        end = start + _LENGTH
        piece = text[start:end]
        if start:
            piece = "... " + piece[piece.find(" ", 0, 40) + 1 :]
        text = piece + (" ..." if end < len(text) else "")
    # Before 2.19, Ansible drops a filter's "unsafe" mark when it turns the result into text and back.
    return _TEMPLATE_OPENER.sub("{ ", "".join(char if char.isprintable() else " " for char in text))
