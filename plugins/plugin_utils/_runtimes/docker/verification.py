"""Where Docker skips the check of a certificate without that host being listed as insecure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..._core import names
from ..._core.disruptions import Disruption
from ..._core.registry import Access
from ..._planning import services
from ..._planning.draft import Draft
from ..shared import insecure_ranges
from ..shared.insecure_ranges import LOOPBACK_V4, LOOPBACK_V6, Network
from . import daemon_json
from .daemon_json import INSECURE, MIRRORS

if TYPE_CHECKING:
    from .planner import Docker

_STORE_FEATURE = "containerd-snapshotter"
_FIRST_WITH_ONE_CLIENT = (28,)
_FIRST_WITH_STORE_BY_DEFAULT = (29,)
_HUB_WAY_OUT = (
    "Give the mirror a certificate that the host trusts (playbooks/fix_ca_trust.yml), or reach it by an http:// URL."
    f" Either way, keep it and Docker Hub off loopback and out of {INSECURE}."
)


@dataclass(frozen=True)
class UnverifiesDockerHub(Disruption):
    reason: str

    def describe(self) -> str:
        return f"Docker would stop checking Docker Hub's own certificate, since {self.reason}"

    def way_out(self) -> str:
        return _HUB_WAY_OUT


def shares_hub_client(docker: Docker, files: Draft) -> bool:
    """With the containerd image store, Docker Hub and its mirrors have one TLS client between them."""
    return docker.version >= _FIRST_WITH_ONE_CLIENT and _uses_containerd_store(docker, files)


def _uses_containerd_store(docker: Docker, files: Draft) -> bool:
    stated = _stated_store(docker, files)
    if stated is not None:
        return stated
    if docker.daemon.is_ready and _stated_store(docker, docker.plan.before) is None:
        return bool(docker.daemon.live.get("containerd_store"))
    return docker.version >= _FIRST_WITH_STORE_BY_DEFAULT


def _stated_store(docker: Docker, files: Draft) -> bool | None:
    for flag in services.next_flags(files, docker.daemon).all("feature"):
        name, _equals, value = (flag.value or "").partition("=")
        if name == _STORE_FEATURE:
            return value != "false"
    features = docker.settings(files).get("features")
    return (
        bool(features[_STORE_FEATURE])
        if isinstance(features, dict) and _STORE_FEATURE in features
        else None
    )


def guard_docker_hub(docker: Docker) -> None:
    plan = docker.plan
    if not plan.files.changes() or not shares_hub_client(docker, plan.files):
        return
    was_shared = shares_hub_client(docker, plan.before)
    hosts = _hub_hosts(docker, plan.files)
    if was_shared and _networks(docker, plan.before) == _networks(docker, plan.files):
        hosts = [host for host in hosts if host not in _hub_hosts(docker, plan.before)]
    insecure_ranges.look_up(plan, hosts)
    reason = _why_hub_is_unverified(docker, plan.files)
    if reason is None or names.DOCKER_HUB_API in _entries(docker, plan.files) - _entries(
        docker, plan.before
    ):
        return
    if was_shared:
        insecure_ranges.look_up(plan, _hub_hosts(docker, plan.before))
    if not (was_shared and _why_hub_is_unverified(docker, plan.before)):
        plan.disruptions.append(UnverifiesDockerHub(reason))


def require_verification(docker: Docker, wanted: Mapping[str, Access]) -> None:
    """Call it after the edits, which take a host's own entry off the insecure list."""
    plan = docker.plan
    verified = {
        host: access
        for host, access in wanted.items()
        if insecure_ranges.wants_verification(access)
    }
    hub = verified.pop(names.DOCKER_HUB_API, None)
    insecure_ranges.look_up(plan, verified)
    networks = _networks(docker, plan.files)
    for host, access in verified.items():
        if found := insecure_ranges.in_range(plan, host, networks):
            fix = f"Take that range out of {INSECURE} with the docker_daemon module, and list what needs it by name."
            if found.is_loopback:
                fix = "Use another address of the node."
            insecure_ranges.report_unverified(
                plan, access, f"Docker does not verify {host}.", fix, found.describe()
            )
    if not shares_hub_client(docker, plan.files):
        return
    on_hub_client = {
        host: verified[host] for host in _hub_hosts(docker, plan.files) if host in verified
    }
    if hub:
        on_hub_client[names.DOCKER_HUB] = hub
    for host, access in on_hub_client.items():
        insecure_ranges.look_up(plan, _hub_hosts(docker, plan.files))
        if reason := _why_hub_is_unverified(docker, plan.files):
            message = f"Docker does not verify {host} in pulls from Docker Hub."
            insecure_ranges.report_unverified(plan, access, message, _HUB_WAY_OUT, reason)


def _why_hub_is_unverified(docker: Docker, files: Draft) -> str | None:
    entries, networks = _entries(docker, files), _networks(docker, files)
    for host in _hub_hosts(docker, files):
        found = insecure_ranges.in_range(docker.plan, host, networks)
        if host in entries or found:
            cause = found.describe() if found else f"{host} is in {INSECURE}"
            return (
                f"the containerd image store treats Docker Hub and its mirrors as one, and {cause}"
            )
    return None


def _hub_hosts(docker: Docker, files: Draft) -> list[str]:
    """Docker Hub's own address matters only beside a range, so it is not looked up without one."""
    hosts = [names.host_of(mirror) for mirror in docker.effective(files, MIRRORS)]
    entries = _entries(docker, files)
    if names.DOCKER_HUB_API in entries or any("/" in entry for entry in entries):
        hosts.append(names.DOCKER_HUB_API)
    return hosts


def _entries(docker: Docker, files: Draft) -> set[str]:
    return files.remember(
        ("insecure entries", docker.daemon.id),
        lambda: set(daemon_json.normalised(INSECURE, docker.effective(files, INSECURE))),
    )


def _networks(docker: Docker, files: Draft) -> list[Network]:
    listed = (insecure_ranges.network(entry) for entry in sorted(_entries(docker, files)))
    return [LOOPBACK_V4, LOOPBACK_V6, *filter(None, listed)]
