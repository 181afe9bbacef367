"""Settings that are in force and were plainly meant for a failing registry, but do not do what their author hoped."""

from __future__ import annotations

from collections.abc import Iterator

from .._core import names
from .._core.catalogue import Code
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .._runtimes.shared.logins import LoginFiles
from . import misplaced_files, proxies
from .audits import audit_of
from .pull_trace import Attempt

_ROOT_LOGINS = "/root/.docker/config.json"
PATHS = (_ROOT_LOGINS,)


def near_misses(runtime: Runtime, name: str, failed: Attempt) -> Iterator[UnreadSetting]:
    code, endpoint = failed.code, failed.endpoint
    is_cut_off = code in (Code.DNS, Code.UNREACHABLE) and not failed.result["status"]
    lacks_a_setting = code in (Code.HTTP_REGISTRY, Code.UNTRUSTED_CA, Code.CLIENT_CERTIFICATE)
    lacks_a_login = code in (Code.UNAUTHORIZED, Code.RATE_LIMITED) and not endpoint.login
    yield from audit_of(runtime).misread_entries(name, endpoint, code)
    if (lacks_a_setting or is_cut_off) and not failed.is_mirror:
        yield from _under_another_name(runtime, name, is_cut_off)
    if lacks_a_setting or is_cut_off or lacks_a_login:
        yield from misplaced_files.settings(runtime, name)
    if code == Code.UNTRUSTED_CA:
        yield from misplaced_files.anchors(runtime, name, failed.result)
    if code == Code.HTTP_REGISTRY and not endpoint.verify:
        reason = "Verification is off for the registry, but that does not allow plain HTTP: only an http:// URL does."
        yield UnreadSetting(name, reason, endpoint.public_url)
    if lacks_a_login:
        yield from _unused_logins(runtime, name, endpoint.host)
    if is_cut_off:
        yield from proxies.unused_proxies(runtime, name, endpoint)


def _under_another_name(runtime: Runtime, name: str, is_cut_off: bool) -> Iterator[UnreadSetting]:
    """Only a mirror would have helped a registry that is out of reach."""
    files, host = runtime.plan.before, names.split_port(name)[0]
    configured = runtime.configured(files)
    for other in sorted(configured - {name}) if name not in configured else ():
        hosts = [each.host for each in runtime.route(files, other) if not each.serves(other)]
        if name in hosts and "://" not in other and not is_cut_off:
            reason = f"{name} is set up only as a mirror of {other}. Settings go by the name in the image reference."
            yield UnreadSetting(name, reason, f"the entry for {other}")
        elif names.split_port(names.host_of(other).lower())[0] == host and (
            hosts or not is_cut_off
        ):
            reason = f"The node has settings for this host under another spelling. They must be for exactly {name}."
            yield UnreadSetting(name, reason, f"the entry for {other}")


def _unused_logins(runtime: Runtime, name: str, host: str) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    if LoginFiles([_ROOT_LOGINS]).get(files, name):
        reason = "root has a `docker login` for the registry, but pulls for pods do not use it."
        yield UnreadSetting(name, reason, _ROOT_LOGINS, is_login=True)
    for other in audit_of(runtime).hosts_with_logins():
        if (
            other in names.spellings(name)
            or names.split_port(names.host_of(other))[0] == names.split_port(host)[0]
        ):
            reason = f"{runtime.engine.name} has a login under another name. It must be for the host that is contacted, {host}."
            fix = f"Move the login to {host}."
            yield UnreadSetting(
                name, reason, f"the login for {names.host_of(other)}", fix, is_login=True
            )
