"""A list or a mapping that arrives as YAML text, as from a survey or from a block after `|`."""

from __future__ import annotations

import json
from typing import Any

import yaml

from ...module_utils import _limits as limits
from .findings import BadInput, require_within
from .json_text import too_deep


class _Loader(yaml.SafeLoader):
    """It refuses what would be dropped in silence, or grow without a limit."""

    _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise _Unwanted("an alias (*)", self.line)
        if self._depth > limits.NESTING.most:
            raise RecursionError
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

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
    require_within(limits.TEXT, len(text), label, "Give it as data, not as text.")
    try:
        return json.loads(json.dumps(yaml.load(text, _Loader), default=str))
    except _Unwanted as unwanted:
        raise BadInput(f"{label} has {unwanted}.", "Write each value out, once.") from None
    except RecursionError:
        raise too_deep(label) from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        place = ""
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            place = f" at line {error.problem_mark.line + 1}"
        fix = "Indent with spaces, and put a value in quotes if it has `: ` or starts with a sign."
        raise BadInput(f"{label} is text that is not valid YAML or JSON{place}.", fix) from None
