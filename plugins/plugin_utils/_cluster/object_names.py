"""The names of a cluster's objects. Anyone who can create a pod chooses some of them."""

from __future__ import annotations

import re

_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")
_NAMESPACE = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
_NOT_IN_A_NAME = re.compile(r"[^\w./-]", re.ASCII)
_NOT_PRINTABLE = re.compile(r"[^ -~]")
_LONGEST_NAME = 253


def is_name(text: str) -> bool:
    """Whatever this accepts is safe in a request's path and in a selector."""
    return bool(_NAME.fullmatch(text))


def is_namespace(text: str) -> bool:
    return bool(_NAMESPACE.fullmatch(text))


def as_word(value: object) -> str:
    """Return a name or a reason as it may stand in one of our sentences."""
    return _NOT_IN_A_NAME.sub("?", str(value or "")[:_LONGEST_NAME])


def as_line(value: object, longest: int) -> str:
    """Return free text as one line. Go puts the cause last, so a long one loses its middle."""
    text = str(value or "")
    if len(text) > longest:
        text = f"{text[: longest // 2]} ... {text[-longest // 2 :]}"
    return _NOT_PRINTABLE.sub(" ", text)
