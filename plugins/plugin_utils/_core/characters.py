"""Characters that look like ASCII and are not, as input methods and word processors make them."""

from __future__ import annotations

import unicodedata

from .findings import BadInput

# Unicode does not fold these to the character that was meant.
_MEANT = {"\u3002": ".", "\u3001": ",", "\u2010": "-", "\u2011": "-", "\u2013": "-", "\u2014": "-"}


def require_ascii(text: str, subject: str) -> None:
    """Refuse a text for its first character that is not ASCII, and show nothing else of it."""
    for character in text:
        if not character.isascii():
            raise _refusal(character, subject)


def require_plain_punctuation(text: str, subject: str) -> None:
    """Refuse a text that may be in any script for a mark that only looks like ASCII's."""
    for character in text:
        meant = _meant_by(character)
        if meant and not meant.isalnum():
            raise _refusal(character, subject)


def _meant_by(character: str) -> str | None:
    if character.isascii():
        return None
    meant = _MEANT.get(character) or unicodedata.normalize("NFKC", character)
    return meant if meant.isascii() else None


def _refusal(character: str, subject: str) -> BadInput:
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    meant = _meant_by(character)
    fix = f"Type a plain {meant!r} in its place." if meant else "Use only ASCII here."
    return BadInput(f"{subject} has the character {character!r} ({name}).", fix)
