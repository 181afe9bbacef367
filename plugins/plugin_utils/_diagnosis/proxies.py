"""A proxy that was set up for pulls, where the daemon that makes them does not use it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core.route import Endpoint
from .._runtimes.interface.runtime import Runtime
from .._runtimes.microk8s.snap import ARGS
from .remedies import Remedy
from .unread_settings import UnreadSetting

_SHELL_ENVIRONMENT = "/etc/environment"
_DROP_INS = tuple(
    f"/etc/systemd/system/{name}.service.d" for name in ("docker", "containerd", "kubelet")
)
PATHS = (_SHELL_ENVIRONMENT, *_DROP_INS)

_IN_SHELL = re.compile(r"^(?:export )?https?_proxy=[\"']?\w", re.IGNORECASE | re.MULTILINE)
_IN_UNIT = re.compile(r"^[ \t]*Environment=.*\bhttps?_proxy=\w", re.IGNORECASE | re.MULTILINE)


def unused_proxies(runtime: Runtime, name: str, endpoint: Endpoint) -> Iterator[UnreadSetting]:
    """For an endpoint that cannot be reached directly."""
    files, unit = runtime.plan.before, runtime.daemon.id
    own = {variable.lower() for variable in runtime.network_environment}
    where = (
        f"in {ARGS}/containerd-env"
        if runtime.name == "microk8s"
        else f"with `systemctl edit {unit}`"
    )
    remedy = Remedy(
        f"If this registry needs the proxy, set HTTPS_PROXY and NO_PROXY {where}, and restart {unit}."
    )
    if "https_proxy" in own or ("http_proxy" in own and endpoint.is_http):
        return
    if "http_proxy" in own:
        yield UnreadSetting(
            name, f"{runtime.name} has only HTTP_PROXY, which is not used for HTTPS.", unit, remedy
        )
        return
    if _IN_SHELL.search(files.text_if_readable(_SHELL_ENVIRONMENT)):
        reason = f"A proxy is set in {_SHELL_ENVIRONMENT}, which shells read and {runtime.name} does not."
        yield UnreadSetting(name, reason, _SHELL_ENVIRONMENT, remedy)
    for directory in (each for each in _DROP_INS if not each.endswith(f"/{unit}.d")):
        for path in files.glob(f"{directory}/*.conf"):
            if _IN_UNIT.search(files.text_if_readable(path)):
                yield UnreadSetting(
                    name,
                    f"A proxy is set for another unit, but pulls are made by {unit}.",
                    path,
                    remedy,
                )
