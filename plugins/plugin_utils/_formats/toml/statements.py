"""A TOML file as a list of statements: table headers, assignments, and the comments and blank lines between."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..text import FormatError

try:
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError
except ImportError:
    HAS_TOMLKIT = False
else:
    HAS_TOMLKIT = True

Key = tuple[str, ...]

_STRING = r'''"""(?:[^"\\]|\\[\s\S]|"(?!""))*"{3,5}|\'\'\'[\s\S]*?\'{3,5}|"(?:[^"\\\n]|\\.)*"|\'[^'\n]*\''''
_TOKEN = re.compile(rf"(?P<string>{_STRING})|(?P<comment>#[^\r\n]*)|[\[\]{{}}=\n]")
_KEY_PART = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+""")
_SLIPS = (
    (r"^\s*```", "remove the Markdown code fence"),
    (r"[\xa0\u200b\u202f\u3000\ufeff]", "retype the no-break or invisible space"),
    (r"[\u2018\u2019\u201c\u201d]", "replace the curly quotes with straight ones"),
    (r"^\s*(//|;)", "a comment starts with #"),
    (r"^\s*\[[^\]]*$", "the table's name lacks its closing bracket"),
    (r"^\s*[\w-]+\s*:", "a key is followed by =, not by a colon"),
    (r"=\s*[A-Za-z/]", "text needs quotes"),
)
_BARE = re.compile(r"[A-Za-z0-9_-]+")
_UNESCAPED = re.compile(r'[^"\\\x00-\x1f\x7f]*')


def require_tomlkit() -> None:
    if not HAS_TOMLKIT:
        message = "The Python library tomlkit is missing on the controller. Nodes do not need it."
        fix = "Install it beside Ansible: `pip install tomlkit`, or `pipx inject ansible-core tomlkit`."
        raise Refusal(
            Code.MISSING_LIBRARY,
            message,
            f"{fix} In AWX, use the collection's execution environment.",
        )


def parse(text: str) -> Any:
    require_tomlkit()
    try:
        return tomlkit.parse(text)
    except RecursionError:
        raise FormatError("it is nested too deeply") from None
    except TOMLKitError as error:
        if "already exists" in str(error) or "Redefinition" in str(error):
            raise FormatError("a table or key is defined twice", _line_of_repeat(text)) from None
        line = error.line if isinstance(error, ParseError) else None
        raise FormatError(f"this is not valid TOML{_likely_cause(text, line)}", line) from None


def _likely_cause(text: str, line: int | None) -> str:
    """tomlkit's own message quotes the text, which may be a password."""
    if re.search(r"\r(?!\n)", text):
        return ": lines must end in LF or CRLF, not in CR alone"
    source = "".join(text.split("\n")[(line or 1) - 1 : line or 1])
    return next((f": {cause}" for pattern, cause in _SLIPS if re.search(pattern, source)), "")


def _line_of_repeat(text: str) -> int | None:
    seen: set[Key] = set()

    def repeats(statement: Statement) -> bool:
        known = statement.path in seen
        if statement.kind == "array":
            seen.difference_update({path for path in seen if _under(path, statement.path)})
            return False
        seen.add(statement.path)
        return known and statement.kind != "trivia"

    return Statements(text).line_of(repeats)


@dataclass
class Statement:
    kind: Literal["table", "array", "value", "trivia"]
    text: str
    table: Key = ()
    path: Key = ()
    is_new: bool = False

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip(" \t"))]

    @property
    def comment(self) -> list[str]:
        return [token.group() for token in _TOKEN.finditer(self.text) if token["comment"]]

    @property
    def is_header(self) -> bool:
        return self.kind in ("table", "array")


class Statements:
    def __init__(self, text: str) -> None:
        self._ends_bare = bool(text) and not text.endswith("\n")
        self.items = list(_split(text))
        # New lines follow the file's habits.
        headers = [each for each in self.items if each.is_header]
        self._nests = any(each.indent for each in headers)
        indents = (each.indent for each in self.items if each.kind == "value" and each.table)
        self._step = min(
            filter(None, [*indents, *(each.indent for each in headers)]), key=len, default=""
        )
        self._step = self._step if headers else "  "

    def render(self, newline: str) -> str:
        texts = [
            each.text.replace("\n", newline) if each.is_new else each.text for each in self.items
        ]
        texts[:-1] = [text if text.endswith("\n") else text + newline for text in texts[:-1]]
        rendered = "".join(texts)
        return re.sub(r"\r?\n\Z", "", rendered) if self._ends_bare else rendered

    def line_of(self, matches: Callable[[Statement], bool]) -> int | None:
        line = 1
        for statement in self.items:
            if matches(statement):
                return line
            line += statement.text.count("\n")
        return None

    def defines(self, path: Key) -> bool:
        return any(_under(each.path, path) for each in self.items)

    def set(self, path: Key, value: Any) -> None:
        holder = self._holder(path)
        if holder:
            _edit(holder, path, value)
            return
        table = path[:-1]
        dotted = [each for each in self.items if each.kind == "value" and _under(each.path, table)]
        dotted = [each for each in dotted if len(each.table) < len(table)]
        if dotted:
            table = dotted[-1].table
        elif table and self._header_index(table) is None:
            self.add_table(table)
        index, indent = self._place_for_value(table)
        text = f"{indent}{_key(path[len(table) :])} = {_value(value)}\n"
        self.items.insert(index, Statement("value", text, table, path, is_new=True))

    def add(self, path: Key, table: Mapping[str, Any], before: Key | None = None) -> None:
        holder = self._holder(path)
        if holder:
            _edit(holder, path, table)
            return
        if not table or not all(isinstance(value, dict) for value in table.values()):
            self.add_table(path, before)
        for key, value in table.items():
            if isinstance(value, dict):
                self.add((*path, key), value, before)
            else:
                self.set((*path, key), value)

    def add_table(self, path: Key, before: Key | None = None) -> None:
        index = self._place_for_table(path, before)
        header = Statement(
            "table", f"{self._indent_for_table(path)}[{_key(path)}]\n", path, path, is_new=True
        )
        block = [header]
        if index and self.items[index - 1].text.strip():
            block.insert(0, Statement("trivia", "\n", is_new=True))
        if index < len(self.items) and self.items[index].text.strip():
            block.append(Statement("trivia", "\n", is_new=True))
        self.items[index:index] = block

    def rename_table(self, path: Key, name: str) -> bool:
        if self._header_index(path) is None:
            return False
        depth = len(path) - 1
        for each in self.items:
            if _under(each.path, path):
                if each.is_header:
                    part = list(_KEY_PART.finditer(each.text))[depth]
                    each.text = each.text[: part.start()] + _key((name,)) + each.text[part.end() :]
                each.path = (*path[:-1], name, *each.path[len(path) :])
                each.table = (*path[:-1], name, *each.table[len(path) :])
        return True

    def remove(self, path: Key) -> None:
        """Comments stay, each on a line of its own."""
        holder = self._holder(path)
        if holder and holder.path != path:
            _edit(holder, path, None)
            return
        kept: list[Statement] = []
        for each in self.items:
            if not _under(each.path, path):
                kept.append(each)
                continue
            if each.is_header and kept and not kept[-1].text.strip():
                kept.pop()
            kept += [
                Statement("trivia", f"{each.indent}{comment}\n", is_new=True)
                for comment in each.comment
            ]
        self.items = kept

    def _holder(self, path: Key) -> Statement | None:
        """The assignment that is this key, or holds it in an inline table."""
        return next(
            (each for each in self.items if each.kind == "value" and _under(path, each.path)), None
        )

    def _header_index(self, path: Key) -> int | None:
        found = (
            index
            for index, each in enumerate(self.items)
            if each.kind == "table" and each.path == path
        )
        return next(found, None)

    def _section_end(self, header: int) -> int:
        """Just after the last assignment under the header at this index, where -1 is the top of the file."""
        end = header + 1
        for index in range(header + 1, len(self.items)):
            if self.items[index].is_header:
                break
            if self.items[index].kind == "value":
                end = index + 1
        return end

    def _above_comments(self, index: int) -> int:
        while (
            index and self.items[index - 1].kind == "trivia" and self.items[index - 1].text.strip()
        ):
            index -= 1
        return index

    def _place_for_value(self, table: Key) -> tuple[int, str]:
        header = self._header_index(table) if table else None
        end = self._section_end(-1 if header is None else header)
        if end and self.items[end - 1].kind == "value":
            return end, self.items[end - 1].indent
        if header is not None:
            return end, self.items[header].indent + self._step
        first = next((index for index, each in enumerate(self.items) if each.is_header), None)
        return (len(self.items) if first is None else self._above_comments(first)), ""

    def _place_for_table(self, path: Key, before: Key | None) -> int:
        """Above its own sub-tables, or the sibling that must follow it; otherwise after its nearest relatives."""
        headers = [(index, each) for index, each in enumerate(self.items) if each.is_header]
        for follower in filter(None, (path, before)):
            for index, each in headers:
                if _under(each.path, follower):
                    return self._above_comments(index)
        for depth in range(len(path) - 1, 0, -1):
            relatives = [index for index, each in headers if _under(each.path, path[:depth])]
            if relatives:
                return self._section_end(relatives[-1])
        return len(self.items)

    def _indent_for_table(self, path: Key) -> str:
        headers = [each for each in self.items if each.is_header]
        siblings = [each for each in headers if each.path[:-1] == path[:-1]]
        ancestors = [each for each in headers if _under(path, each.path)]
        if siblings or not (ancestors and self._nests):
            return siblings[-1].indent if siblings else ""
        return max(ancestors, key=lambda each: len(each.path)).indent + self._step


def _under(path: Key, ancestor: Key) -> bool:
    return path[: len(ancestor)] == ancestor


def _split(text: str) -> Iterator[Statement]:
    """A statement ends at the first line end outside strings and brackets."""
    table: Key = ()
    start = depth = 0
    equals = None
    for token in [*_TOKEN.finditer(text), None]:
        symbol = token.group() if token else "\n"
        depth += (symbol in ("[", "{")) - (symbol in ("]", "}"))
        if token and symbol == "=" and equals is None:
            equals = token.start()
        end = token.end() if token else len(text)
        if symbol != "\n" or (depth > 0 and token) or end == start:
            continue
        source = text[start:end]
        if source.lstrip().startswith("["):
            closing = next(
                (each.start() for each in _TOKEN.finditer(source) if each.group() == "]"),
                len(source),
            )
            table = _parts(source[:closing])
            yield Statement(
                "array" if source.lstrip().startswith("[[") else "table", source, table, table
            )
        elif equals is not None:
            yield Statement("value", source, table, table + _parts(text[start:equals]))
        else:
            yield Statement("trivia", source)
        start, equals = end, None


def _parts(key: str) -> Key:
    def unquoted(part: str) -> str:
        if part.startswith('"') and "\\" in part:
            return str(parse(f"key = {part}")["key"])
        return part[1:-1] if part[0] in "\"'" else part

    return tuple(map(unquoted, _KEY_PART.findall(key)))


def _key(path: Key) -> str:
    return ".".join(part if _BARE.fullmatch(part) else _value(part) for part in path)


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{_key((key,))} = {_value(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and not _UNESCAPED.fullmatch(value):
        # tomlkit writes escapes from TOML 1.1, such as \e, that no containerd reads.
        return '"' + "".join(_escaped(character) for character in value) + '"'
    return str(tomlkit.item(value).as_string())


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    return character if _UNESCAPED.fullmatch(character) else f"\\u{ord(character):04x}"


def _edit(statement: Statement, path: Key, value: Any) -> None:
    """Set or, with None, remove something inside one assignment."""
    document = parent = parse(statement.text)
    *tables, key = path[len(statement.table) :]
    for name in tables:
        parent = parent[name]
    if value is None:
        del parent[key]
    elif isinstance(value, list) and isinstance(parent.get(key), list):
        _edit_array(parent[key], value)
    else:
        parent[key] = tomlkit.value(_value(value))
    edited = document.as_string()
    if "\r\n" in statement.text:
        edited = re.sub(r"(?<!\r)\n", "\r\n", edited)
    after = Statement("value", edited).comment
    newline = "\r\n" if "\r\n" in statement.text else "\n"
    lost = [
        f"{statement.indent}{comment}{newline}"
        for comment in statement.comment
        if comment not in after
    ]
    statement.text = "".join(lost) + edited


def _edit_array(array: Any, wanted: list[Any]) -> None:
    """Item by item, so that the others keep their lines and quotes."""
    for index in reversed(range(len(array))):
        if array.unwrap()[index] not in wanted:
            del array[index]
    for index, item in enumerate(wanted):
        if index >= len(array) or repr(array.unwrap()[index]) != repr(item):
            array.insert(index, tomlkit.value(_value(item)))
    while len(array) > len(wanted):
        del array[-1]
