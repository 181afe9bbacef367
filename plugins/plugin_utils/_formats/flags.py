"""The flags of a Go daemon's command line, and the least change that gives the wanted ones."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .compare import align
from .text import FormatError

# None is a bare flag; a list repeats the flag.
WantedValue = str | Sequence[str | None] | None
Wanted = Mapping[str, WantedValue]

_FLAG = re.compile(r"(?P<spelling>--?[A-Za-z0-9][^=\s]*)(?:=(?P<value>.*))?", re.DOTALL)
# A negative number is a value.
_LOOKS_LIKE_FLAG = re.compile(r"-[^0-9]")
_NAME = re.compile(r"-{0,2}[A-Za-z0-9][A-Za-z0-9_.-]*")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Flag:
    """One use of a flag, which starts at the word with this index."""

    name: str
    value: str | None
    # The name as it is written, with its dashes.
    spelling: str
    index: int
    value_is_next_word: bool = False

    @property
    def last_index(self) -> int:
        """Return the index of the word that holds the value."""
        return self.index + 1 if self.value_is_next_word else self.index


class Flags:
    """A parsed command line.

    A word that follows a flag with no `=` is its value, unless the flag is one of `booleans`.
    """

    def __init__(self, words: Iterable[str], booleans: Collection[str] = ()) -> None:
        self.words = list(words)
        self.positionals: list[str] = []
        self.by_name: dict[str, list[Flag]] = {}
        index = 0
        while index < len(self.words) and self.words[index] != "--":
            flag = self._flag_at(index, booleans)
            if flag:
                self.by_name.setdefault(flag.name, []).append(flag)
                index = flag.last_index + 1
            else:
                self.positionals.append(self.words[index])
                index += 1
        self.positionals += self.words[index:]

    def __contains__(self, name: str) -> bool:
        return canonical(name) in self.by_name

    def all(self, name: str) -> list[Flag]:
        """Return every use of a flag, in order."""
        return self.by_name.get(canonical(name), [])

    def get(self, name: str, default: str | None = None) -> str | None:
        """Return the value that wins, which is the last. A bare flag reads as "true"."""
        uses = self.all(name)
        if not uses:
            return default
        value = uses[-1].value
        return "true" if value is None else value

    def as_dict(self) -> dict[str, list[str | None]]:
        values = {}
        for name, uses in self.by_name.items():
            values[name] = [flag.value for flag in uses]
        return values

    def _flag_at(self, index: int, booleans: Collection[str]) -> Flag | None:
        match = _FLAG.fullmatch(self.words[index])
        if not match:
            return None
        spelling = match["spelling"]
        name = canonical(spelling)
        if match["value"] is None and name not in booleans and self._is_value(index + 1):
            return Flag(name, self.words[index + 1], spelling, index, value_is_next_word=True)
        return Flag(name, match["value"], spelling, index)

    def _is_value(self, index: int) -> bool:
        return index < len(self.words) and not _LOOKS_LIKE_FLAG.match(self.words[index])


@dataclass
class Changes:
    """Changes to a list of words."""

    # The words that take the place of a word, by its index. With none, the word is removed.
    replaced: dict[int, list[str]] = field(default_factory=dict)
    # The words of flags that are new.
    added: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.replaced or self.added)

    def applied_to(self, words: Sequence[str]) -> list[str]:
        new_words = []
        for index, word in enumerate(words):
            new_words += self.replaced.get(index, [word])
        return new_words + self.added


def canonical(name: str) -> str:
    """Return the one name for all spellings of a flag: no leading dashes, and no underscores."""
    return name.lstrip("-").replace("_", "-")


def values_of(value: WantedValue) -> list[str | None]:
    """Return one value for each time that a flag is to be given."""
    if isinstance(value, (str, bytes)) or not isinstance(value, Sequence):
        return [value]
    return list(value)


def require_text(value: object, subject: str) -> None:
    """Refuse a value that is not one line of text."""
    if not isinstance(value, str):
        raise FormatError(f"the value of {subject} is not text; put it in quotes")
    if _CONTROL.search(value):
        raise FormatError(f"the value of {subject} has a line break or another control character")


def plan(current: Flags, wanted: Wanted, absent: Collection[str] = ()) -> Changes:
    """Return the changes that give each wanted flag exactly its values, and remove absent ones.

    A wanted flag's other uses are removed, since the values of a list flag add up.
    """
    _validate(wanted, absent)
    changes = Changes()
    for name, value in wanted.items():
        if name in current:
            changes.replaced |= _replacements(current, name, values_of(value))
        else:
            spelling = name if name.startswith("-") else f"--{name}"
            changes.added += [_one_word(spelling, item) for item in values_of(value)]
    for name in absent:
        changes.replaced |= _replacements(current, name, [])
    return changes


def verify(before: Flags, after: Flags, wanted: Wanted, absent: Collection[str] = ()) -> None:
    """Refuse an edited command line that differs from the old one in more than was asked."""
    intended = before.as_dict()
    for name, value in wanted.items():
        intended[canonical(name)] = values_of(value)
    for name in absent:
        intended[canonical(name)] = []
    expected = {name: values for name, values in intended.items() if values}
    if after.as_dict() != expected or after.positionals != before.positionals:
        raise FormatError(
            "the edit would change the meaning of other arguments; "
            "write each flag as --name=value first"
        )


def _validate(wanted: Wanted, absent: Collection[str]) -> None:
    for name in [*wanted, *absent]:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise FormatError(
                "a flag's name may hold only letters, digits, dashes, dots and underscores"
            )
    seen_names = {canonical(name) for name in absent}
    for spelling, value in wanted.items():
        name = canonical(spelling)
        if name in seen_names:
            raise FormatError(f"--{name} is named twice, or is both set and removed")
        seen_names.add(name)
        for item in values_of(value):
            if item is not None:
                require_text(item, f"--{name}")


def _replacements(current: Flags, name: str, values: list[str | None]) -> dict[int, list[str]]:
    """Return what replaces each word that must change for a flag to have these values."""
    uses = current.all(name)
    if [flag.value for flag in uses] == values:
        return {}

    replaced = {}
    for flag, new_words in _words_for_each_use(current, uses, values).items():
        if flag.value_is_next_word:
            replaced[flag.index] = new_words[:1]
            replaced[flag.last_index] = new_words[1:]
        else:
            replaced[flag.index] = new_words
    return {index: words for index, words in replaced.items() if words != [current.words[index]]}


def _words_for_each_use(
    current: Flags, uses: list[Flag], values: list[str | None]
) -> dict[Flag, list[str]]:
    """Share the values out among a flag's uses, and return the words that stand for each use."""
    new_words: dict[Flag, list[str]] = {flag: [] for flag in uses}
    flag = uses[0]
    for place, value in zip(_places(uses, values), values, strict=True):
        # A value that has no place of its own follows the value before it.
        if place is not None:
            flag = uses[place]
        if place is not None and flag.value == value:
            new_words[flag] += current.words[flag.index : flag.last_index + 1]
        else:
            new_words[flag] += _spell_like(flag, value)
    return new_words


def _places(uses: list[Flag], values: list[str | None]) -> list[int | None]:
    """Return, for each value, the index of the use whose place it takes, if there is one."""
    if len(values) == 1:
        return [len(uses) - 1]  # The last use is the one that wins.
    return align([flag.value for flag in uses], values)


def _spell_like(flag: Flag, value: str | None) -> list[str]:
    if flag.value_is_next_word and value and not value.startswith("-"):
        return [flag.spelling, value]
    return [_one_word(flag.spelling, value)]


def _one_word(spelling: str, value: str | None) -> str:
    if value is None:
        return spelling
    return f"{spelling}={value}"
