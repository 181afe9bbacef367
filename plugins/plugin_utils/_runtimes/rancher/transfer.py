"""A login in registries.yaml becomes a `configs` entry, which takes containerd's pulls off its transfer service."""

from __future__ import annotations

from ..._core.disruptions import Disruption
from ..._planning.draft import Draft
from ..containerd.transfer import losses_from
from .generated import LOGINS, Generated
from .registries_file import RegistriesFile


def transfer_losses(
    files: Draft, generated: Generated, old: RegistriesFile, new: RegistriesFile
) -> list[Disruption]:
    if (
        _has_login(old)
        or not _has_login(new)
        or not generated.exists
        or LOGINS in generated.ignored()
    ):
        return []
    return losses_from(files, generated.read(), ["registry.configs"])


def _has_login(file: RegistriesFile) -> bool:
    return any(file.login(host) for host in file.section("configs"))
