"""fix_proxy, and the role runtime_proxy."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.runtime_proxy.change import RememberedProxy
from .._features.runtime_proxy.options import read_variables
from .._planning.requests import Request
from .variables import PROXY, SETTINGS

VARIABLES = (*PROXY, "state", "registry", "image", "pull_secret", *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    return [RememberedProxy(read_variables(variables))]
