"""Registry entries that containerd reads without complaint, and takes otherwise than they were meant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...._core import names
from ...._core.catalogue import Code
from ...._core.route import Endpoint, Route
from ...interface.unread_setting import UnreadSetting
from ...shared import certs_directory
from ..config import REGISTRY
from ..hosts_file import Entry, HostsFile
from ..legacy import api_root, ends_in_lone_slash
from ..planner import Containerd

_HOST_KEYS = (
    "capabilities",
    "ca",
    "client",
    "skip_verify",
    "header",
    "override_path",
    "dial_timeout",
)
_TLS_KEYS = ("insecure_skip_verify", "ca_file", "cert_file", "key_file")
_AUTH_KEYS = ("username", "password", "auth", "identitytoken")
_LOGIN_WORDS = ("auth", "user", "pass", "token", "cred")


def as_taken(runtime: Containerd, name: str, image: names.Image | None, route: Route) -> Route:
    """Planners keep an entry as it was meant. A walk must take it as containerd does."""
    is_by_digest = image is not None and ":" in image.reference
    rootless = _rootless(runtime, name)
    kept = (each for each in route if each.resolves or is_by_digest)
    return tuple(
        replace(each, url=each.url.removesuffix("/v2")) if each.url in rootless else each
        for each in kept
    )


def _hosts_file(runtime: Containerd, name: str) -> HostsFile:
    return runtime.read(runtime.plan.before).hosts.in_force(name)


def _without_resolve(runtime: Containerd, name: str) -> set[str]:
    route = runtime.route(runtime.plan.before, name)
    return {each.url for each in route} - {each.url for each in route if each.resolves}


def _rootless(runtime: Containerd, name: str) -> list[str]:
    written = (
        runtime.read(runtime.plan.before).legacy.endpoints(name)
        if runtime.version >= (1, 3)
        else []
    )
    return [api_root(each, runtime.version) for each in written if ends_in_lone_slash(each)]


def wrong_paths(runtime: Containerd, name: str, endpoint: Endpoint) -> Iterator[UnreadSetting]:
    """Why an endpoint may lack every image."""
    if f"{endpoint.url}/v2" in _rootless(runtime, name):
        reason = "An endpoint ends in a slash, which containerd takes for its whole path, so it asks without /v2."
        fix = "Remove the slash, and restart containerd."
        yield UnreadSetting(
            name,
            reason,
            f"{runtime.layout.config}: {endpoint.public_url}/",
            fix,
            is_decisive=True,
        )
    file = _hosts_file(runtime, name)
    if "/v2/" in endpoint.url and any(
        each.api_root == endpoint.url and _gains_v2(each) for each in file.entries
    ):
        reason = "A host's URL has a path below /v2 but no `override_path`, so containerd adds /v2 again."
        fix = "Add `override_path = true` to that host. No restart is needed."
        yield UnreadSetting(name, reason, file.path, fix, is_decisive=True)


def _gains_v2(entry: Entry) -> bool:
    return not (entry.url or "").rstrip("/").endswith("/v2") and not entry.fields.get(
        "override_path"
    )


def misread(
    runtime: Containerd, name: str, endpoint: Endpoint, code: str | None
) -> Iterator[UnreadSetting]:
    """What may account for this failure of an endpoint."""
    file = _hosts_file(runtime, name)
    if code in (Code.IMAGE_NOT_FOUND, Code.UNREACHABLE):
        yield from wrong_paths(runtime, name, endpoint)
    if code in (
        Code.HTTP_REGISTRY,
        Code.UNTRUSTED_CA,
        Code.DNS,
        Code.UNREACHABLE,
    ) and _without_resolve(runtime, name):
        reason = "A host lacks the capability `resolve`, so containerd does not ask it for tags."
        fix = 'Add "resolve" to its `capabilities`. No restart is needed.'
        yield UnreadSetting(name, reason, file.path, fix, is_decisive=True)
    if code == Code.UNTRUSTED_CA:
        yield from _unused_trust(runtime, name, endpoint, file)
    if code in (
        Code.HTTP_REGISTRY,
        Code.UNTRUSTED_CA,
        Code.CLIENT_CERTIFICATE,
        Code.DNS,
        Code.UNREACHABLE,
        Code.UNAUTHORIZED,
    ):
        yield from _unknown_keys(runtime, name, endpoint, is_login=code == Code.UNAUTHORIZED)


def _unused_trust(
    runtime: Containerd, name: str, endpoint: Endpoint, file: HostsFile
) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    if endpoint.ca or not runtime.read(files).hosts.directory(name):
        return
    if not endpoint.serves(name) and (
        file.server.ca_files or file.server.fields.get("skip_verify")
    ):
        reason = "`ca` and `skip_verify` at the top of a hosts.toml are for its server, and not for its mirrors."
        fix = "Put them in the mirror's own [host] table. No restart is needed."
        yield UnreadSetting(name, reason, file.path, fix, is_decisive=True)
    elif loose := certs_directory.ca_files(files, file.directory):
        reason = "Beside a hosts.toml, containerd reads a CA file only if `ca` names it."
        yield UnreadSetting(
            name, reason, f"{file.directory}/{loose[0]}", ("Name it as that host's `ca`.")
        )


def _unknown_keys(
    runtime: Containerd, name: str, endpoint: Endpoint, *, is_login: bool
) -> Iterator[UnreadSetting]:
    file, get = _hosts_file(runtime, name), runtime.read(runtime.plan.before).config.get
    mirror, own = (*REGISTRY, "mirrors", name), (*REGISTRY, "configs", endpoint.host)
    tables: list[tuple[str, Any, tuple[str, ...]]] = [
        (file.path, each.fields, _HOST_KEYS) for each in file.entries
    ]
    legacy = {
        mirror: ("endpoint",),
        own: ("tls", "auth"),
        (*own, "tls"): _TLS_KEYS,
        (*own, "auth"): _AUTH_KEYS,
    }
    tables += [(runtime.layout.config, get(key), known) for key, known in legacy.items()]
    for path, table, known in tables:
        unknown = [key for key in table or () if key.lower() not in known]
        keys = [
            key for key in unknown if is_login == any(word in key.lower() for word in _LOGIN_WORDS)
        ]
        if not keys:
            continue
        reason = f"containerd ignores unknown keys in a registry's entry. There it knows {', '.join(known)}."
        if is_login and path == file.path:
            reason = "A hosts.toml cannot hold a user name and password, and containerd ignores those in it."
        fix = (
            "Give a login with nodemend_username and nodemend_password."
            if is_login
            else "Correct them."
        )
        yield UnreadSetting(name, reason, f"{path}: {', '.join(keys[:5])}", fix, is_login=is_login)
