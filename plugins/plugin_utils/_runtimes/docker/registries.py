"""Wanted registries on Docker, which has one switch for HTTP and unverified HTTPS, and mirrors only for Docker Hub."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Registry, by_host
from ..._formats import json_file
from ..shared import certs_directory
from ..shared.logins import LoginFiles
from . import daemon_json, verification
from .daemon_json import INSECURE, MIRRORS

if TYPE_CHECKING:
    from .planner import Docker

_ROOTS_LOGINS = "/root/.docker/config.json"


def set_registries(docker: Docker, registries: Sequence[Registry]) -> None:
    files = docker.plan.files
    insecure, mirrors = docker.effective(files, INSECURE), docker.effective(files, MIRRORS)
    for registry in registries:
        name = registry.name
        if registry.absent:
            insecure = _without(insecure, name)
            mirrors = [] if name == names.DOCKER_HUB else mirrors
            if name != names.EVERY_OTHER:
                for host in names.spellings(name):
                    files.delete_directory(f"{docker.certs_root}/{host}")
                _set_login(docker, name, Access(remove=frozenset({"login"})))
            continue
        _require_expressible(docker, registry)
        if registry.mirrors is not None and name == names.DOCKER_HUB:
            written = {each.rstrip("/"): each for each in mirrors}
            urls = (mirror.url.removesuffix("/v2") for mirror in registry.mirrors)
            mirrors = [written.get(url, url) for url in urls]
        for host, access in registry.hosts.items():
            if not _is_plain_without_entry(docker, registry, host, access):
                insecure = _with_transport(docker, insecure, host, access)
            certs_directory.edit(files, f"{docker.certs_root}/{host}", access)
        _set_login(docker, name, registry.access)
    docker.set_list(INSECURE, insecure)
    docker.set_list(MIRRORS, mirrors)
    verification.require_verification(
        docker, by_host([registry for registry in registries if not registry.absent])
    )


def _is_plain_without_entry(docker: Docker, registry: Registry, host: str, access: Access) -> bool:
    """A mirror's http:// is enough, and there an insecure entry for it would count for Docker Hub too."""
    is_mirror = registry.name == names.DOCKER_HUB and host != names.DOCKER_HUB_API
    return (
        is_mirror
        and access.transport == "http"
        and verification.shares_hub_client(docker, docker.plan.files)
    )


def _set_login(docker: Docker, name: str, access: Access) -> None:
    """Beside a kubelet, root's own file is only a copy. It follows, but gains nothing."""
    files, roots = docker.plan.files, LoginFiles([_ROOTS_LOGINS])
    if "login" in access.remove:
        docker.logins.remove(files, name)
        roots.remove(files, name)
    elif access.login:
        docker.logins.store(files, name, access.login)
        roots.rotate(
            files, name, docker.logins.get(files, name) or access.login, same_user_only=True
        )
        settings = {} if docker.kubelet else files.load(_ROOTS_LOGINS, json_file)
        if settings.get("credsStore") or name in (settings.get("credHelpers") or ()):
            message = f"root's docker command asks a credential helper about {name}, and never reads {_ROOTS_LOGINS}."
            raise Refusal(
                Code.IGNORED_CONFIG,
                message,
                "Run `docker login` as root, or take the helper out of that file.",
            )


def _without(insecure: list[str], host: str) -> list[str]:
    return [entry for entry in insecure if daemon_json.normalised(INSECURE, [entry]) != [host]]


def _with_transport(docker: Docker, insecure: list[str], host: str, access: Access) -> list[str]:
    covering = docker.insecure_entry(docker.plan.before, host)
    if access.transport in ("http", "unverified"):
        message = "Docker has one switch for both: it tries HTTPS without verification, and then plain HTTP."
        docker.plan.note(Code.ONE_SWITCH, message)
        return insecure if covering or host in insecure else [*insecure, host]
    return _without(insecure, host) if access.transport == "https" else insecure


def _require_expressible(docker: Docker, registry: Registry) -> None:
    name, access, mirrors = registry.name, registry.access, registry.mirrors or ()
    if mirrors and name != names.DOCKER_HUB:
        raise docker.unsupported(
            f"use mirrors for {name}, only for docker.io", "Name the mirror in the images instead."
        )
    if registry.fallback is False:
        raise docker.unsupported(
            "be kept from falling back to the registry itself", "Block it at the firewall."
        )
    if name == names.DOCKER_HUB and access.transport in ("http", "unverified"):
        raise docker.unsupported("make docker.io insecure", "Give it a mirror instead.")
    if name == names.DOCKER_HUB and (access.ca or access.client):
        way_out = "Trust the CA for the whole host with playbooks/fix_ca_trust.yml."
        raise docker.unsupported("use certificates of its own for docker.io", way_out)
    if any(each.client and each.transport == "unverified" for each in registry.hosts.values()):
        raise docker.unsupported(
            "send a client certificate to an unverified registry", "Give its CA instead."
        )
    for mirror in mirrors:
        if mirror.access.login:
            raise docker.unsupported(
                "log in to a mirror", "Use a mirror that is open to the nodes."
            )
        if not mirror.url.endswith("/v2") or (
            mirror.url.count("/") > 3 and docker.version < (24, 0, 8)
        ):
            raise docker.unsupported(
                f"use the path of the mirror {mirror.url}", "Serve the mirror at a host's root."
            )
        if mirror.access.ca and docker.daemon.live.get("containerd_store"):
            way_out = "Trust it for the whole host with playbooks/fix_ca_trust.yml."
            raise docker.unsupported(
                "use a mirror's own CA with the containerd image store", way_out
            )
