"""What marks a value as a secret: its key, its table, or its being the login of a URL.

These signs only ever add to what is hidden. A diff hides every value that `_masking/harmless.py`
does not know.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from .findings import BadInput
from .json_text import decoded

MASK = "********"

Span = tuple[int, int]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_STEM = re.compile(
    r"passw|passphrase|secret|token|authorization|cookie|credential"
    r"|licen[cs]e|signature|bearer|(?:api|access)-?key"
)
_SECRET_LAST_WORD = re.compile(r"api|auth|pass|pwd?|pin|psk|jwt|dsn|creds?|salt|[a-z]*keys?")
# As in --token-auth-file and --authorization-mode, which are about secrets and are none.
_HARMLESS_LAST_WORD = re.compile(
    r"[a-z]*file|path|dirs?|config|kubeconfig|mode|ttl|webhook|expiration|plugins"
)
_HEADER_TABLES = ("header", "headers", "httpheaders")
# A plugin or the operator chooses their keys, so no list of words can tell which hold secrets.
_FREE_TABLES = ("log-opts", "log-opt")
# Their items are name=value, or flags.
_ASSIGNMENT_LISTS = re.compile(
    r"(?:exec|storage|log)-opts?|labels?|env|(?:runtime)?args|[a-z-]+-arg\+?"
)
_ASSIGNMENT = re.compile(r"-{0,2}([A-Za-z][\w./-]{0,127})=(?=[^=])")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,15}://")
_DIGEST = re.compile(r"@sha(?:256|512):")
_UNSPACED = re.compile(r'[^\s"]+')
_FILE_NAME = re.compile(
    r"(?:/(?:etc|var|run|usr|opt|srv|home|root)/|\$\{\w+\}/)[\w./-]*|[\w.:/~-]+\.(?:key|pem)"
)

_PART_OF_DOTTED_KEY = re.compile(r'"[^"]*"|[^."]+')


@lru_cache(maxsize=4096)
def is_secret_key(key: str) -> bool:
    words = [word.lower() for word in _WORD.findall(key[-200:])]
    if not words or _HARMLESS_LAST_WORD.fullmatch(words[-1]):
        return False
    if _SECRET_STEM.search("-".join(words)):
        return True
    return bool(_SECRET_LAST_WORD.fullmatch(words[-1]))


@dataclass(frozen=True)
class Place:
    """Where a value stands. It keeps no path, so that deep nesting costs no more than shallow."""

    key: str = ""  # in lower case, with dashes for underscores
    identity: int = 0  # the same for the same path
    has_secret_key: bool = False
    is_in_secret_table: bool = False
    is_in_free_table: bool = False
    holds_secrets: bool = False  # if it is a table

    def child(self, name: str) -> Place:
        key = name.lstrip("-").lower().replace("_", "-")
        has_secret_key = is_secret_key(name)
        is_host = "." in name or ":" in name or "/" in name
        names_secret_table = key in _HEADER_TABLES or (has_secret_key and not is_host)
        return Place(
            key=key,
            identity=hash((self.identity, key)),
            has_secret_key=has_secret_key,
            is_in_secret_table=self.holds_secrets,
            is_in_free_table=self.is_in_free_table or self.key in _FREE_TABLES,
            holds_secrets=self.holds_secrets or names_secret_table,
        )

    def is_secret(self, value: str) -> bool:
        if self.key == "username" or value in ("true", "false"):
            return False
        if self.key.endswith("key") and _FILE_NAME.fullmatch(value):
            return False
        return self.has_secret_key or self.is_in_secret_table or self.holds_secrets

    def within(self, value: str) -> tuple[Place, int]:
        """Return the place and the offset of the value in a list item such as `max-pods=110`."""
        if not _ASSIGNMENT_LISTS.fullmatch(self.key):
            return self, 0
        assignment = _ASSIGNMENT.match(value)
        if assignment is None:
            return self, 0
        return self.child(assignment[1]), assignment.end()


def login_span(address: str) -> Span | None:
    """Return the span between the scheme, if there is one, and the last @.

    A password may hold any character.
    """
    end = address.rfind("@")
    if end > 0 and _DIGEST.match(address, end):
        end = address.rfind("@", 0, end)
    if end <= 0:
        return None
    scheme = _SCHEME.search(address, 0, end)
    if scheme is None:
        return 0, end
    return scheme.end(), end


def logins_in(text: str) -> Iterator[Span]:
    """Yield the span of the login of each URL in any text."""
    if "@" not in text:
        return
    for match in _UNSPACED.finditer(text):
        word = match[0]
        span = login_span(word)
        if span is None:
            continue
        start, end = span
        if start == 0:
            # Without a scheme, it takes a colon to tell a login from a mail address.
            colon = word.find(":", 0, end)
            if colon < 0:
                continue
            start = word.find("=", 0, colon) + 1
        yield match.start() + start, match.start() + end


def given_values(options: object) -> Iterator[tuple[Place, str]]:
    """Yield each text and number among options or variables, with its place."""
    pending = [(Place(), options)]
    while pending:
        place, value = pending.pop()
        if not place.has_secret_key:
            with suppress(BadInput):  # too deep, so it is refused, and counts here as text
                value = decoded(value, place.key)

        if isinstance(value, Mapping):
            for key, item in value.items():
                pending.append((_place_of_key(place, key), item))
            if value.get("username") and value.get("password"):
                login = f"{value['username']}:{value['password']}".encode(errors="replace")
                yield place.child("auth"), base64.b64encode(login).decode()
        elif isinstance(value, list):
            pending += _items_with_places(place, value)
        elif value is not None and not isinstance(value, bool):
            text = str(value)
            inner_place, offset = place.within(text)
            yield inner_place, text[offset:]


def _items_with_places(place: Place, items: list[object]) -> Iterator[tuple[Place, object]]:
    """Yield each item with its place. The item after a flag such as --token is that flag's."""
    next_place = place
    for item in items:
        yield next_place, item
        if isinstance(item, str) and _is_flag_before_a_secret(item):
            next_place = place.child(item)
        else:
            next_place = place


def _is_flag_before_a_secret(argument: str) -> bool:
    return argument.startswith("--") and "=" not in argument and is_secret_key(argument)


def _place_of_key(place: Place, key: object) -> Place:
    """Return the place below a key, which may be a path: a tuple, or dotted as in TOML."""
    names = key if isinstance(key, tuple) else _PART_OF_DOTTED_KEY.findall(str(key))
    for name in names:
        place = place.child(str(name).strip('"'))
    return place


def given_secrets(options: object) -> Iterator[str]:
    """Yield the secrets among options or variables."""
    for place, value in given_values(options):
        if value and place.is_secret(value):
            # A private key is masked by its PEM lines wherever it stands, and the name of its file
            # is no secret.
            if place.key != "client-key":
                yield value
            continue
        for start, end in logins_in(value):
            login = value[start:end]
            _username, _colon, password = login.partition(":")
            yield password or login


def holds_secret(settings: object) -> bool:
    return bool(list(given_secrets(settings)))
