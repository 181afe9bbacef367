"""MicroK8s's args files, as each of its two parsers reads them.

Variables stay symbolic, in what is read and in what is wanted. Under bash, `$$` stands for a literal dollar sign.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Literal

from ..._formats.flags import Flags, Wanted, canonical, plan, values_of, verify
from ..._formats.shell.shell_words import Token, removals, tokens, with_lines
from ..._formats.splice import Splice, apply, refuse_bare_carriage_return
from ..._formats.text import FormatError, line_at, newline_of

Parser = Literal["bash", "kubelite"]

# A bare $name other than the snap's own is more likely a piece of a password than a variable.
_DOLLAR = re.compile(r"\$\$|\$\{[A-Za-z_]\w*\}|\$SNAP\w*", re.ASCII)
_SAFE = re.compile(r"(?:[\w@%+=:,./-]|\$\{SNAP\w*\}|\$SNAP)+", re.ASCII)
_LINE = re.compile(r"[^\n]+")
_NO_QUOTES = str.maketrans("", "", "\"'")


def read(text: str, parser: Parser) -> Flags:
    return Flags(word.template for word in _words(text, parser))


def edit(text: str, parser: Parser, flags: Wanted, absent: Collection[str] = ()) -> str:
    """Set and remove flags. None is a bare flag, and a list repeats one."""
    words = _words(text, parser)
    before = Flags(word.template for word in words)
    changes = plan(before, flags, absent)
    for name, value in flags.items():
        present = {flag.value for flag in before.all(name)}
        for item in values_of(value):
            if item and item not in present and (reason := _refusal(item, parser)):
                raise FormatError(f"the value of --{canonical(name)} {reason}")
    if not changes:
        return text
    newline = newline_of(text) if parser == "kubelite" else "\n"
    splices = removals(
        text, (words[index][:2] for index, new in changes.replaced.items() if not new)
    )
    for index, new in changes.replaced.items():
        word = words[index]
        old = text[word.start : word.end]
        spelt = [
            old if item == word.template else _spell(item, parser, old.endswith('"'))
            for item in new
        ]
        if new:
            lines = "".join((newline if item.startswith("-") else " ") + item for item in spelt[1:])
            splices.append(Splice(word.start, word.end, spelt[0] + lines))
    result = with_lines(
        apply(text, splices), [_spell(word, parser) for word in changes.added], newline
    )
    verify(before, read(result, parser), flags, absent)
    return result


def _words(text: str, parser: Parser) -> list[Token]:
    if "\0" in text:
        raise FormatError("there is a NUL character", line_at(text, text.index("\0")))
    refuse_bare_carriage_return(text)
    return list({"bash": _bash_words, "kubelite": _kubelite_words}[parser](text))


def _bash_words(text: str) -> Iterator[Token]:
    for token in tokens(text):
        if token.is_operator and token.text != "\n":
            reason = "bash cannot read an unquoted <, >, ;, &, | or bracket; put the value in double quotes"
            raise FormatError(reason, line_at(text, token.start))
        if "\r" in token.text:
            reason = "bash would pass the Windows line end to the service; save the file with Unix line ends"
            raise FormatError(reason, line_at(text, token.start))
        if not token.is_operator:
            yield token


def _kubelite_words(text: str) -> Iterator[Token]:
    for line in _LINE.finditer(text):
        content = line[0].strip()
        if not content or content.startswith("#"):
            continue
        position = line.end() - len(line[0].lstrip())
        for part in content.split(" "):
            word = part.translate(_NO_QUOTES)
            yield Token(position, position + len(part), word, word)
            position += len(part) + 1


def _refusal(value: str, parser: Parser) -> str | None:
    rest = _DOLLAR.sub("", value)
    if "`" in value or "$(" in rest:
        return "would run a command; give its result instead"
    if parser == "kubelite":
        if re.search(r"[\s\"']", value):
            return "has a space or a quote, which kubelite cannot read; use the service's configuration file"
        if "$" in rest or "$$" in value:
            return "has a $, which kubelite always expands; write a variable as ${NAME}"
    elif "$" in rest:
        return "has a $ that bash would expand; write a variable as ${NAME} and a dollar sign as $$"
    elif re.search(r"[*?]", value):
        return "has a file name pattern (* or ?); name the files instead"
    return None


def _spell(word: str, parser: Parser, was_quoted: bool = False) -> str:
    if _SAFE.fullmatch(word) and not was_quoted:
        return word
    name, value = word.split("=", 1) if re.match(r"-[\w.-]+=", word) else ("", word)
    if parser == "bash":
        value = re.sub(r'\$\$|["\\]', lambda match: "\\" + match[0][0], value)
    return f'{name}="{value}"' if name else f'"{value}"'
