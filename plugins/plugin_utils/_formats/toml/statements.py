"""Reading TOML: as data, and as a list of statements that together are the whole text."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ....module_utils import _limits as limits
from ..._core import libraries, tables
from ..._core.tables import Key, is_too_deep
from ..text import BARE_CARRIAGE_RETURN, FormatError, line_at, too_deep
from .assembly import Assembly, DefinedTwice

with contextlib.suppress(ImportError):  # `_reading` says what to install
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError

KEY_PART = re.compile(r"""(?<!\\)"(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+""")
KEY_ON_HEADER_LINE = re.compile(r"""\s*\[(?:"[^"]*"|'[^']*'|[^\]"'])*\][ \t]*[\w"'][^=]*=""")

_STRING_FORMS = (
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*"{3,5}',
    r"'''[\s\S]*?'{3,5}",
    r'"(?:[^"\\\n]|\\.)*"?',  # the end is optional, or each later quote would start a new search
    r"'[^'\n]*'",
)
STRING = "|".join(_STRING_FORMS)
# Strings are matched too, so that the punctuation inside them is not.
_NESTING_TOKEN = re.compile(STRING + r"|#[^\r\n]*|[\[\]{}=,.\n]")
_TOKEN = re.compile(STRING + r"|(?P<comment>#[^\r\n]*)|[\[\]{}=\n]")
_DEFINED_TWICE = "a table or key is defined twice"
# Patterns for a line that does not parse, each with its likely cause. The first that fits is told.
_COMMON_MISTAKES = (
    (r"^\s*```", "remove the Markdown code fence"),
    (r"[\xa0\u200b\u202f\u3000\ufeff]", "retype the no-break or invisible space"),
    (r"[\u2018\u2019\u201c\u201d]", "replace the curly quotes with straight ones"),
    (f"^{KEY_ON_HEADER_LINE.pattern}", "start a new line after the table's name"),
    (r"^\s*(//|;)", "a comment starts with #"),
    (r"^\s*\[[^\]]*$", "the table's name lacks its closing bracket"),
    (r"^\s*[\w-]+\s*:", "a key is followed by =, not by a colon"),
    (r"=\s*[A-Za-z/]", "text needs quotes"),
)


Rank = tuple[int, ...]


@dataclass(eq=False)
class Statement:
    """A `[table]` header, an `[[array]]` header, an assignment, or a comment or blank line."""

    kind: Literal["table", "array", "assignment", "trivia"]
    # With its indent, its comment and its line end.
    text: str
    # The table that it stands in, or that it opens.
    table: Key = ()
    # The whole key that it defines.
    path: Key = ()
    is_new: bool = False
    # It sorts as the statements stand in the file.
    rank: Rank = ()

    @property
    def indent(self) -> str:
        return self.text.removesuffix(self.text.lstrip(" \t"))

    @property
    def is_header(self) -> bool:
        return self.kind in ("table", "array")

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()

    @property
    def is_comment(self) -> bool:
        return self.kind == "trivia" and not self.is_blank


def parse(text: str) -> tomlkit.TOMLDocument:
    with _reading(text):
        return tomlkit.parse(text)


def parse_data(text: str) -> dict[str, Any]:
    _require_shallow_syntax(text)
    assembly = Assembly()
    line = 1
    for source in _statement_texts(text):
        try:
            statement, value = _parse_statement(source)
            if statement.kind == "table":
                assembly.open_table(statement.path)
            elif statement.kind == "array":
                assembly.open_array_item(statement.path)
            elif statement.kind == "assignment":
                assembly.assign(statement.path, tables.copied(value))
        except DefinedTwice:
            raise FormatError(_DEFINED_TWICE, line) from None
        except FormatError as error:
            raise type(error)(error.reason, line + (error.line or 1) - 1) from None
        line += source.count("\n")
    if is_too_deep(assembly.data):
        raise too_deep()
    return assembly.data


# An edited file is read again, and most of its statements are as they were.
@functools.lru_cache(maxsize=100_000)
def _parse_statement(source: str) -> tuple[Statement, Any]:
    """Return a statement as if it stood at the top of a file, and an assignment's value."""
    # tomlkit notices some repeated keys only as it unwraps them.
    with _reading(source):
        data = tomlkit.parse(source).unwrap()
    statement = _read_statement(source, ())
    return statement, tables.get(data, statement.path)


