"""Registry settings that someone wrote on the node, and that the runtime in use does not read."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from .._core import names
from .._core.catalogue import Code
from .._core.disruptions import describe_all
from .._core.findings import Finding, Refusal, Severity
from .._formats import json_file
from .._planning.draft import Draft
from .._runtimes.containerd.hosts import DEFAULT_DIRECTORY
from .._runtimes.containerd.planner import Containerd
from .._runtimes.docker.daemon_json import INSECURE, MIRRORS
from .._runtimes.interface.runtime import Runtime
from .remedies import Remedy

DAEMON_JSON = "/etc/docker/daemon.json"
DOCKER_CERTS = "/etc/docker/certs.d"
CONTAINERD = "/etc/containerd"
CONTAINERD_CERTS = f"{CONTAINERD}/certs.d"
_REGISTRIES_CONF = "/etc/containers/registries.conf"
PATHS = (
    DAEMON_JSON,
    DOCKER_CERTS,
    CONTAINERD_CERTS,
    CONTAINERD,
    _REGISTRIES_CONF,
    f"{_REGISTRIES_CONF}.d",
)

_REGISTRY_TABLE = re.compile(
    r"""^[ \t]*\[plugins\.[^#\n]*registry\.(?:mirrors|configs)\.["']([^"'\n]+)""", re.MULTILINE
)
_LOCATION = re.compile(r"""^[ \t]*location[ \t]*=[ \t]*["']([^"'/\n]+)""", re.MULTILINE)
_OWNERS = {
    "docker": "Docker",
    "containerd": "the host's own containerd",
    "crio": "CRI-O and Podman",
}
_SET_IT_AGAIN = Remedy(
    "If pods need these settings, put them in nodemend_registries and run playbooks/apply.yml."
)


@dataclass(frozen=True)
class UnreadSetting:
    registry: str
    reason: str
    place: str
    remedy: Remedy = _SET_IT_AGAIN
    severity: Severity = "note"  # while no pull is seen to fail for it
    code: Code = Code.IGNORED_CONFIG
    is_login: bool = False
    is_decisive: bool = False  # no playbook mends the symptom while this stands
    reader: str | None = None  # the runtime that does read it

    def covers(self, name: str) -> bool:
        return self.registry in (name, names.EVERY_OTHER)

    @property
    def finding(self) -> Finding:
        evidence = (
            self.place if self.registry in self.place else f"{self.place} (for {self.registry})"
        )
        if self.remedy.disruptions:
            evidence += f" (with the fix, {describe_all(self.remedy.disruptions)})"
        return Finding(self.code, self.severity, self.reason, self.remedy.fix, evidence)


def registry_directories(files: Draft, root: str) -> Iterator[tuple[str, str]]:
    """Each registry with a directory below `root` that holds something, and that directory."""
    for entry in files.names(root):
        if files.is_directory(directory := f"{root}/{entry}") and files.names(directory):
            name = (
                names.EVERY_OTHER
                if entry == DEFAULT_DIRECTORY
                else re.sub(r"_(\d+)_$", r":\1", entry)
            )
            yield names.canonical(name), directory


def tables_in(files: Draft, path: str) -> list[str]:
    return list(
        dict.fromkeys(map(names.canonical, _REGISTRY_TABLE.findall(files.text_if_readable(path))))
    )


def of_other_runtimes(runtime: Runtime) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    read = runtime.read(files).listed_roots if isinstance(runtime, Containerd) else []
    found: list[tuple[str, str, str]] = []
    if runtime.name != "docker":
        found += [("docker", name, DAEMON_JSON) for name in _in_daemon_json(files)]
    if runtime.name not in ("docker", "crio") and DOCKER_CERTS not in read:
        found += [("docker", *each) for each in registry_directories(files, DOCKER_CERTS)]
    if runtime.name != "containerd":
        config = f"{CONTAINERD}/config.toml"
        found += [("containerd", name, config) for name in tables_in(files, config)]
        if CONTAINERD_CERTS not in read:
            found += [
                ("containerd", *each) for each in registry_directories(files, CONTAINERD_CERTS)
            ]
    if runtime.name != "crio":
        for path in (_REGISTRIES_CONF, *files.glob(f"{_REGISTRIES_CONF}.d/*.conf")):
            found += [
                ("crio", name, path) for name in _LOCATION.findall(files.text_if_readable(path))
            ]
    for owner, name, place in found:
        where = posixpath.dirname(place) if files.is_directory(place) else place
        reason = f"{where} is for {_OWNERS[owner]}. Pulls here go through {runtime.name}, which does not read it."
        yield UnreadSetting(name, reason, place, reader=owner)


def _in_daemon_json(files: Draft) -> Iterator[str]:
    with suppress(Refusal):
        settings = files.load(DAEMON_JSON, json_file)
        if isinstance(insecure := settings.get(INSECURE), list):
            yield from (
                names.host_of(str(entry))
                for entry in insecure
                if not re.search(r"/\d+$", str(entry))
            )
        if settings.get(MIRRORS):
            yield names.DOCKER_HUB
