"""The role `registries`: the inventory's list, and any registry that is named besides."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.findings import BadInput
from .._features.registries.change import Registries
from .._features.registries.named import named_registries
from .._features.registries.options import read_registries
from .._planning.requests import Request
from .variables import NAMED_REGISTRIES, SETTINGS

VARIABLES = ("registries", *NAMED_REGISTRIES, "pull_secret", *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    named = named_registries(variables)
    listed = read_registries(variables, "registries")
    if not named and variables.items("registries") is None:
        message = "The role registries was given no registry."
        raise BadInput(message, "Set nodemend_registries or nodemend_registry.")

    # A registry that is named takes the place of its entry in the list.
    overridden = {registry.name for registry in named}
    registries = [registry for registry in listed if registry.name not in overridden]
    registries += named
    if not registries:
        return []
    return [Registries(registries)]
