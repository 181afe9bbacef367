"""Changes to a run of words in a unit or an environment file, in the run's own layout."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from ..splice import Splice, apply
from . import env_file, unit_file
from .service_command import SourceError, Variable
from .traced import Traced

_COMMENT_LINE = re.compile(r"\n[ \t]*[#;]")
_CONTINUATION = re.compile(r"\\(\r?\n)")
_BARE_IN_VARIABLE = re.compile(r"[^\s\"'\\]+")


def rewrite(
    text: str, words: Sequence[Traced], replaced: Mapping[int, Sequence[str]], added: Sequence[str]
) -> Splice:
    """One splice over all the words. Replacements and additions come already spelt."""
    gaps = ["", *(text[left.end : right.start] for left, right in pairwise(words))]
    separator = _separator(gaps)
    pieces: list[str] = []
    pending: list[str] = []
    started = False
    for index, new in enumerate(
        [*(replaced.get(i, [text[w.start : w.end]]) for i, w in enumerate(words)), added]
    ):
        pending.append(gaps[index] if index < len(words) else separator)
        if new:
            commented = [gap for gap in pending if _COMMENT_LINE.search(gap)]
            pieces += commented or ([max(pending, key=lambda gap: "\n" in gap)] if started else [])
            pieces.append(
                new[0]
                + "".join((separator if re.match(r'\\?"?-', w) else " ") + w for w in new[1:])
            )
            pending, started = [], True
    pieces += [gap for gap in pending if _COMMENT_LINE.search(gap)]
    return Splice(words[0].start, words[-1].end, "".join(pieces))


def _separator(gaps: list[str]) -> str:
    for gap in reversed(gaps):
        if continuation := _CONTINUATION.search(gap):
            return " " + continuation[0] + gap.rpartition("\n")[2]
    return " "


def in_variable(word: str) -> str:
    """The spelling of a word inside a variable that systemd will split."""
    return (
        word
        if _BARE_IN_VARIABLE.fullmatch(word)
        else '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'
    )


def assignment(name: str, value: str) -> str:
    """The word that sets a variable on an Environment= line."""
    return f'"{name}={unit_file.escape(value)}"'


def assigned(variable: Variable, value: str) -> Splice:
    """A splice that spells the variable's whole value afresh."""
    spelling = env_file.spell(value) if variable.in_env_file else assignment(variable.name, value)
    return Splice(variable.traced.start, variable.traced.end, spelling)


def rewrite_variable(
    text: str,
    variable: Variable,
    old: list[str],
    replaced: Mapping[int, list[str]],
    added: list[str],
) -> Splice:
    """A splice over the variable's assignment that changes its words `old`, keeping its layout if that is safe."""
    traced = variable.traced
    intent = [new for index, word in enumerate(old) for new in replaced.get(index, [word])] + added
    words = list(unit_file.split(traced, "variable"))
    # Going from one bare word to several gains quotes, since some of these files are read by a shell too.
    if words and (traced.quotes[0] or len(words) > 1):
        escape: Callable[[str, str], str] = (
            env_file.escape if variable.in_env_file else unit_file.escape
        )

        def spelt(new: list[str]) -> list[str]:
            return [escape(in_variable(word), traced.quotes[0]) for word in new]

        inner = rewrite(
            text, words, {index: spelt(new) for index, new in replaced.items()}, spelt(added)
        )
        shifted = Splice(inner.start - traced.start, inner.end - traced.start, inner.text)
        spelling = apply(text[traced.start : traced.end], [shifted])
        if _words_of(spelling, variable) == intent:
            return Splice(traced.start, traced.end, spelling)
    if not variable.in_env_file and re.search("%[A-Za-z]", traced.text.replace("%%", "")):
        reason = f"{variable.name} has specifiers and quoting that cannot both be kept; put it in one pair of quotes"
        raise SourceError(variable.source.path, reason, variable.source.line)
    return assigned(variable, " ".join(map(in_variable, intent)))


def _words_of(spelling: str, variable: Variable) -> list[str] | None:
    if variable.in_env_file:
        value = env_file.read_value(spelling + "\n#")
        return (
            [word.text for word in unit_file.split(value, "variable")]
            if value.end == len(spelling)
            else None
        )
    try:
        (directive,) = unit_file.parse(f"Environment={spelling}")
        (word,) = unit_file.split(directive.value, "environment")
    except ValueError:
        return None
    words = unit_file.split(word.part(len(variable.name) + 1), "variable")
    return [unit_file.expand_specifiers(word.text) for word in words]
