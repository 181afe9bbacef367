"""Files that name a failing registry or hold its CA, under a name or in a place where nothing reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from ...module_utils._files import Json
from .._core import certificates
from .._features.ca_trust import audit as ca_trust_audit
from .._planning.snapshot import NeedMore
from .._runtimes.containerd.planner import Containerd
from .._runtimes.docker.planner import Docker
from .._runtimes.interface.runtime import Runtime
from .._runtimes.microk8s.snap import ARGS
from .._runtimes.rancher.planner import Rancher
from .remedies import Remedy
from .unread_settings import CONTAINERD, DAEMON_JSON, UnreadSetting

_RANCHER = tuple(
    f"/etc/rancher/{folder}{name}.{suffix}"
    for folder in ("k3s/", "rke2/", "")
    for name in ("registries", "registry")
    for suffix in ("yaml", "yml")
)
_DOCKER_OPTIONS = ("/etc/default/docker", "/etc/sysconfig/docker", "/root/.docker/daemon.json")
_MICROK8S_DOCKER = f"{ARGS}/docker-daemon.json"
PATHS = (*_RANCHER, *_DOCKER_OPTIONS, _MICROK8S_DOCKER)


def settings(runtime: Runtime, name: str) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    if name in runtime.configured(files):
        return
    mention = re.compile(
        rf"(?im)^(?!.*no[_-]proxy)[^#\n]*(?<![\w.-]){re.escape(name)}(?![\w.-]|:\d)"
    )
    for path, proper in _candidates(runtime, name):
        if path not in runtime.config_files(files) and mention.search(files.text_if_readable(path)):
            reason = (
                f"{path} names the registry, but {runtime.name} takes such settings from {proper}."
            )
            yield UnreadSetting(name, reason, path, Remedy(f"Move them to {proper}."))


def _candidates(runtime: Runtime, name: str) -> Iterator[tuple[str, str]]:
    """Each with the file that does count."""
    files = runtime.plan.before
    if isinstance(runtime, Rancher):
        yield from ((path, runtime.options(files).registries_path) for path in _RANCHER)
    elif isinstance(runtime, Docker):
        paths = [DAEMON_JSON, *_DOCKER_OPTIONS]
        with suppress(NeedMore):  # not worth a look of its own
            paths += files.glob("/etc/docker/*.json") + files.glob("/etc/docker/*.conf")
        yield from ((path, runtime.config_path) for path in dict.fromkeys(paths))
    elif isinstance(runtime, Containerd):
        roots = runtime.read(files).hosts.roots
        proper = f"{roots[0]}/{name}/hosts.toml" if roots else runtime.layout.config
        paths = [
            f"{root}/{each}"
            for root in (*roots, CONTAINERD)
            for each in ("hosts.toml", f"{name}.toml")
        ]
        yield from ((path, proper) for path in (*paths, _MICROK8S_DOCKER))


def anchors(runtime: Runtime, name: str, result: Json) -> Iterator[UnreadSetting]:
    """A CA in the host's drop folder counts only once the bundle has been rebuilt."""
    issuers = {each.issuer for each in certificates.presented(result)}
    for certificate, path in ca_trust_audit.host_anchors(runtime.plan).items() if issuers else ():
        if certificate.subject in issuers:
            reason = (
                "The host has a CA of that issuer's name, which is not in force: the bundle was not rebuilt, "
                "the file does not end in .crt as Debian requires, or it is an older CA."
            )
            yield UnreadSetting(
                name,
                reason,
                path,
                Remedy("Install the current CA with playbooks/fix_ca_trust.yml."),
            )
