"""migrate_containerd: legacy registry tables to hosts.toml, optionally proven by a pull."""

from __future__ import annotations

from .._plan import Request
from .._requests.migration import MigrateContainerd
from .._requests.registries import Registries
from .._wanted.fields import Fields
from .._wanted.variables import SETTINGS, named_registries

VARIABLES = ("image", *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    proven = named_registries(variables)
    return [MigrateContainerd(), *([Registries(proven, "containerd")] if proven else [])]
