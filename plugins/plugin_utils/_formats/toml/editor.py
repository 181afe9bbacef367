"""Adding, changing and removing the statements of a TOML file, in the file's own layout."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._core.tables import Key
from ..text import newline_of
from .assignments import AssignmentEditor, spell_key, spell_key_part, spell_value
from .statement_list import StatementList
from .statements import KEY_PART, Statement, comments_in, split


class Editor:
    def __init__(self, text: str) -> None:
        self._statements = StatementList(split(text))
        self._edited: dict[Statement, AssignmentEditor] = {}
        self._newline = newline_of(text)
        self._lacks_final_newline = bool(text) and not text.endswith("\n")
        self._indents_subtables = any(header.indent for header in self._statements.find("headers"))
        self._indent_step = self._usual_indent_step()

    def text(self) -> str:
        """Return the text as it is now."""
        pieces: list[str] = []
        for statement in self._statements:
            if pieces and not pieces[-1].endswith("\n"):
                pieces.append(self._newline)
            text = self._text_of(statement)
            pieces.append(text.replace("\n", self._newline) if statement.is_new else text)
        text = "".join(pieces)
        if self._lacks_final_newline:
            return re.sub(r"\r?\n\Z", "", text)
        return text

    def _text_of(self, statement: Statement) -> str:
        return self._edited[statement].text() if statement in self._edited else statement.text

    def defines(self, path: Key) -> bool:
        return bool(self._statements.find("under", path))

    def has_header(self, path: Key) -> bool:
        return self._header(path) is not None

    def set_value(self, path: Key, value: Any) -> None:
        assignment = self._assignment_holding(path)
        if assignment:
            self._edit(assignment, path, value)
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
            self._edit(assignment, path, table)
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
        self._statements.insert(index, *new_statements)

    def rename_table(self, path: Key, name: str) -> None:
        """Change the last part of the name of a table that has a header."""
        new_path = (*path[:-1], name)
        for statement in list(self._statements.find("under", path)):
            index = self._statements.index(statement)
            self._statements.pop(index)
            if statement.is_header:
                text = statement.text
                old_name = list(KEY_PART.finditer(text))[len(path) - 1]
                start, end = old_name.span()
                statement.text = text[:start] + spell_key_part(name) + text[end:]
            statement.path = new_path + statement.path[len(path) :]
            statement.table = new_path + statement.table[len(path) :]
            self._statements.insert(index, statement)

    def remove(self, path: Key) -> None:
        """Remove a key and all under it. Their comments stay, each on a line of its own."""
        assignment = self._assignment_holding(path)
        if assignment and assignment.path != path:
            self._edit(assignment, path, None)
            return

        statements = self._statements
        removed = list(statements.find("under", path))
        was_first = bool(removed) and removed[0].is_header and removed[0] is statements[0]
        for statement in removed:
            index = statements.index(statement)
            statements.pop(index)
            comments = comments_in(self._text_of(statement))
            statements.insert(index, *(_new_trivia(statement.indent + each) for each in comments))
            if statement.is_header and index > 0 and statements[index - 1].is_blank:
                statements.pop(index - 1)
        if was_first and statements and statements[0].is_blank:
            statements.pop(0)

    def _edit(self, assignment: Statement, path: Key, value: Any) -> None:
        if assignment not in self._edited:
            self._edited[assignment] = AssignmentEditor(assignment)
        self._edited[assignment].set(path, value)

    def _header(self, path: Key) -> Statement | None:
        defining = self._statements.find("at", path)
        return defining[0] if defining and defining[0].kind == "table" else None

    def _assignment_holding(self, path: Key) -> Statement | None:
        """Return the assignment that sets this key, or that holds it in an inline table."""
        for length in range(1, len(path) + 1):
            defining = self._statements.find("at", path[:length])
            if defining and defining[0].kind == "assignment":
                return defining[0]
        return None

    def _table_with_dotted_keys_for(self, path: Key) -> Key | None:
        """Return the outer table in which dotted keys define this one, if any do."""
        assignments = self._statements.find("dotted", path)
        return assignments[-1].table if assignments else None

    def _place_for_assignment(self, table: Key) -> tuple[int, str]:
        """Return the index and the indent for a new assignment in a table."""
        header = self._header(table)
        section_start = self._statements.index(header) + 1 if header else 0
        index = self._after_last_assignment(section_start)
        if index > section_start:
            return index, self._statements[index - 1].indent
        if header:
            return index, header.indent + self._indent_step

        # It is the first assignment at the top of the file.
        headers = self._statements.find("headers")
        if headers:
            return self._above_comments(headers[0]), ""
        return len(self._statements), ""

    def _place_for_header(self, path: Key, before: Key | None) -> int:
        """Return the index for a new header.

        It goes above its own sub-tables or the sibling that must follow it, and otherwise after
        its nearest relatives.
        """
        followers = self._statements.find("headers", path)
        if not followers and before:
            followers = self._statements.find("headers", before)
        if followers:
            return self._above_comments(followers[0])

        ancestor = path[:-1]
        while ancestor:
            relatives = self._statements.find("headers", ancestor)
            if relatives:
                return self._after_last_assignment(self._statements.index(relatives[-1]) + 1)
            ancestor = ancestor[:-1]
        return len(self._statements)

    def _after_last_assignment(self, section_start: int) -> int:
        """Return the index after the last assignment before the next header, or else the start."""
        statements = self._statements
        next_header = statements.first_from("headers", section_start)
        section_end = statements.index(next_header) if next_header else len(statements)
        last = statements.last_before("assignments", section_end)
        return max(section_start, statements.index(last) + 1 if last else 0)

    def _above_comments(self, statement: Statement) -> int:
        """Return the index at which the comments directly above a statement begin."""
        index = self._statements.index(statement)
        while index > 0 and self._statements[index - 1].is_comment:
            index -= 1
        return index

    def _indent_for_header(self, path: Key) -> str:
        siblings = self._statements.find("children", path[:-1])
        if siblings:
            return siblings[-1].indent
        if self._indents_subtables:
            for length in reversed(range(len(path))):
                defining = self._statements.find("at", path[:length])
                if defining and defining[0].is_header:
                    return defining[0].indent + self._indent_step
        return ""

    def _usual_indent_step(self) -> str:
        """Return the smallest indent in the file's tables, or two spaces if it has no tables."""
        headers = self._statements.find("headers")
        if not headers:
            return "  "
        in_tables = [each for each in self._statements.find("assignments") if each.table]
        indents = [statement.indent for statement in [*in_tables, *headers] if statement.indent]
        return min(indents, key=len, default="")


def _new_trivia(line: str) -> Statement:
    return Statement("trivia", line + "\n", is_new=True)
