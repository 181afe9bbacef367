"""Wanted registries on Docker.

It has one switch for plain HTTP and unverified HTTPS, and mirrors only for Docker Hub, unless it
reads hosts.toml.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Login, Mirror, Registry, by_host
from ..interface.runtime import Runtime
from ..shared import certs_directory
from ..shared.logins import LoginFiles, document_of
from . import daemon_json, hosts_files
from .daemon_json import INSECURE, MIRRORS
from .image_store import reads_hosts_files, reports_containerd_store, shares_hub_client
from .routes import ROOT_LOGIN_FILE, pull_logins
from .settings import before_and_after
from .verification import require_verification

_INSECURE_TRANSPORTS = ("http", "unverified")
_FIRST_WITH_MIRROR_PATHS = (24, 0, 8)
_ONE_SWITCH = (
    "Docker has one switch for both: it tries HTTPS without verification, and then plain HTTP."
)
# Beside a kubelet, root's own file is only a copy. It follows a change, but gains no login.
_ROOT_LOGINS = LoginFiles([ROOT_LOGIN_FILE])


class RegistryEditor:
    def __init__(self, docker: Runtime) -> None:
        self._docker = docker
        self._files = docker.plan.files
        self._before, self._after = before_and_after(docker)
        # The two lists are edited here, and written once at the end.
        self._to_list: dict[str, None] = {}
        self._to_unlist: set[str] = set()
        self._mirrors = self._after.entries(MIRRORS)
        self._shares_hub_client = shares_hub_client(self._after)
        self._hosts = hosts_files.hosts_of(self._after) if reads_hosts_files(self._after) else None

    def apply(self, registries: Sequence[Registry]) -> None:
        in_hosts_files = self._for_hosts_files(registries)
        for registry in registries:
            if registry.absent:
                self._remove(registry.name)
            elif registry.name in in_hosts_files:
                self._set_beside_hosts_file(registry)
            else:
                _require_expressible(self._docker, registry)
                self._set(registry)
        if self._hosts and in_hosts_files:
            editor = hosts_files.editor(self._hosts)
            editor.renew_credentials(by_host(list(in_hosts_files.values())))
            editor.set_registries(list(in_hosts_files.values()))
        self._after.set_entries(INSECURE, self._insecure_entries())
        self._after.set_entries(MIRRORS, self._mirrors)

        present = [registry for registry in registries if not registry.absent]
        by_daemon_json = [registry for registry in present if self._follows_daemon_json(registry)]
        require_verification(self._after, by_host(by_daemon_json))

    def _for_hosts_files(self, registries: Sequence[Registry]) -> dict[str, Registry]:
        if not self._hosts:
            return {}
        present = [registry for registry in registries if not registry.absent]
        return {each.name: each for each in present if hosts_files.needs_file(self._after, each)}

    def _insecure_entries(self) -> list[str]:
        kept = [
            entry
            for entry in self._after.entries(INSECURE)
            if self._to_unlist.isdisjoint(daemon_json.insecure_as_reported([entry]))
        ]
        listed = set(kept)
        return kept + [host for host in self._to_list if host not in listed]

    def _follows_daemon_json(self, registry: Registry) -> bool:
        return not self._hosts or len(self._hosts.route(registry.name)) < 2

    def _set_beside_hosts_file(self, registry: Registry) -> None:
        for mirror in registry.mirrors or ():
            _require_no_login(self._docker, mirror)
        if registry.access.transport is None and registry.name in self._before.insecure:
            self._require_no_lost_transport(registry)
        if registry.name == names.DOCKER_HUB and registry.mirrors is not None:
            self._mirrors = []
        if registry.access.transport == "https":
            self._take_off_insecure_list(registry.name)

        self._set_login(registry)

    def _require_no_lost_transport(self, registry: Registry) -> None:
        if (
            registry.mirrors
            and registry.fallback is not False
            and self._follows_daemon_json(registry)
        ):
            message = f"Once {registry.name} has mirrors, Docker ignores its entry in {INSECURE}."
            raise Refusal(Code.IGNORED_CONFIG, message, "Give its `transport` too.")

    def _remove(self, name: str) -> None:
        self._take_off_insecure_list(name)
        if name == names.DOCKER_HUB:
            self._mirrors = []
        if self._hosts:
            hosts_files.editor(self._hosts).remove_registry(name)
        if name == names.EVERY_OTHER:
            return
        for host in names.spellings(name):
            self._files.delete_directory(f"{self._after.certs_root}/{host}")
        self._remove_login(name)

    def _set(self, registry: Registry) -> None:
        if registry.name == names.DOCKER_HUB and registry.mirrors is not None:
            self._set_mirrors(registry.mirrors)
        for host, access in registry.hosts.items():
            if not self._is_http_by_url_alone(registry, host, access):
                self._set_transport(host, access.transport)
            certs_directory.edit(self._files, f"{self._after.certs_root}/{host}", access)
        self._set_login(registry)

    def _set_login(self, registry: Registry) -> None:
        if "login" in registry.access.remove:
            self._remove_login(registry.name)
        elif registry.access.login:
            self._store_login(registry.name, registry.access.login)

    def _set_mirrors(self, mirrors: Sequence[Mirror]) -> None:
        spellings = {entry.rstrip("/"): entry for entry in self._mirrors}
        self._mirrors = []
        for mirror in mirrors:
            url = mirror.url.removesuffix("/v2")
            self._mirrors.append(spellings.get(url, url))

    def _is_http_by_url_alone(self, registry: Registry, host: str, access: Access) -> bool:
        """Tell whether this is an http:// mirror that is better left off the insecure list.

        Its URL is enough, and with a shared client its entry would count for Docker Hub too.
        """
        is_mirror = registry.name == names.DOCKER_HUB and host != names.DOCKER_HUB_API
        return is_mirror and access.transport == "http" and self._shares_hub_client

    def _set_transport(self, host: str, transport: str | None) -> None:
        was_insecure = self._before.is_insecure(host)
        if transport in _INSECURE_TRANSPORTS:
            self._docker.plan.note(Code.ONE_SWITCH, _ONE_SWITCH)
            if not was_insecure:
                self._to_list[host] = None
        elif transport == "https":
            self._take_off_insecure_list(host)

    def _take_off_insecure_list(self, host: str) -> None:
        self._to_list.pop(host, None)
        self._to_unlist.add(host)

    def _remove_login(self, name: str) -> None:
        pull_logins(self._docker).remove(self._files, name)
        _ROOT_LOGINS.remove(self._files, name)

    def _store_login(self, name: str, login: Login) -> None:
        logins = pull_logins(self._docker)
        logins.store(self._files, name, login)
        with_username = logins.get(self._files, name) or login
        _ROOT_LOGINS.rotate(self._files, name, with_username, same_user_only=True)
        if not self._docker.kubelet:
            self._require_no_credential_helper(name)

    def _require_no_credential_helper(self, name: str) -> None:
        client_config = document_of(self._files, ROOT_LOGIN_FILE)
        helpers = client_config.get("credHelpers") or ()
        if client_config.get("credsStore") or name in helpers:
            message = (
                f"root's docker command asks a credential helper about {name}, "
                f"and never reads {ROOT_LOGIN_FILE}."
            )
            fix = "Run `docker login` as root, or take the helper out of that file."
            raise Refusal(Code.IGNORED_CONFIG, message, fix)


def _require_expressible(docker: Runtime, registry: Registry) -> None:
    is_hub = registry.name == names.DOCKER_HUB
    if registry.mirrors and not is_hub:
        what = f"use mirrors for {registry.name}, only for docker.io"
        raise docker.unsupported(what, "Name the mirror in the images instead.")
    if registry.fallback is False:
        what = "be kept from falling back to the registry itself"
        raise docker.unsupported(what, "Block it at the firewall.")
    if is_hub and registry.access.transport in _INSECURE_TRANSPORTS:
        raise docker.unsupported("make docker.io insecure", "Give it a mirror instead.")
    if is_hub and (registry.access.ca or registry.access.client):
        way_out = "Trust the CA for the whole host with playbooks/fix_ca_trust.yml."
        raise docker.unsupported("use certificates of its own for docker.io", way_out)
    for access in registry.hosts.values():
        if access.client and access.transport == "unverified":
            what = "send a client certificate to an unverified registry"
            raise docker.unsupported(what, "Give its CA instead.")
    for mirror in registry.mirrors or ():
        _require_usable_mirror(docker, mirror)


def _require_no_login(docker: Runtime, mirror: Mirror) -> None:
    if mirror.access.login:
        raise docker.unsupported("log in to a mirror", "Use a mirror that is open to the nodes.")


def _require_usable_mirror(docker: Runtime, mirror: Mirror) -> None:
    _require_no_login(docker, mirror)
    if not _can_use_path(docker, mirror.url):
        what = f"use the path of the mirror {mirror.url}"
        raise docker.unsupported(what, "Serve the mirror at a host's root.")
    if mirror.access.ca and reports_containerd_store(docker.daemon):
        way_out = "Trust it for the whole host with playbooks/fix_ca_trust.yml."
        raise docker.unsupported("use a mirror's own CA with the containerd image store", way_out)


def _can_use_path(docker: Runtime, api_root: str) -> bool:
    if not api_root.endswith("/v2"):
        return False  # Docker adds that itself
    has_path_before_v2 = api_root.count("/") > 3
    return not has_path_before_v2 or docker.version >= _FIRST_WITH_MIRROR_PATHS
