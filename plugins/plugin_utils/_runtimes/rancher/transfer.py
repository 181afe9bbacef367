"""What the first login in registries.yaml costs.

It becomes an entry in containerd's `configs`, which takes all pulls off the transfer service.
"""

from __future__ import annotations

from ..._core.disruptions import Disruption
from ..._planning.draft import Draft
from ..containerd.transfer import losses_from
from .generated import LOGINS, Generated
from .registries_file import RegistriesFile


def transfer_losses(
    files: Draft, generated: Generated, old: RegistriesFile, new: RegistriesFile
) -> list[Disruption]:
    gains_first_login = not _has_login(old) and _has_login(new)
    if not gains_first_login:
        return []
    if not generated.exists or LOGINS in generated.ignored():
        return []
    return losses_from(files, generated.read(), ["registry.configs"])


def _has_login(file: RegistriesFile) -> bool:
    return any(file.login(host) for host in file.section("configs"))
