"""Make a piece of a log fit to show: short, without secrets, and inert as a template."""

from __future__ import annotations

import re
from collections.abc import Callable

from .._masking.prose import without_secrets

_LENGTH = 240
_LONGEST_CUT_WORD = 40
_TEMPLATE_OPENER = re.compile(r"\{(?=[{%#])")


def excerpt(text: str, shows_fault: Callable[[str], object]) -> str:
    """Return the last stretch of `text` that shows the fault, as Go puts the root cause last."""
    text = without_secrets(text)
    if len(text) > _LENGTH:
        text = _shortened(text, _start_of_excerpt(text, shows_fault))
    printable = "".join(character if character.isprintable() else " " for character in text)
    # Before 2.19, Ansible drops a filter's "unsafe" mark when it turns the result into text and
    # back.
    return _TEMPLATE_OPENER.sub("{ ", printable)


def _start_of_excerpt(text: str, shows_fault: Callable[[str], object]) -> int:
    last_start = len(text) - _LENGTH
    # The stretches overlap by half, so that one of them holds the whole of the fault's wording.
    for start in range(last_start, 0, -_LENGTH // 2):
        if shows_fault(text[start : start + _LENGTH]):
            return start
    if shows_fault(text[:_LENGTH]):
        return 0
    return last_start


def _shortened(text: str, start: int) -> str:
    end = start + _LENGTH
    stretch = text[start:end]
    if start > 0:
        first_whole_word = stretch.find(" ", 0, _LONGEST_CUT_WORD) + 1
        stretch = "... " + stretch[first_whole_word:]
    if end < len(text):
        stretch += " ..."
    return stretch
