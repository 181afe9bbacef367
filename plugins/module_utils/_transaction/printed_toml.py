"""Reading the TOML that a Go program prints. Nodes have no TOML library before Python 3.11.

This is not for files that people write: it knows no comments and no strings of several lines.
"""

import json
import re
from typing import Iterator, List

from .._files import Json

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[\[\]{}=]|[^\s\[\]{}=,"']+""")


def load(text: str) -> Json:
    document: Json = {}
    table = document
    tokens = iter(_TOKEN.findall(text))
    for token in tokens:
        if token == "[":
            table = _open_table(document, tokens)
        elif next(tokens, None) == "=":
            table[_unquoted(token)] = _value(next(tokens), tokens)
    return document


def _open_table(document: Json, tokens: Iterator[str]) -> Json:
    words = list(_until("]", tokens))
    is_array = words[0] == "["
    if is_array:
        next(tokens)
    *parents, name = _header_keys(words[1:] if is_array else words)

    table = document
    for key in parents:
        child = table.setdefault(key, {})
        table = child[-1] if isinstance(child, list) else child
    opened: Json = {}
    if is_array:
        table.setdefault(name, []).append(opened)
    else:
        opened = table.setdefault(name, opened)
    return opened


def _header_keys(words: List[str]) -> List[str]:
    keys = []
    for word in words:
        if word[0] in "\"'":
            keys.append(_unquoted(word))
        else:
            keys += [key for key in word.split(".") if key]
    return keys


def _value(token: str, tokens: Iterator[str]) -> object:
    if token == "[":
        return [_value(item, tokens) for item in _until("]", tokens)]
    if token == "{":
        table = {}
        for key in _until("}", tokens):
            next(tokens)
            table[_unquoted(key)] = _value(next(tokens), tokens)
        return table
    if token[0] in "\"'":
        return _unquoted(token)
    return _as_json(token)


def _until(end: str, tokens: Iterator[str]) -> Iterator[str]:
    return iter(lambda: next(tokens, end), end)


def _unquoted(word: str) -> str:
    if word[0] == '"':
        return str(_as_json(word))
    return word.strip("'")


def _as_json(word: str) -> object:
    """Strings, numbers and switches are spelt as in JSON. Anything else, such as a date, stays."""
    try:
        return json.loads(word, strict=False)
    except ValueError:
        return word
