"""The flags of a Go daemon's command line, and the least change to its words that gives wanted ones."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .splice import align
from .text import FormatError

# None is a bare flag; a list repeats the flag.
Wanted = Mapping[str, str | Sequence[str | None] | None]

_FLAG = re.compile(r"(--?[A-Za-z0-9][^=\s]*)(?:=(.*))?", re.DOTALL)
_NAME = re.compile(r"-{0,2}[A-Za-z0-9][A-Za-z0-9_.-]*")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Flag:
    name: str
    value: str | None
    spelling: str
    index: int
    separate: bool = False

    @property
    def last_index(self) -> int:
        """The index of the word that holds the value."""
        return self.index + self.separate


class Flags:
    """A word that follows a flag with no `=` is its value, unless the flag is one of `booleans`."""

    def __init__(self, words: Iterable[str], booleans: Collection[str] = ()) -> None:
        self.words = list(words)
        self.positionals: list[str] = []
        self.by_name: dict[str, list[Flag]] = {}
        index = 0
        while index < len(self.words) and self.words[index] != "--":
            if flag := self._flag_at(index, booleans):
                self.by_name.setdefault(flag.name, []).append(flag)
                index = flag.last_index
            else:
                self.positionals.append(self.words[index])
            index += 1
        self.positionals += self.words[index:]

    def _flag_at(self, index: int, booleans: Collection[str]) -> Flag | None:
        match = _FLAG.fullmatch(self.words[index])
        if not match:
            return None
        name = canonical(match[1])
        following = self.words[index + 1 : index + 2]
        if (
            match[2] is None
            and name not in booleans
            and following
            and not re.match(r"-[^0-9]", following[0])
        ):
            return Flag(name, following[0], match[1], index, separate=True)
        return Flag(name, match[2], match[1], index)

    def __contains__(self, name: str) -> bool:
        return canonical(name) in self.by_name

    def all(self, name: str) -> list[Flag]:
        return self.by_name.get(canonical(name), [])

    def get(self, name: str, default: str | None = None) -> str | None:
        """The value that wins. A bare flag reads as "true"."""
        found = self.all(name)
        if not found:
            return default
        return "true" if found[-1].value is None else found[-1].value

    def as_dict(self) -> dict[str, list[str | None]]:
        return {name: [flag.value for flag in found] for name, found in self.by_name.items()}


@dataclass
class Changes:
    """The words that take the place of a word, by its index, and the words of flags that are new."""

    replaced: dict[int, list[str]] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.replaced or self.added)


def canonical(name: str) -> str:
    return name.lstrip("-").replace("_", "-")


def values_of(value: str | Sequence[str | None] | None) -> list[str | None]:
    return list(value) if isinstance(value, (list, tuple)) else [value]  # type: ignore[list-item]


def require_text(value: object, subject: str) -> None:
    if not isinstance(value, str):
        raise FormatError(f"the value of {subject} is not text; put it in quotes")
    if _CONTROL.search(value):
        raise FormatError(f"the value of {subject} has a line break or another control character")


def plan(current: Flags, wanted: Wanted, absent: Collection[str] = ()) -> Changes:
    """A wanted flag ends up with exactly the wanted values: other repeats go, since list flags add up."""
    _validate(wanted, absent)
    changes = Changes()
    for name, value in [*wanted.items(), *((name, []) for name in absent)]:
        values = values_of(value)
        if found := current.all(name):
            _change(changes, current.words, found, values)
        else:
            spelling = name if name.startswith("-") else f"--{name}"
            changes.added += [_word(spelling, item) for item in values]
    return changes


def verify(before: Flags, after: Flags, wanted: Wanted, absent: Collection[str] = ()) -> None:
    intent = before.as_dict() | {
        canonical(name): values_of(value) for name, value in wanted.items()
    }
    intent |= {canonical(name): [] for name in absent}
    if (
        after.as_dict() != {name: v for name, v in intent.items() if v}
        or after.positionals != before.positionals
    ):
        raise FormatError(
            "the edit would change the meaning of other arguments; write each flag as --name=value first"
        )


def _validate(wanted: Wanted, absent: Collection[str]) -> None:
    if not all(isinstance(name, str) and _NAME.fullmatch(name) for name in [*wanted, *absent]):
        raise FormatError(
            "a flag's name may hold only letters, digits, dashes, dots and underscores"
        )
    seen = {canonical(name) for name in absent}
    for name, value in wanted.items():
        if canonical(name) in seen:
            raise FormatError(f"--{canonical(name)} is named twice, or is both set and removed")
        seen.add(canonical(name))
        for item in values_of(value):
            if item is not None:
                require_text(item, f"--{canonical(name)}")


def _word(spelling: str, value: str | None) -> str:
    return spelling if value is None else f"{spelling}={value}"


def _spelt_like(flag: Flag, value: str | None) -> list[str]:
    if flag.separate and value and not value.startswith("-"):
        return [flag.spelling, value]
    return [_word(flag.spelling, value)]


def _change(
    changes: Changes, words: list[str], found: list[Flag], values: list[str | None]
) -> None:
    if [flag.value for flag in found] == values:
        return
    places = [len(found) - 1] if len(values) == 1 else align([flag.value for flag in found], values)
    groups: list[list[str]] = [[] for _flag in found]
    place = 0
    for taken, value in zip(places, values, strict=True):
        place = place if taken is None else taken
        flag = found[place]
        unchanged = taken is not None and flag.value == value
        groups[place] += (
            words[flag.index : flag.last_index + 1] if unchanged else _spelt_like(flag, value)
        )
    for flag, group in zip(found, groups, strict=True):
        parts = [group[:1], group[1:]] if flag.separate else [group]
        for index, part in enumerate(parts, flag.index):
            if part != [words[index]]:
                changes.replaced[index] = part
