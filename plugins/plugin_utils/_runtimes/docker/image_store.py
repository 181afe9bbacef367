"""Whether Docker keeps its images in containerd, which changes how it pulls them."""

from __future__ import annotations

from ..._planning.daemon import Daemon
from .settings import DockerSettings

STORE_FEATURE = "containerd-snapshotter"
_FIRST_WITH_ONE_HUB_CLIENT = (28,)
_FIRST_WITH_STORE_BY_DEFAULT = (29,)


def reports_containerd_store(daemon: Daemon) -> bool:
    return "containerd_store" in daemon.live and bool(daemon.live["containerd_store"])


def shares_hub_client(settings: DockerSettings) -> bool:
    """Tell whether Docker Hub and its mirrors have one TLS client between them."""
    if settings.docker.version < _FIRST_WITH_ONE_HUB_CLIENT:
        return False
    return _uses_containerd_store(settings)


def reads_hosts_files(settings: DockerSettings) -> bool:
    """Tell whether it reads hosts.toml in certs.d. The same release brought both."""
    return shares_hub_client(settings)


def _uses_containerd_store(settings: DockerSettings) -> bool:
    choice = _explicit_choice(settings)
    if choice is not None:
        return choice
    docker = settings.docker
    before = DockerSettings(docker, docker.plan.before)
    if docker.daemon.is_ready and _explicit_choice(before) is None:
        return reports_containerd_store(docker.daemon)
    return docker.version >= _FIRST_WITH_STORE_BY_DEFAULT


def _explicit_choice(settings: DockerSettings) -> bool | None:
    """Return whether a flag or daemon.json turns the store on or off, or None if neither does."""
    for flag in settings.flags.all("feature"):
        name, _equals, value = (flag.value or "").partition("=")
        if name == STORE_FEATURE:
            return value != "false"
    features = settings.stated.get("features")
    if isinstance(features, dict) and STORE_FEATURE in features:
        return bool(features[STORE_FEATURE])
    return None
