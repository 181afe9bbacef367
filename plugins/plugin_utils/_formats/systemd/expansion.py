"""How systemd puts variables into the words of a command."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ....module_utils import _limits as limits
from . import unit_words
from .sources import LineCounter, Source, SourceError, errors_in
from .specifiers import Specifiers
from .traced import Traced

# `$$`, or `${NAME}`. With a colon after the name, or no closing brace, it is left as written.
REFERENCE = re.compile(r"\$\$|\$\{(?P<name>[^}:]*)(?:\}|(?P<unsupported>:|\Z))")


@dataclass(eq=False)
class Variable:
    name: str
    value: str
    source: Source
    # Otherwise it is on an Environment= line.
    in_env_file: bool
    traced: Traced = field(repr=False)


@dataclass
class Word:
    """A word that the process gets."""

    text: str
    source: Source
    # The index of the word of ExecStart= that gave this one.
    written_index: int
    # The variable that it is a part of, if that word is a $NAME.
    variable: Variable | None = None


def splitting_variable_name(word: str) -> str | None:
    """Return the name if a word is a $NAME, which systemd splits into any number of words."""
    if word.startswith("$") and not word.startswith(("${", "$$")):
        return word[1:]
    return None


class Expander:
    """Expands the words of one command. `texts` holds the service's files, by their paths."""

    def __init__(
        self, environment: Mapping[str, Variable], texts: Mapping[str, str], specifiers: Specifiers
    ) -> None:
        self._specifiers = specifiers
        self._environment = environment
        self._texts = texts
        self._expanded_length = 0

    def expand(self, written: Word) -> list[Word]:
        """Return the words that the process gets for one word of ExecStart=."""
        if written.text.startswith("$$") and not self._specifiers.dialect.escapes_leading_dollar:
            return []
        name = splitting_variable_name(written.text)
        if name is None:
            return [self._substitute(written)]
        variable = self._environment.get(name)
        if variable is None:
            return []
        self._count(variable, written)
        with errors_in(variable.source.path, variable.source.line):
            return self._split(variable, written.written_index)

    def _substitute(self, written: Word) -> Word:
        """Replace each ${NAME} in a word. The last variable in it becomes its source."""
        text = REFERENCE.sub(lambda match: self._value_of(match, written), written.text)
        source = written.source
        for match in REFERENCE.finditer(written.text):
            if match["name"] in self._environment:
                source = self._environment[match["name"]].source
        return Word(text, source, written.written_index)

    def _value_of(self, reference: re.Match[str], written: Word) -> str:
        if reference[0] == "$$":
            return "$"
        if reference["unsupported"] is not None:
            return reference[0]
        variable = self._environment.get(reference["name"])
        if variable is None:
            return ""
        self._count(variable, written)
        return variable.value

    def _split(self, variable: Variable, written_index: int) -> list[Word]:
        path = variable.source.path
        lines = LineCounter(self._texts[path], variable.traced.start, variable.source.line)
        words = []
        for word in unit_words.split(variable.traced, "variable", self._specifiers.dialect):
            text = word.text if variable.in_env_file else self._specifiers.expand(word.text)
            source = Source(path, lines.line_at(word.start), variable.name)
            words.append(Word(text, source, written_index, variable))
        return words

    def _count(self, variable: Variable, written: Word) -> None:
        """Count one use of a variable, and refuse a command line that grows too long."""
        self._expanded_length += len(variable.traced.characters)
        if self._expanded_length > limits.COMMAND_LINE.most:
            reason = f"the command line expands past the {limits.COMMAND_LINE} limit"
            raise SourceError(written.source.path, reason, written.source.line)
