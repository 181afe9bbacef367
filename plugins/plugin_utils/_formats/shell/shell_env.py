"""Variables in a bash script that is sourced for its environment, such as containerd-env."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ..flags import require_text
from ..splice import Span, Splice, apply
from ..text import FormatError, append_lines, line_at, line_start
from .shell_words import Token, removals, tokens

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ASSIGNMENT = re.compile(rf"(?P<name>{_NAME.pattern})(?P<appends>\+?)=")
_USE = re.compile(rf"\$\{{?(?P<name>{_NAME.pattern})\b")
_ATTRIBUTE_BUILTINS = {"declare", "readonly", "typeset"}
_BLOCK_OPENERS = {"if", "case", "for", "while", "until", "select", "{"}
_BLOCK_CLOSERS = {"fi", "esac", "done", "}"}
_KEYWORDS = _BLOCK_OPENERS | _BLOCK_CLOSERS | {"then", "elif", "else", "do", "!"}
# The command after one of these may start on a later line.
_CHAINING_OPERATORS = {"&&", "||", "|"}


class _Command(NamedTuple):
    words: list[Token]
    # It has a line to itself outside every block, so it always runs.
    stands_alone: bool
    # The offset at which the outermost block or chain around it begins.
    statement_start: int


class _Setting(NamedTuple):
    """A word that sets or unsets a variable."""

    name: str
    # None for `unset`.
    value: str | None
    word: Token
    # The first word of the command that it is part of.
    first_word: Token
    # The value depends on something that only bash knows.
    expands: bool = False
    # The word always runs, and its line does nothing but set variables.
    is_editable: bool = False


def read(text: str) -> dict[str, str]:
    """Return the last value that the script gives each variable, with expansions as written."""
    last_values = {setting.name: setting.value for setting in _settings(text)}
    return {name: value for name, value in last_values.items() if value is not None}


def edit(text: str, variables: Mapping[str, str], absent: Collection[str] = ()) -> str:
    """Set variables to literal values, and remove others."""
    absent = set(absent)
    validate(variables, absent)
    settings = _settings(text)
    last_settings = {setting.name: setting for setting in settings}
    splices = removals(text, _words_to_remove(text, settings, absent))
    early_uses = _uses_before_setting(text)
    new_lines = []
    for name, value in variables.items():
        setting = last_settings.get(name)
        assignment = f"{name}={shlex.quote(value)}"
        first_use = early_uses.get(name)
        if first_use is not None:
            splices.append(Splice(first_use, first_use, f"{assignment}\n"))
        if setting is None and first_use is not None:
            continue
        if setting is None or not setting.is_editable:
            new_lines.append(assignment)
        elif setting.value != value or setting.expands:
            splices.append(Splice(setting.word.start, setting.word.end, assignment))
    # Bash would take a carriage return for part of the value, so new lines never have one.
    edited = append_lines(apply(text, splices), new_lines, "\n")

    intended = {name: value for name, value in read(text).items() if name not in absent}
    intended.update(variables)
    if read(edited) != intended:
        raise FormatError("the script cannot be edited safely; end it with a complete line")
    return edited


def _uses_before_setting(text: str) -> dict[str, int]:
    """Return, by variable, the start of the first line that needs it while it is not yet set."""
    uses: dict[str, int] = {}
    already_set: set[str] = set()
    for command in _commands(text):
        already_set.update(setting.name for setting in _settings_of_command(text, command))
        for word in command.words:
            for name in _USE.findall(text, word.start, word.end) if word.expands else ():
                if name not in already_set and name not in uses:
                    uses[name] = line_start(text, command.statement_start)
    return uses


def validate(variables: Mapping[str, str], absent: Collection[str]) -> None:
    for name in [*variables, *absent]:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise FormatError(
                "a variable's name may hold only letters, digits and underscores, "
                "and no digit first"
            )
    for name, value in variables.items():
        require_text(value, name)
        if name in absent:
            raise FormatError(f"{name} is both set and removed")


def _words_to_remove(text: str, settings: list[_Setting], absent: Collection[str]) -> set[Span]:
    """Return each word that sets an absent variable, and each `export` that is left with none."""
    commands_that_stay = {setting.first_word for setting in settings if setting.name not in absent}
    words = set()
    for setting in settings:
        if setting.name not in absent or setting.value is None:
            continue
        if not setting.is_editable:
            raise FormatError(
                f"{setting.name} is set inside a condition or a longer command; remove it by hand",
                line_at(text, setting.word.start),
            )
        words.add((setting.word.start, setting.word.end))
        first_word = setting.first_word
        if first_word.text == "export" and first_word not in commands_that_stay:
            words.add((first_word.start, first_word.end))
    return words


def _settings(text: str) -> list[_Setting]:
    settings = []
    for command in _commands(text):
        settings += _settings_of_command(text, command)
    return settings


def _settings_of_command(text: str, command: _Command) -> list[_Setting]:
    first_word = command.words[0]
    if first_word.text == "unset":
        return [_Setting(word.text, None, word, first_word) for word in command.words[1:]]

    gives_attributes = first_word.text in _ATTRIBUTE_BUILTINS
    is_declaration = gives_attributes or first_word.text == "export"
    words = command.words[1:] if is_declaration else command.words
    only_assigns = all(_ASSIGNMENT.match(text, word.start) for word in words)
    if not is_declaration and not only_assigns:
        return []  # In `A=1 program`, only the program gets the variable.
    is_editable = command.stands_alone and only_assigns and not gives_attributes

    settings = []
    for word in words:
        assignment = _ASSIGNMENT.match(text, word.start)
        if not assignment:
            continue
        name = assignment["name"]
        value = word.text[len(assignment[0]) :]
        expands = word.expands
        if assignment["appends"]:
            value = "${" + name + "}" + value
            expands = True
        settings.append(_Setting(name, value, word, first_word, expands, is_editable))
    return settings


def _commands(text: str) -> Iterator[_Command]:
    """Yield each simple command of the script."""
    words: list[Token] = []
    open_blocks = 0
    open_subshells = 0
    # The operator or keyword that the current command follows.
    preceding = "\n"
    final_line_end = Token(len(text), len(text), "\n", "\n", is_operator=True)
    statement_start = 0
    for token in [*tokens(text), final_line_end]:
        if preceding == "\n" and not (words or open_blocks or open_subshells):
            statement_start = token.start
        if not token.is_operator:
            spelling = text[token.start : token.end]
            if not _is_keyword(spelling, words):
                words.append(token)
                continue
            if spelling in _BLOCK_OPENERS:
                open_blocks += 1
            elif spelling in _BLOCK_CLOSERS:
                open_blocks -= 1
            preceding = spelling
            continue

        if token.text == "<<":
            reason = "a script with a here-document cannot be edited safely"
            raise FormatError(reason, line_at(text, token.start))
        if words:
            has_own_line = preceding == "\n" and token.text == "\n"
            stands_alone = has_own_line and open_blocks == 0 and open_subshells == 0
            yield _Command(words, stands_alone, statement_start)
        if words or preceding not in _CHAINING_OPERATORS:
            preceding = token.text
        if token.text == "(":
            open_subshells += 1
        elif token.text == ")" and open_subshells > 0:  # A pattern of `case` ends with one too.
            open_subshells -= 1
        words = []

    if open_blocks or open_subshells:
        raise FormatError("a block or bracket is never closed", line_at(text, len(text.rstrip())))


def _is_keyword(spelling: str, words_before: list[Token]) -> bool:
    """Tell whether a word is a keyword, which counts only first, or after `function NAME`."""
    if spelling not in _KEYWORDS:
        return False
    return not words_before or words_before[0].text == "function"
