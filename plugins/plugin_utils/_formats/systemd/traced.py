"""Unquoted text that remembers where each of its characters stands in a file."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Traced:
    """`start` and `end` enclose the text's whole spelling, quotes included."""

    start: int
    end: int
    characters: list[str] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)
    # The quote that is open around each character, or "".
    quotes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.characters)

    def add(self, characters: str, start: int, end: int, quote: str) -> None:
        for character in characters:
            self.characters.append(character)
            self.spans.append((start, end))
            self.quotes.append(quote)

    def part(self, first: int, stop: int | None = None) -> Traced:
        return Traced(
            self.start,
            self.end,
            self.characters[first:stop],
            self.spans[first:stop],
            self.quotes[first:stop],
        )
