"""The transfer service, through which containerd pulls from 2.1 on, and what is lost when it stops doing so."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core import tables
from ..._core.disruptions import Disruption
from ..._core.wording import some_of
from ..._planning.draft import Draft
from .config import Config
from .reading import FIRST_WITH_TRANSFER, LOGIN_TABLES, Reading

_VERIFIER = "io.containerd.image-verifier.v1.bindir"
_VERIFIER_DIRECTORY = "/opt/containerd/image-verifier/bin"
_TRANSFER = "io.containerd.transfer.v1.local"
# The settings that bear on a pull, with their defaults.
_PULL_SETTINGS = {
    "max_concurrent_downloads": 3,
    "concurrent_layer_fetch_buffer": 0,
    "check_platform_supported": False,
    "unpack_config": [],
}


@dataclass(frozen=True)
class LeavesTransferService(Disruption):
    causes: tuple[str, ...]
    lost: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"with {some_of(self.causes)} set, containerd takes all pulls off its transfer service, "
            f"and so no longer applies {some_of(self.lost)}"
        )

    def way_out(self) -> str:
        if set(self.causes) & set(LOGIN_TABLES):
            return "Let the kubelet keep the login, with `-e nodemend_login_store=kubelet` (`login_store: kubelet`)."
        if "registry.mirrors" in self.causes:
            return "Put mirrors in hosts.toml, with `method: hosts`."
        return ""


def transfer_losses(files: Draft, before: Reading, after: Reading) -> list[Disruption]:
    return losses_from(files, before, after.local_pull_causes())


def losses_from(files: Draft, before: Reading, causes: list[str]) -> list[Disruption]:
    """What these settings would cost a containerd that has been configured as `before`."""
    if before.config.binary < FIRST_WITH_TRANSFER or before.local_pull_causes() or not causes:
        return []
    lost = [f"the image verifier {path}" for path in _verifiers(files, before.config)]
    settings = _plugin_settings(before.config, _TRANSFER)
    for key, default in _PULL_SETTINGS.items():
        if settings.get(key, default) != default:
            lost.append(f"its setting {key}")
    return [LeavesTransferService(tuple(causes), tuple(lost))] if lost else []


def _verifiers(files: Draft, config: Config) -> list[str]:
    settings = _plugin_settings(config, _VERIFIER)
    is_disabled = any(
        _VERIFIER in document.get("disabled_plugins", ()) for document in config.documents.values()
    )
    if is_disabled or settings.get("max_verifiers") == 0:
        return []
    directory = config.layout.path(str(settings.get("bin_dir", _VERIFIER_DIRECTORY)))
    return [f"{directory}/{name}" for name in files.names(directory)]


def _plugin_settings(config: Config, plugin: str) -> dict[str, object]:
    found = [tables.get(document, ("plugins", plugin)) for document in config.documents.values()]
    return tables.merged(*(table for table in found if isinstance(table, dict)))
