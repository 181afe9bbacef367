"""Keeping secrets out of output: those we were given, and those that were in the node's files already."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from ._runtimes.logins import decode

MASK = "********"

_SECRET_WORD = r"passw(?:or)?d|secret|token|authorization|cookie|api[_-]?key|access[_-]?key"
_HARMLESS_ENDINGS = r"(?<!file)(?<!authorization-mode)(?<!token-webhook)(?<!-ttl)"
# The bound keeps a long run of such words from taking quadratic time.
_KEY = rf"[\w.-]*(?:{_SECRET_WORD})[\w-]{{0,64}}{_HARMLESS_ENDINGS}|(?:[\w.-]*\.)?auth"
_VALUE = r'''"""[\s\S]*?(?:"""|\Z)|\'\'\'[\s\S]*?(?:\'\'\'|\Z)|"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*\''''
_LIST = rf"""\[(?:{_VALUE}|[^\]"'])*\]"""
_YAML_BLOCK = r"[|>][+-]?\r?\n(?P<indent>[ \t]+).*(?:\n(?P=indent).*)*"
_ASSIGNMENT = re.compile(
    rf"""(?P<lead>(?<![\w.-])(?:{_KEY})["']?[ \t]*[=:][ \t]*)"""
    rf"(?P<value>{_VALUE}|{_LIST}|{_YAML_BLOCK}|[^\s{{#][^\r\n]*)",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"(?P<lead>://[^/\s:@\"']*:)(?P<value>[^/\s\"']+)(?=@)")
_PRIVATE_KEY = re.compile(r"(?P<lead>PRIVATE KEY-----\s*)(?P<value>[A-Za-z0-9+/][\s\S]*?)(?=\s*-----END|\Z)")
_PATTERNS = (_PRIVATE_KEY, _ASSIGNMENT, _URL_LOGIN)
# Replacing a short word wherever it stands would garble the text, and so give the word away.
_SHORTEST = 6


def is_secret_key(key: str) -> bool:
    return bool(re.fullmatch(_KEY, key, re.IGNORECASE))


def holds_secret(settings: Mapping[str, Any]) -> bool:
    return next(given_secrets(settings), None) is not None


def given_secrets(value: Any, key: str = "") -> Iterator[str]:
    """The secrets among options or variables."""
    if isinstance(value, Mapping):
        if value.get("username") and value.get("password"):
            yield base64.b64encode(f"{value['username']}:{value['password']}".encode()).decode()
        for name, item in value.items():
            yield from given_secrets(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from given_secrets(item, key)
    elif isinstance(value, str) and value and is_secret_key(key):
        yield value
    elif isinstance(value, str):
        yield from (match["value"] for match in _URL_LOGIN.finditer(value))


def stored_secrets(text: str) -> Iterator[str]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            login = decode(value := _bare(match))
            yield from (value, login.password) if login else (value,)


def _bare(match: re.Match[str]) -> str:
    return match["value"].strip("\"'[] \r\n").removeprefix("Basic ")


def redact(text: str, unchanged: Iterable[str] | None = None) -> str:
    """Mask secrets by their keys. Those that are not among `unchanged` are marked as new, so that a diff shows them."""
    known = None if unchanged is None else set(unchanged)

    def masked(match: re.Match[str]) -> str:
        if not _bare(match):
            return match.group()
        is_new = known is not None and _bare(match) not in known
        return match["lead"] + MASK + (" (new)" if is_new and match.re is _ASSIGNMENT else "")

    for pattern in _PATTERNS:
        text = pattern.sub(masked, text)
    return text


def scrub(text: str, secrets: Iterable[str]) -> str:
    """Mask these secrets wherever they stand, in clear, escaped or in base64."""
    for secret in sorted({each for each in secrets if len(each) >= _SHORTEST}, key=len, reverse=True):
        raw = secret.encode(errors="replace")
        for form in (secret, json.dumps(secret)[1:-1], quote(raw, ""), base64.b64encode(raw).decode().rstrip("=")):
            text = text.replace(form, MASK)
    return text


def without_url_logins(text: str) -> str:
    return _URL_LOGIN.sub(rf"\g<lead>{MASK}", text)
