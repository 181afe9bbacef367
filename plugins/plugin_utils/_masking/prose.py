"""Masking what a daemon or a person wrote. Prose has no keys to go by, so this looks for the signs of a secret."""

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
    r"""(?<![\w./-])(?:([\w.-]+)(?:\\?["'] ?[=:] ?| ?= ?|:(?![ /]|\d{1,5}\b))|(--[\w-]+) (?!-))"""
)
_VALUE = re.compile(r"""\[?(?:\\?"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s,]+)""")

# Replacing a short word wherever it stands would garble the text, and so give the word away.
_SHORTEST = 6
_LONGEST_PART = 32


def without_secrets(text: str) -> str:
    signs = [found.span(1) for sign in _SIGNS for found in sign.finditer(text)]
    return _covered(text, [*signs, *logins_in(text), *_values_of_secret_keys(text)])


def without_logins(text: str) -> str:
    """For our own sentences, in which only a URL from the node can hold a secret."""
    spans = [(start, end) for start, end in logins_in(text) if text.endswith("://", 0, start)]
    return _covered(text, spans)


def _values_of_secret_keys(text: str) -> Iterator[Span]:
    position = 0
    while key := _KEY.search(text, position):
        position = key.end()
        value = _VALUE.match(text, position) if is_secret_key(key[1] or key[2]) else None
        if value:
            yield value.span()
            position = value.end()


def _covered(text: str, spans: Iterable[Span]) -> str:
    """Spans that touch get one mask."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start > position or not parts:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])


class Scrubber:
    """Masks known secrets wherever they stand: in clear, escaped or in base64. Their number adds no time to that."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._parts = {
            part for secret in set(secrets) for form in _forms(secret) for part in _parts(form)
        }
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for part in self._parts:
            self._lengths[part[:_SHORTEST]].add(len(part))

    def scrub(self, text: str) -> str:
        spans = []
        for start in range(len(text) if self._parts else 0):
            for length in self._lengths.get(text[start : start + _SHORTEST], ()):
                if text[start : start + length] in self._parts:
                    spans.append((start, min(start + length, len(text))))
        return _covered(text, spans)


def _forms(secret: str) -> set[str]:
    if len(secret) < _SHORTEST:
        return set()
    raw = secret.encode(errors="replace")
    escaped = (
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(raw, ""),
        unquote(secret),
    )
    forms = {secret, *escaped, base64.b64encode(raw).decode().rstrip("=")}
    return {form for form in forms if len(form) >= _SHORTEST}


def _parts(form: str) -> list[str]:
    """A long secret is looked for in parts, which also finds one that a log has cut short."""
    starts = range(0, len(form) - _LONGEST_PART, _LONGEST_PART)
    return [*(form[start : start + _LONGEST_PART] for start in starts), form[-_LONGEST_PART:]]