def _require_shallow_syntax(text: str) -> None:
    """Refuse too many open brackets, or parts of one key. tomlkit calls those a syntax error."""
    brackets = dots = 0
    for token in _NESTING_TOKEN.finditer(text):
        symbol = token[0][0]
        if symbol == ".":
            dots += 1
        elif symbol not in "\"'":
            dots = 0
            brackets += (symbol in "[{") - (symbol in "]}")
        if max(brackets, dots + 1) > limits.NESTING.most:
            raise too_deep(line_at(text, token.start()))


@contextlib.contextmanager
def _reading(text: str) -> Iterator[None]:
    libraries.require("tomlkit")
    try:
        yield
    except RecursionError:
        raise too_deep() from None
    except TOMLKitError as error:
        raise _syntax_error(text, error) from None


def split(text: str) -> list[Statement]:
    """Return the statements of a text, which need not be valid."""
    statements = []
    table: Key = ()
    for source in _statement_texts(text):
        statement = _read_statement(source, table)
        if statement.is_header:
            table = statement.path
        statements.append(statement)
    return statements


def numbered(statements: Iterable[Statement]) -> Iterator[tuple[int, Statement]]:
    """Yield each statement with the number of its first line."""
    line = 1
    for statement in statements:
        yield line, statement
        line += statement.text.count("\n")


def comments_in(text: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(text) if token["comment"]]


def without_comments(text: str) -> str:
    return _TOKEN.sub(lambda token: "" if token["comment"] else token[0], text)


def is_under(path: Key, ancestor: Key) -> bool:
    """Tell whether a key is the ancestor itself, or lies inside it."""
    return path[: len(ancestor)] == ancestor


def _statement_texts(text: str) -> Iterator[str]:
    """Cut the text at each line end that is outside strings and brackets."""
    start = 0
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        elif token[0] == "\n" and depth <= 0:
            yield text[start : token.end()]
            start = token.end()
    if start < len(text):
        yield text[start:]


def _read_statement(source: str, current_table: Key) -> Statement:
    if source.lstrip().startswith("["):
        # A header that is never closed is all name.
        table = _key_parts(source[: _find_symbol(source, "]")])
        if source.lstrip().startswith("[["):
            return Statement("array", source, table, table)
        return Statement("table", source, table, table)

    equals = _find_symbol(source, "=")
    if equals is None:
        return Statement("trivia", source)
    path = current_table + _key_parts(source[:equals])
    return Statement("assignment", source, current_table, path)


def _find_symbol(source: str, symbol: str) -> int | None:
    """Return the offset of the first such symbol outside strings and comments."""
    for token in _TOKEN.finditer(source):
        if token[0] == symbol:
            return token.start()
    return None


def _key_parts(dotted_key: str) -> Key:
    return tuple(_unquote(part) for part in KEY_PART.findall(dotted_key))


def _unquote(key_part: str) -> str:
    if key_part.startswith('"') and "\\" in key_part:
        return str(parse(f"key = {key_part}")["key"])
    if key_part.startswith(('"', "'")):
        return key_part[1:-1]
    return key_part


def _syntax_error(text: str, error: TOMLKitError) -> FormatError:
    # tomlkit's own message quotes the text, which may be a password.
    if "already exists" in str(error) or "Redefinition" in str(error):
        return FormatError(_DEFINED_TWICE)
    line = error.line if isinstance(error, ParseError) else None
    cause = _likely_cause(text, line or 1)
    if cause:
        return FormatError(f"this is not valid TOML: {cause}", line)
    return FormatError("this is not valid TOML", line)


def _likely_cause(text: str, line: int) -> str | None:
    if BARE_CARRIAGE_RETURN.search(text):
        return "lines must end in LF or CRLF, not in CR alone"
    lines = text.split("\n")
    if line > len(lines):
        return None
    for pattern, cause in _COMMON_MISTAKES:
        if re.search(pattern, lines[line - 1]):
            return cause
    return None
