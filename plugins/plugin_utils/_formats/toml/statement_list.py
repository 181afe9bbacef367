"""A file's statements in their order, indexed so that no edit takes a pass over them."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Literal

from ..._core.tables import Key
from .statements import Rank, Statement

Group = Literal[
    "at",  # the statements that define exactly this key
    "under",  # those that define it, or anything inside it
    "headers",  # the headers among those
    "assignments",  # the assignments among those
    "children",  # the headers of the tables directly inside it
    "dotted",  # the assignments that define this table by dotted keys, from an outer one
]

_rank_of = attrgetter("rank")


class StatementList:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self._all = list(statements)
        self._groups: dict[tuple[Group, Key], list[Statement]] = defaultdict(list)
        for index, statement in enumerate(self._all):
            statement.rank = (index,)
            for group in _groups_of(statement):
                self._groups[group].append(statement)

    def __len__(self) -> int:
        return len(self._all)

    def __iter__(self) -> Iterator[Statement]:
        return iter(self._all)

    def __getitem__(self, index: int) -> Statement:
        return self._all[index]

    def index(self, statement: Statement) -> int:
        return _position(self._all, statement)

    def find(self, group: Group, path: Key = ()) -> Sequence[Statement]:
        """Return a group in the file's order. It follows later edits."""
        return self._groups.get((group, path), ())

    def last_before(self, group: Group, index: int) -> Statement | None:
        members = self.find(group)
        count = self._count_before(members, index)
        return members[count - 1] if count else None

    def first_from(self, group: Group, index: int) -> Statement | None:
        members = self.find(group)
        count = self._count_before(members, index)
        return members[count] if count < len(members) else None

    def _count_before(self, members: Sequence[Statement], index: int) -> int:
        return _position(members, self._all[index]) if index < len(self._all) else len(members)

    def insert(self, index: int, *statements: Statement) -> None:
        for position, statement in enumerate(statements, start=index):
            statement.rank = self._rank_at(position)
            self._all.insert(position, statement)
            for group in _groups_of(statement):
                bisect.insort(self._groups[group], statement, key=_rank_of)

    def pop(self, index: int) -> Statement:
        statement = self._all.pop(index)
        for group in _groups_of(statement):
            members = self._groups[group]
            del members[_position(members, statement)]
        return statement

    def _rank_at(self, index: int) -> Rank:
        """Return a rank that sorts between two neighbours, so that no other need change."""
        if index == len(self._all):
            return (self._all[-1].rank[0] + 1,) if self._all else (0,)
        above = self._all[index].rank
        if index == 0:
            return (above[0] - 1,)
        below = self._all[index - 1].rank
        for length in range(1, len(below) + 1):
            successor = (*below[: length - 1], below[length - 1] + 1)
            if successor < above:
                return successor
        if above[: len(below)] == below:
            return (*below, above[len(below)] - 1)
        return (*below, 0)


def _position(members: Sequence[Statement], statement: Statement) -> int:
    return bisect.bisect_left(members, statement.rank, key=_rank_of)


def _groups_of(statement: Statement) -> Iterator[tuple[Group, Key]]:
    if statement.kind == "trivia":
        return
    path = statement.path
    yield "at", path
    for length in range(len(path) + 1):
        yield "under", path[:length]
        yield "headers" if statement.is_header else "assignments", path[:length]
        if length > len(statement.table):
            yield "dotted", path[:length]
    if statement.is_header:
        yield "children", path[:-1]
