"""Variables in a bash script that is sourced for its environment, such as MicroK8s's containerd-env."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ..flags import require_text
from ..splice import Splice, apply
from ..text import FormatError, line_at
from .shell_words import Token, removals, tokens, with_lines

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ASSIGNMENT = re.compile(rf"({_NAME.pattern})(\+?)=")
_DECLARATIONS = {"export", "declare", "readonly", "typeset"}
_OPENERS = {"if", "case", "for", "while", "until", "select", "{"}
_CLOSERS = {"fi", "esac", "done", "}"}
_KEYWORDS = _OPENERS | _CLOSERS | {"then", "elif", "else", "do", "!"}


class _Setting(NamedTuple):
    name: str
    # None for `unset`.
    value: str | None
    word: Token
    command: list[Token]
    # Always run, and alone on its line.
    plain: bool


def read(text: str) -> dict[str, str]:
    """The last value that the script gives each variable, with expansions left as written."""
    last = {setting.name: setting.value for setting in _settings(text)}
    return {name: value for name, value in last.items() if value is not None}


def edit(text: str, variables: Mapping[str, str], absent: Collection[str] = ()) -> str:
    """Set variables to literal values, and remove others."""
    validate(variables, absent)
    settings = list(_settings(text))
    last = {setting.name: setting for setting in settings}
    splices = removals(text, _removed_spans(text, settings, set(absent)))
    lines = []
    for name, value in variables.items():
        setting = last.get(name)
        assignment = f"{name}={shlex.quote(value)}"
        if not setting or not setting.plain:
            lines.append(assignment)
        elif setting.value != value or setting.word.expands:
            splices.append(Splice(setting.word.start, setting.word.end, assignment))
    # Bash would take a carriage return for part of the value, so new lines never have one.
    result = with_lines(apply(text, splices), lines, "\n")
    if read(result) != {
        name: value for name, value in read(text).items() if name not in absent
    } | dict(variables):
        raise FormatError("the script cannot be edited safely; end it with a complete line")
    return result


def validate(variables: Mapping[str, str], absent: Collection[str]) -> None:
    if not all(isinstance(name, str) and _NAME.fullmatch(name) for name in [*variables, *absent]):
        raise FormatError(
            "a variable's name may hold only letters, digits and underscores, and no digit first"
        )
    for name, value in variables.items():
        require_text(value, name)
        if name in absent:
            raise FormatError(f"{name} is both set and removed")


def _removed_spans(
    text: str, settings: list[_Setting], absent: set[str]
) -> Iterator[tuple[int, int]]:
    survivors = {setting.command[0].start for setting in settings if setting.name not in absent}
    for setting in settings:
        if setting.name not in absent or setting.value is None:
            continue
        if not setting.plain:
            reason = (
                f"{setting.name} is set inside a condition or a longer command; remove it by hand"
            )
            raise FormatError(reason, line_at(text, setting.word.start))
        first = setting.command[0]
        if first.text == "export" and first.start not in survivors:
            survivors.add(first.start)
            yield first.start, first.end
        yield setting.word.start, setting.word.end


def _settings(text: str) -> Iterator[_Setting]:
    for command, alone in _commands(text):
        verb = command[0].text
        words = command[1:] if verb in _DECLARATIONS or verb == "unset" else command
        matches = [_ASSIGNMENT.match(text, word.start) for word in words]
        if verb == "unset":
            yield from (_Setting(word.text, None, word, command, False) for word in words)
        elif verb in _DECLARATIONS or all(matches):
            plain = alone and all(matches) and verb not in _DECLARATIONS - {"export"}
            for word, match in zip(words, matches, strict=True):
                if match:
                    value = (f"${{{match[1]}}}" if match[2] else "") + word.text[len(match[0]) :]
                    yield _Setting(
                        match[1],
                        value,
                        word._replace(expands=word.expands or bool(match[2])),
                        command,
                        plain,
                    )


def _commands(text: str) -> Iterator[tuple[list[Token], bool]]:
    """Each simple command, and whether it has a line to itself outside every block."""
    command: list[Token] = []
    depth, subshells, opener = 0, 0, "\n"
    for token in [*tokens(text), Token(len(text), len(text), "\n", "\n", True)]:
        if token.is_operator:
            if token.text == "<<":
                raise FormatError(
                    "a script with a here-document cannot be edited safely",
                    line_at(text, token.start),
                )
            if command:
                yield command, not depth and not subshells and opener == token.text == "\n"
            if command or opener not in ("&&", "||", "|"):
                opener = token.text
            subshells = max(0, subshells + (token.text == "(") - (token.text == ")"))
            command = []
        elif (word := text[token.start : token.end]) in _KEYWORDS and (
            not command or command[0].text == "function"
        ):
            depth += (word in _OPENERS) - (word in _CLOSERS)
            opener = word
        else:
            command.append(token)
    if depth or subshells:
        raise FormatError("a block or bracket is never closed", line_at(text, len(text.rstrip())))
