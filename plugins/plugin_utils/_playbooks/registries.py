"""The role `registries`: the inventory's list, and any registry that is named besides."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.findings import BadInput
from .._features.registries.change import Registries
from .._features.registries.named import named_registries
from .._features.registries.options import read_registries
from .._planning.requests import Request
from .variables import NAMED_REGISTRIES, SETTINGS

VARIABLES = ("registries", *NAMED_REGISTRIES, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    named = named_registries(variables)
    listed = [
        each
        for each in read_registries(variables, "registries")
        if all(each.name != one.name for one in named)
    ]
    if not named and variables.items("registries") is None:
        raise BadInput(
            "The role registries was given no registry.",
            "Set nodemend_registries or nodemend_registry.",
        )
    return [Registries(listed + named)] if listed or named else []
