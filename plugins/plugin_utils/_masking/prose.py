"""Masking what a daemon or a person wrote.

Prose has no keys to go by, so this looks for the signs of a secret.
"""

from __future__ import annotations

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from .._core.secrets import MASK, Span, is_secret_key, logins_in

# The first group of each is the secret.
_SIGNS = [
    re.compile(pattern)
    for pattern in (
        r"BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{0,9}([\s\S]*?)(?=\s{0,9}-----END|\Z)",
        # A login that has a space in it, or that a terminal has wrapped.
        r"://([^\s\"]{1,300} [^\s\"/@]{1,100})(?=@(?!sha\d))",
        # Signed URLs and token requests.
        r"[\w/]\?([\w-]{1,60}=[^\s\"]*[^\s\":])",
        r"(?i)\b(?:bearer|basic) (?!auth |realm=)([\w.~+/=-]{6,})",
        r"(?i)(?:\b(?<!/)(?:password|passwd|secret): |--(?:creds|user)[ =])(\S+)",
        r" -p (?!tcp|udp|icmp|all\b)(\S+)",
        r" -u ([^\s:]{1,100}:\S+)",
        r"(?i)\btoken: (?=[\w.-]{0,40}\d)([\w.-]+)",
        r"\b((?:eyJ|gh[pousr]_|github_pat_|glpat-|dckr_pat_|ya29\.|AKIA|ASIA)[\w.=-]{8,})",
        # Whatever else looks like a key. Names and digests have no capitals.
        r"(?<![\w+])(?=[\w+]{0,40}[A-Z])(?=[\w+]{0,40}[a-z])(?=[\w+]{0,40}\d)([\w+]{28,}=*)",
    )
]
# "token: expired" is a sentence, so a colon and a space count only after a quoted key.
_KEY = re.compile(
    r"(?<![\w./-])(?:"
    r"""(?P<name>[\w.-]+)(?:\\?["'] ?[=:] ?| ?= ?|:(?![ /]|\d{1,5}\b))"""
    r"|(?P<flag>--[\w-]+) (?!-)"
    r")"
)
_VALUE = re.compile(r"""\[?(?:\\?"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s,]+)""")

# Replacing a short word wherever it stands would garble the text, and so give the word away.
_SHORTEST = 6
_LONGEST_PART = 32


def without_secrets(text: str) -> str:
    spans = []
    for sign in _SIGNS:
        for match in sign.finditer(text):
            spans.append(match.span(1))
    spans += logins_in(text)
    spans += _values_of_secret_keys(text)
    return _mask_spans(text, spans)


def without_logins(text: str) -> str:
    """Mask the logins of URLs. In our own sentences, nothing else can hold a secret."""
    spans = []
    for start, end in logins_in(text):
        if text.endswith("://", 0, start):
            spans.append((start, end))
    return _mask_spans(text, spans)


def _values_of_secret_keys(text: str) -> Iterator[Span]:
    position = 0
    while key := _KEY.search(text, position):
        position = key.end()
        if not is_secret_key(key["name"] or key["flag"]):
            continue
        value = _VALUE.match(text, position)
        if value:
            yield value.span()
            position = value.end()


def _mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Return the text with a mask in place of each span. Spans that touch get one mask."""
    output: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= end:
            continue
        if start > position or not output:
            output.append(text[position:start])
            output.append(MASK)
        position = max(position, end)
    output.append(text[position:])
    return "".join(output)


class Scrubber:
    """Masks known secrets wherever they stand: in clear, escaped or in base64."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._parts: set[str] = set()
        for secret in set(secrets):
            for spelling in _spellings(secret):
                self._parts.update(_parts(spelling))

        # With this index, the time to scrub a text does not grow with the number of secrets.
        self._lengths_by_prefix: dict[str, set[int]] = defaultdict(set)
        for part in self._parts:
            self._lengths_by_prefix[part[:_SHORTEST]].add(len(part))

    def scrub(self, text: str) -> str:
        if not self._parts:
            return text
        spans = []
        for start in range(len(text)):
            prefix = text[start : start + _SHORTEST]
            for length in self._lengths_by_prefix.get(prefix, ()):
                candidate = text[start : start + length]
                if candidate in self._parts:
                    spans.append((start, start + len(candidate)))
        return _mask_spans(text, spans)


def _spellings(secret: str) -> set[str]:
    """Return the ways in which a log may spell the secret."""
    if len(secret) < _SHORTEST:
        return set()
    raw = secret.encode(errors="replace")
    spellings = {
        secret,
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(raw, safe=""),
        unquote(secret),
        base64.b64encode(raw).decode().rstrip("="),
    }
    return {spelling for spelling in spellings if len(spelling) >= _SHORTEST}


def _parts(spelling: str) -> list[str]:
    """Cut a long secret into parts, so that it is found even if a log has cut it short."""
    parts = []
    for start in range(0, len(spelling) - _LONGEST_PART, _LONGEST_PART):
        parts.append(spelling[start : start + _LONGEST_PART])
    parts.append(spelling[-_LONGEST_PART:])
    return parts
