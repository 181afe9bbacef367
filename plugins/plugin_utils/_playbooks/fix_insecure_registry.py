"""fix_insecure_registry: the named registries, by the most secure transport that works."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.inventory import ca_as_given
from .._features.registries.inventory import RememberedRegistries
from .._features.registries.named import named_registries
from .._features.registries.suggestion import SuggestRegistries
from .._planning.requests import Request
from .variables import NAMED_REGISTRIES, SETTINGS

VARIABLES = (*NAMED_REGISTRIES, "pull_secret", *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    registries = named_registries(variables, default_transport="detect")
    if not registries:
        return [SuggestRegistries()]
    return [RememberedRegistries(registries, ca_as_given(variables))]
