"""migrate_containerd: legacy registry tables to hosts.toml, optionally proven by a pull."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.migrate_containerd import MigrateContainerd
from .._features.registries.change import Registries
from .._features.registries.named import named_registries
from .._planning.requests import Request
from .variables import SETTINGS

VARIABLES = ("image", "pull_secret", *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    to_prove = named_registries(variables)
    if not to_prove:
        return [MigrateContainerd()]
    return [MigrateContainerd(), Registries(to_prove, "containerd")]
