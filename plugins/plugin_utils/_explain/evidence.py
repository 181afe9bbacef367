"""Make a piece of a log fit to show: short, without secrets, and inert as a template."""

from __future__ import annotations

import re
from collections.abc import Callable

_LENGTH = 240
_MASK = "***"
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        # User-info, which may hold anything, or be wrapped. An image's digest also follows an "@".
        r"(://)[^\s\"]{1,300}(?: [^\s\"/]{0,100})?(?=@(?!sha\d))",
        r"((?:^|[\s\"'=]))[\w.$%+-]{1,100}:(?!//)[^\s\"]{1,200}(?=@(?!sha\d))",
        # Signed URLs and token requests.
        r"([\w/]\?)[\w-]{1,60}=[^\s\"]*[^\s\":]",
        r"(?i)(\b(?:bearer|basic) )(?!auth |realm=)[\w.~+/=-]{6,}",
        r"(?i)((?:password|passwd|pwd|secret|token|auth|credentials?|(?:api|access)[_-]?key)\"?(?: ?= ?|:(?! )|\": ))"
        r"""(?:"[^"]*"?|'[^']*'?|[^\s,]+)""",
        r"(?i)(\b(?<![/])(?:password|passwd|secret): |--(?:password|creds|user|auth|token)[ =]| -[pu] )\S+",
        r"(?i)(\btoken: )(?=[\w.-]{0,40}\d)[\w.-]+",
        r"()\b(?:eyJ|gh[pousr]_|github_pat_|glpat-|dckr_pat_|ya29\.|AKIA|ASIA)[\w.=-]{8,}",
        # Whatever else looks like a key. Names and digests have no capitals.
        r"()(?<![\w+])(?=[\w+]{0,40}[A-Z])(?=[\w+]{0,40}[a-z])(?=[\w+]{0,40}\d)[\w+]{28,}=*",
    )
]
_TEMPLATE_OPENER = re.compile(r"\{(?=[{%#])")


def excerpt(text: str, shows_fault: Callable[[str], object]) -> str:
    """The last stretch of `text` that shows the fault, as Go puts the root cause at the end."""
    for secret in _SECRETS:
        text = secret.sub(rf"\1{_MASK}", text)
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
