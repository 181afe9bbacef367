"""Changes to a run of words in a unit or an environment file, in the run's own layout."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from ..flags import Changes
from ..splice import Splice
from . import env_file, unit_file, unit_words
from .dialect import Dialect
from .expansion import Variable
from .sources import SourceError
from .specifiers import Specifiers
from .traced import Traced

_COMMENT_LINE = re.compile(r"\n[ \t]*[#;]")
_CONTINUATION = re.compile(r"\\\r?\n")
# A flag may be in quotes, and inside a variable those are escaped.
_SPELT_FLAG = re.compile(r'\\?"?-')
_NEEDS_NO_QUOTES = re.compile(r"[^\s\"'\\]+")
_SPECIFIER = re.compile("%[A-Za-z]")


def rewrite_words(text: str, words: Sequence[Traced], changes: Changes) -> Splice:
    """Return one splice over all the words. The changes' words must be spelt already."""
    gaps = [text[left.end : right.start] for left, right in pairwise(words)]
    flag_separator = _usual_separator(gaps)

    # What stands in each word's place, and at the end, each with the gap before it.
    groups = []
    for index, word in enumerate(words):
        groups.append(changes.replaced.get(index, [text[word.start : word.end]]))
    groups.append(changes.added)
    gaps_before = ["", *gaps, flag_separator]

    pieces: list[str] = []
    # When words are removed, the gaps around them meet.
    meeting_gaps = []
    for gap, group in zip(gaps_before, groups, strict=True):
        meeting_gaps.append(gap)
        if not group:
            continue
        if pieces:
            pieces.append(_merge_gaps(meeting_gaps))
        else:
            pieces.append(_gaps_with_comments(meeting_gaps))
        pieces.append(_join_words(group, flag_separator))
        meeting_gaps = []
    pieces.append(_gaps_with_comments(meeting_gaps))
    return Splice(words[0].start, words[-1].end, "".join(pieces))


def rewrite_variable(
    text: str, variable: Variable, old_words: list[str], changes: Changes, dialect: Dialect
) -> Splice:
    """Return a splice that changes a variable's words, and keeps its layout if that is safe."""
    traced = variable.traced
    new_words = changes.applied_to(old_words)
    spelling = _spelling_in_old_layout(text, variable, changes, dialect)
    if spelling is not None and _read_back(spelling, variable, dialect) == new_words:
        return Splice(traced.start, traced.end, spelling)

    has_specifiers = _SPECIFIER.search(traced.text.replace("%%", ""))
    if has_specifiers and not variable.in_env_file:
        reason = (
            f"{variable.name} has specifiers and quoting that cannot both be kept; "
            "put it in one pair of quotes"
        )
        raise SourceError(variable.source.path, reason, variable.source.line)
    return replace_value(variable, value_of_words(new_words), dialect)


def replace_value(variable: Variable, value: str, dialect: Dialect) -> Splice:
    """Return a splice that spells the variable's whole value afresh."""
    if variable.in_env_file:
        spelling = env_file.spell(value, dialect)
    else:
        spelling = spell_assignment(variable.name, value)
    return Splice(variable.traced.start, variable.traced.end, spelling)


def spell_assignment(name: str, value: str) -> str:
    """Return the word that sets a variable on an Environment= line."""
    return f'"{name}={unit_words.escape(value)}"'


def value_of_words(words: list[str]) -> str:
    """Return the value that systemd splits into these words."""
    return " ".join(_quote_in_value(word) for word in words)


def _quote_in_value(word: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _usual_separator(gaps: list[str]) -> str:
    """Return what goes before a new flag: a line break like the last one, or else a space."""
    for gap in reversed(gaps):
        continuation = _CONTINUATION.search(gap)
        if continuation:
            indent = gap.split("\n")[-1]
            return " " + continuation[0] + indent
    return " "


def _merge_gaps(gaps: list[str]) -> str:
    """Return one gap for several, which keeps their comments, or else their first line break."""
    with_comments = _gaps_with_comments(gaps)
    if with_comments:
        return with_comments
    for gap in gaps:
        if "\n" in gap:
            return gap
    return gaps[0]


def _gaps_with_comments(gaps: list[str]) -> str:
    return "".join(gap for gap in gaps if _COMMENT_LINE.search(gap))


def _join_words(words: list[str], flag_separator: str) -> str:
    joined = words[0]
    for word in words[1:]:
        separator = flag_separator if _SPELT_FLAG.match(word) else " "
        joined += separator + word
    return joined


def _spelling_in_old_layout(
    text: str, variable: Variable, changes: Changes, dialect: Dialect
) -> str | None:
    """Return the variable's spelling with only the changed words new, if it has a layout."""
    traced = variable.traced
    words = list(unit_words.split(traced, "variable", dialect))
    if not words:
        return None
    quote = traced.quotes[0]
    if not quote and len(words) == 1:
        # One bare word gains quotes as it becomes several, since a shell may read the file too.
        return None

    spelt = Changes(added=_spell_in_variable(changes.added, variable, quote))
    for index, new_words in changes.replaced.items():
        spelt.replaced[index] = _spell_in_variable(new_words, variable, quote)
    splice = rewrite_words(text, words, spelt)
    return text[traced.start : splice.start] + splice.text + text[splice.end : traced.end]


def _spell_in_variable(words: list[str], variable: Variable, quote: str) -> list[str]:
    if variable.in_env_file:
        return [env_file.escape(_quote_in_value(word), quote) for word in words]
    return [unit_words.escape(_quote_in_value(word), quote) for word in words]


def _read_back(spelling: str, variable: Variable, dialect: Dialect) -> list[str] | None:
    """Return the words that systemd gets from a variable's spelling, if it is exactly one value."""
    if variable.in_env_file:
        # An open quote or a final backslash would run on into the added line.
        value = env_file.read_value(spelling + "\n#", dialect)
        if value.end != len(spelling):
            return None
        return [word.text for word in unit_words.split(value, "variable", dialect)]

    try:
        [directive] = unit_file.parse(f"Environment={spelling}", dialect)
        [assignment] = unit_words.split(directive.value, "environment", dialect)
    except ValueError:  # It is a syntax error, or more or less than one assignment.
        return None
    value = assignment.part(len(f"{variable.name}="))
    words = unit_words.split(value, "variable", dialect)
    return [Specifiers().expand(word.text) for word in words]
