"""A proxy that was set up for pulls, where the daemon that makes them does not use it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core.route import Endpoint
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .._runtimes.table import declarations
from .audits import audit_of

_SHELL_ENVIRONMENT = "/etc/environment"

_IN_SHELL = re.compile(r"^(?:export )?https?_proxy=[\"']?\w", re.IGNORECASE | re.MULTILINE)
_IN_UNIT = re.compile(r"^[ \t]*Environment=.*\bhttps?_proxy=\w", re.IGNORECASE | re.MULTILINE)


def unused_proxies(runtime: Runtime, name: str, endpoint: Endpoint) -> Iterator[UnreadSetting]:
    """Yield the proxies that might have served an endpoint which cannot be reached directly."""
    files = runtime.plan.before
    unit = runtime.daemon.id
    variables = {variable.lower() for variable in runtime.network_environment}
    if "https_proxy" in variables or ("http_proxy" in variables and endpoint.is_http):
        return

    fix = (
        "If this registry needs the proxy, set HTTPS_PROXY and NO_PROXY "
        f"{audit_of(runtime).where_to_set_proxy()}, and restart {unit}."
    )
    if "http_proxy" in variables:
        reason = f"{runtime.name} has only HTTP_PROXY, which is not used for HTTPS."
        yield UnreadSetting(name, reason, unit, fix)
        return

    if _IN_SHELL.search(files.text_if_readable(_SHELL_ENVIRONMENT)):
        reason = (
            f"A proxy is set in {_SHELL_ENVIRONMENT}, "
            f"which shells read and {runtime.name} does not."
        )
        yield UnreadSetting(name, reason, _SHELL_ENVIRONMENT, fix)

    reason = f"A proxy is set for another unit, but pulls are made by {unit}."
    for directory in _drop_in_directories():
        if directory.endswith(f"/{unit}.d"):
            continue
        for path in files.glob(f"{directory}/*.conf"):
            if _IN_UNIT.search(files.text_if_readable(path)):
                yield UnreadSetting(name, reason, path, fix)


def paths() -> list[str]:
    return [_SHELL_ENVIRONMENT, *_drop_in_directories()]


def _drop_in_directories() -> list[str]:
    units = [declaration.proxy_unit for declaration in declarations() if declaration.proxy_unit]
    return [f"/etc/systemd/system/{unit}.d" for unit in (*units, "kubelet.service")]
