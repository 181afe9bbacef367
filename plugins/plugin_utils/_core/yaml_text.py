"""A list or a mapping that arrives as YAML text, as from a survey or from a block after `|`."""

from __future__ import annotations

import json
from typing import Any

import yaml

from .findings import BadInput

_MOST_CHARACTERS = 1024 * 1024


class _Loader(yaml.SafeLoader):
    """It refuses what would be dropped in silence, or grow without a limit."""

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise _Unwanted("an alias (*)", self.line)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise _Unwanted("a key twice in the mapping that starts", node.start_mark.line)
        return mapping


class _Unwanted(Exception):
    def __init__(self, what: str, line: int) -> None:
        super().__init__(f"{what} on line {line + 1}")


def read_yaml(text: str, label: str) -> Any:
    """Return the text's value in JSON's types. No error quotes the text, which may hold secrets."""
    if len(text) > _MOST_CHARACTERS:
        raise BadInput(f"{label} is a text of more than 1 MiB.", "Give it as data, not as text.")
    try:
        return json.loads(json.dumps(yaml.load(text, _Loader), default=str))
    except _Unwanted as unwanted:
        raise BadInput(f"{label} has {unwanted}.", "Write each value out, once.") from None
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        place = ""
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            place = f" at line {error.problem_mark.line + 1}"
        fix = "Indent with spaces, and put a value in quotes if it has `: ` or starts with a sign."
        raise BadInput(f"{label} is text that is not valid YAML or JSON{place}.", fix) from None
