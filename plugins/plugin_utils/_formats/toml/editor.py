"""Adding, changing and removing the statements of a TOML file, in the file's own layout."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._core.tables import Key
from ..text import newline_of
from .assignments import edit_assignment, spell_key, spell_key_part, spell_value
from .statements import KEY_PART, Statement, comments_in, is_under, split


class Editor:
    def __init__(self, text: str) -> None:
        self._statements = split(text)
        self._newline = newline_of(text)
        self._lacks_final_newline = bool(text) and not text.endswith("\n")
        self._indents_subtables = any(header.indent for header in self._headers().values())
        self._indent_step = self._usual_indent_step()

    def text(self) -> str:
        """Return the text as it is now."""
        pieces: list[str] = []
        for statement in self._statements:
            if pieces and not pieces[-1].endswith("\n"):
                pieces.append(self._newline)
            if statement.is_new:
                pieces.append(statement.text.replace("\n", self._newline))
            else:
                pieces.append(statement.text)
        text = "".join(pieces)
        if self._lacks_final_newline:
            return re.sub(r"\r?\n\Z", "", text)
        return text

    def defines(self, path: Key) -> bool:
        return any(is_under(statement.path, path) for statement in self._statements)

    def has_header(self, path: Key) -> bool:
        return self._header_index(path) is not None

    def set_value(self, path: Key, value: Any) -> None:
        assignment = self._assignment_holding(path)
        if assignment:
            edit_assignment(assignment, path, value)
            return

        parent = path[:-1]
        table = self._table_with_dotted_keys_for(parent)
        if table is None:
            table = parent
            if table and not self.has_header(table):
                self.add_header(table)
        index, indent = self._place_for_assignment(table)
        text = f"{indent}{spell_key(path[len(table) :])} = {spell_value(value)}\n"
        self._statements.insert(index, Statement("assignment", text, table, path, is_new=True))

    def add_table(self, path: Key, table: Mapping[str, Any], before: Key | None = None) -> None:
        """Add a table with all that it holds. `before` is a sibling that must come after it."""
        assignment = self._assignment_holding(path)
        if assignment:
            edit_assignment(assignment, path, table)
            return

        holds_only_tables = bool(table) and all(isinstance(value, dict) for value in table.values())
        if not holds_only_tables:
            self.add_header(path, before)
        for key, value in table.items():
            if isinstance(value, dict):
                self.add_table((*path, key), value, before)
            else:
                self.set_value((*path, key), value)

    def add_header(self, path: Key, before: Key | None = None) -> None:
        """Add a table's header, with no blank line but the one that `remove` takes away again."""
        index = self._place_for_header(path, before)
        while index > 0 and self._statements[index - 1].is_blank:
            index -= 1
        text = f"{self._indent_for_header(path)}[{spell_key(path)}]\n"
        new_statements = [Statement("table", text, path, path, is_new=True)]
        is_last = index == len(self._statements)
        if index == 0 and not is_last:
            new_statements.append(_new_trivia(""))
        elif index > 0 and (is_last or self._statements[index].is_blank):
            new_statements.insert(0, _new_trivia(""))
        self._statements[index:index] = new_statements

    def rename_table(self, path: Key, name: str) -> None:
        """Change the last part of the name of a table that has a header."""
        new_path = (*path[:-1], name)
        for statement in self._statements:
            if not is_under(statement.path, path):
                continue
            if statement.is_header:
                text = statement.text
                old_name = list(KEY_PART.finditer(text))[len(path) - 1]
                start, end = old_name.span()
                statement.text = text[:start] + spell_key_part(name) + text[end:]
            statement.path = new_path + statement.path[len(path) :]
            statement.table = new_path + statement.table[len(path) :]

    def remove(self, path: Key) -> None:
        """Remove a key and all under it. Their comments stay, each on a line of its own."""
        assignment = self._assignment_holding(path)
        if assignment and assignment.path != path:
            edit_assignment(assignment, path, None)
            return

        kept: list[Statement] = []
        for statement in self._statements:
            if not is_under(statement.path, path):
                kept.append(statement)
                continue
            if statement.is_header and kept and kept[-1].is_blank:
                kept.pop()
            for comment in comments_in(statement.text):
                kept.append(_new_trivia(statement.indent + comment))
        was_first = (
            bool(kept) and self._statements[0].is_header and kept[0] is not self._statements[0]
        )
        if was_first and kept[0].is_blank:
            del kept[0]
        self._statements = kept

    def _assignments(self) -> list[Statement]:
        return [statement for statement in self._statements if statement.kind == "assignment"]

    def _headers(self, under: Key = ()) -> dict[int, Statement]:
        """Return the headers of a table and of all tables inside it, by their indexes."""
        headers = {}
        for index, statement in enumerate(self._statements):
            if statement.is_header and is_under(statement.path, under):
                headers[index] = statement
        return headers

    def _header_index(self, path: Key) -> int | None:
        for index, statement in enumerate(self._statements):
            if statement.kind == "table" and statement.path == path:
                return index
        return None

    def _assignment_holding(self, path: Key) -> Statement | None:
        """Return the assignment that sets this key, or that holds it in an inline table."""
        for assignment in self._assignments():
            if is_under(path, assignment.path):
                return assignment
        return None

    def _table_with_dotted_keys_for(self, path: Key) -> Key | None:
        """Return the outer table in which dotted keys define this one, if any do."""
        for assignment in reversed(self._assignments()):
            if is_under(assignment.path, path) and len(assignment.table) < len(path):
                return assignment.table
        return None

    def _place_for_assignment(self, table: Key) -> tuple[int, str]:
        """Return the index and the indent for a new assignment in a table."""
        header_index = self._header_index(table) if table else None
        section_start = 0 if header_index is None else header_index + 1
        index = self._after_last_assignment(section_start)
        if index > section_start:
            return index, self._statements[index - 1].indent
        if header_index is not None:
            return index, self._statements[header_index].indent + self._indent_step

        # It is the first assignment at the top of the file.
        headers = self._headers()
        if headers:
            return self._above_comments(min(headers)), ""
        return len(self._statements), ""

    def _place_for_header(self, path: Key, before: Key | None) -> int:
        """Return the index for a new header.

        It goes above its own sub-tables or the sibling that must follow it, and otherwise after
        its nearest relatives.
        """
        followers = self._headers(under=path)
        if not followers and before:
            followers = self._headers(under=before)
        if followers:
            return self._above_comments(min(followers))

        ancestor = path[:-1]
        while ancestor:
            relatives = self._headers(under=ancestor)
            if relatives:
                return self._after_last_assignment(max(relatives) + 1)
            ancestor = ancestor[:-1]
        return len(self._statements)

    def _after_last_assignment(self, section_start: int) -> int:
        """Return the index after the last assignment before the next header, or else the start."""
        end = section_start
        for index in range(section_start, len(self._statements)):
            statement = self._statements[index]
            if statement.is_header:
                break
            if statement.kind == "assignment":
                end = index + 1
        return end

    def _above_comments(self, index: int) -> int:
        """Return the index at which the comments directly above a statement begin."""
        while index > 0 and self._statements[index - 1].is_comment:
            index -= 1
        return index

    def _indent_for_header(self, path: Key) -> str:
        headers = self._headers().values()
        siblings = [header for header in headers if header.path[:-1] == path[:-1]]
        if siblings:
            return siblings[-1].indent
        ancestors = [header for header in headers if is_under(path, header.path)]
        if ancestors and self._indents_subtables:
            nearest = max(ancestors, key=lambda header: len(header.path))
            return nearest.indent + self._indent_step
        return ""

    def _usual_indent_step(self) -> str:
        """Return the smallest indent in the file's tables, or two spaces if it has no tables."""
        headers = self._headers().values()
        if not headers:
            return "  "
        in_tables = [assignment for assignment in self._assignments() if assignment.table]
        indents = [statement.indent for statement in [*in_tables, *headers] if statement.indent]
        return min(indents, key=len, default="")


def _new_trivia(line: str) -> Statement:
    return Statement("trivia", line + "\n", is_new=True)
