"""Unquoted text that remembers where each of its characters stands in a file."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..splice import Span


@dataclass
class Traced:
    """A text whose whole spelling, quotes included, stands between `start` and `end`."""

    start: int
    end: int
    characters: list[str] = field(default_factory=list)
    # Where each character is spelt. An escape takes up more than one character of the file.
    spans: list[Span] = field(default_factory=list)
    # The quote that is open around each character, or "".
    quotes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.characters)

    def start_of(self, index: int) -> int:
        start, _end = self.spans[index]
        return start

    def end_of(self, index: int) -> int:
        _start, end = self.spans[index]
        return end

    def add(self, characters: str, start: int, end: int, quote: str) -> None:
        """Append the characters that one stretch of the file stands for."""
        for character in characters:
            self.characters.append(character)
            self.spans.append((start, end))
            self.quotes.append(quote)

    def part(self, first: int, stop: int | None = None) -> Traced:
        """Return some of the characters. `start` and `end` stay those of the whole."""
        return Traced(
            self.start,
            self.end,
            self.characters[first:stop],
            self.spans[first:stop],
            self.quotes[first:stop],
        )
