"""Settings that are in force and were plainly meant for a failing registry, but do not do what their author hoped."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .. import _names as names
from .._runtimes.base import Runtime
from .._runtimes.containerd.planner import Containerd
from .._runtimes.logins import LoginFiles
from .remedies import Remedy
from .strays import Stray, text_of
from .walk import Attempt

_ROOT_LOGINS = "/root/.docker/config.json"
_SHELL_ENVIRONMENT = "/etc/environment"
PATHS = (_ROOT_LOGINS, _SHELL_ENVIRONMENT)

_PROXY_VARIABLE = re.compile(r"^(?:export )?https?_proxy=[\"']?\w", re.IGNORECASE | re.MULTILINE)


def near_misses(runtime: Runtime, name: str, failed: Attempt) -> Iterator[Stray]:
    code = failed.code
    if code in ("http-registry", "untrusted-ca", "client-certificate") and not failed.is_mirror:
        yield from _under_another_name(runtime, name)
    if code == "http-registry" and not failed.endpoint.verify:
        reason = "Verification is off for the registry, but that does not allow plain HTTP: only an http:// URL does."
        yield Stray(name, reason, failed.endpoint.url)
    if code in ("unauthorized", "rate-limited") and not failed.endpoint.login:
        yield from _unused_logins(runtime, name, failed.endpoint.host)
    has_proxy = any(variable.lower() in ("http_proxy", "https_proxy") for variable in runtime.network_environment)
    is_cut_off = code in ("dns", "unreachable") and not has_proxy
    if is_cut_off and _PROXY_VARIABLE.search(text_of(runtime.plan.before, _SHELL_ENVIRONMENT)):
        reason = f"A proxy is set in {_SHELL_ENVIRONMENT}, which shells read and {runtime.name} does not."
        fix = f"If this registry needs it, set HTTPS_PROXY and NO_PROXY with `systemctl edit {runtime.daemon.id}`."
        yield Stray(name, reason, _SHELL_ENVIRONMENT, Remedy(fix))


def _under_another_name(runtime: Runtime, name: str) -> Iterator[Stray]:
    files, host = runtime.plan.before, names.split_port(name)[0]
    configured = runtime.configured(files)
    for other in sorted(configured - {name}) if name not in configured else ():
        if any(each.host == name for each in runtime.route(files, other)):
            reason = f"{name} is set up only as a mirror of {other}. Settings go by the name in the image reference."
            yield Stray(name, reason, f"the entry for {other}")
        elif names.split_port(names.host_of(other).lower())[0] == host:
            reason = f"The node has settings for this host under another spelling. They must be for exactly {name}."
            yield Stray(name, reason, f"the entry for {other}")


def _unused_logins(runtime: Runtime, name: str, host: str) -> Iterator[Stray]:
    files = runtime.plan.before
    if LoginFiles([_ROOT_LOGINS]).get(files, name):
        reason = "root has a `docker login` for the registry, but pulls for pods do not use it."
        yield Stray(name, reason, _ROOT_LOGINS, is_login=True)
    for other in sorted(runtime.read(files).auth.hosts) if isinstance(runtime, Containerd) else ():
        if other in names.spellings(name) or names.split_port(names.host_of(other))[0] == names.split_port(host)[0]:
            reason = f"containerd has a login under another name. It must be for the host that is contacted, {host}."
            yield Stray(name, reason, f"the login for {names.host_of(other)}", is_login=True)
