"""How Docker reaches each registry."""

from __future__ import annotations

from dataclasses import replace

from ..._core import names
from ..._core.route import Endpoint, Route, own_url
from ..interface.runtime import Runtime
from ..shared import certs_directory
from ..shared.logins import LoginFiles
from . import daemon_json, hosts_files
from .daemon_json import MIRRORS
from .image_store import reads_hosts_files
from .settings import DockerSettings

ROOT_LOGIN_FILE = "/root/.docker/config.json"


def pull_logins(docker: Runtime) -> LoginFiles:
    """Return the files whose logins come with a pull, since dockerd itself keeps none."""
    # With no kubelet, root's `docker pull` sends them.
    return docker.kubelet_logins or LoginFiles([ROOT_LOGIN_FILE])


def configured(settings: DockerSettings) -> set[str]:
    """Return the registries that have settings of their own."""
    files = settings.files
    registries = {entry for entry in settings.insecure if "/" not in entry}
    if settings.entries(MIRRORS):
        registries.add(names.DOCKER_HUB)
    for host in files.names(settings.certs_root):
        if files.is_directory(f"{settings.certs_root}/{host}"):
            registries.add(certs_directory.registry_of(host))
    return registries | pull_logins(settings.docker).registries(files)


def route(settings: DockerSettings, name: str) -> Route:
    if reads_hosts_files(settings) and hosts_files.has_file(settings, name):
        return _with_daemon_json(settings, name, hosts_files.hosts_of(settings).route(name))
    if name == names.EVERY_OTHER:
        return ()
    urls = []
    if name == names.DOCKER_HUB:
        for mirror in daemon_json.mirrors_as_reported(settings.entries(MIRRORS)):
            urls.append(f"{mirror}/v2")
    urls.append(own_url(name))
    return tuple(_endpoint(settings, name, url) for url in urls)


def _with_daemon_json(settings: DockerSettings, name: str, in_hosts_file: Route) -> Route:
    """Return a hosts.toml's route with the login, and with what daemon.json may add to it."""
    endpoints = list(in_hosts_file)
    if len(endpoints) == 1:
        mirrors = settings.entries(MIRRORS) if name == names.DOCKER_HUB else []
        urls = [f"{mirror}/v2" for mirror in daemon_json.mirrors_as_reported(mirrors)]
        endpoints = [*(replace(endpoints[0], url=url) for url in urls), *endpoints]
        for index, endpoint in enumerate(endpoints):
            if settings.is_insecure(endpoint.host) and not endpoint.is_http:
                endpoints[index] = replace(endpoint, verify=False, then_http=True)

    login = pull_logins(settings.docker).get(settings.files, name)
    return tuple(
        replace(endpoint, login=login) if endpoint.serves(name) else endpoint
        for endpoint in endpoints
    )


def _endpoint(settings: DockerSettings, name: str, url: str) -> Endpoint:
    host = names.host_of(url)
    is_registry_itself = url == own_url(name)
    login = None
    if is_registry_itself:
        login = pull_logins(settings.docker).get(settings.files, name)

    if url.startswith("http://"):
        return Endpoint(url)  # only a mirror can have such a URL
    if settings.is_insecure(host):
        return Endpoint(url, verify=False, then_http=is_registry_itself, login=login)
    directory = f"{settings.certs_root}/{host}"
    pems = certs_directory.read(settings.files, directory)
    missing = tuple(certs_directory.unpaired_files(settings.files, directory))
    return Endpoint(url, ca=pems.ca, client=pems.client, login=login, missing_files=missing)
