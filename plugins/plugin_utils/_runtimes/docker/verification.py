"""Where Docker skips the check of a certificate without that host being listed as insecure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..._core import names
from ..._core.disruptions import Disruption
from ..._core.registry import Access
from ..interface.runtime import Runtime
from ..shared import insecure_ranges
from ..shared.insecure_ranges import LOOPBACK_V4, LOOPBACK_V6, InRange
from .daemon_json import INSECURE, MIRRORS
from .image_store import shares_hub_client
from .settings import DockerSettings, before_and_after

_HUB_WAY_OUT = (
    "Give the mirror a certificate that the host trusts (playbooks/fix_ca_trust.yml), "
    "or reach it by an http:// URL. "
    f"Either way, keep it and Docker Hub off loopback and out of {INSECURE}."
)
_RANGE_WAY_OUT = (
    f"Take that range out of {INSECURE} with the docker_daemon module, "
    "and list what needs it by name."
)
_ONE_CLIENT = "the containerd image store treats Docker Hub and its mirrors as one"


@dataclass(frozen=True)
class UnverifiesDockerHub(Disruption):
    reason: str

    def describe(self) -> str:
        return f"Docker would stop checking Docker Hub's own certificate, since {self.reason}"

    def way_out(self) -> str:
        return _HUB_WAY_OUT


def guard_docker_hub(docker: Runtime) -> None:
    """Add a disruption if the plan ends the verification of Docker Hub without being asked to."""
    plan = docker.plan
    before, after = before_and_after(docker)
    if not plan.files.has_changes() or not shares_hub_client(after):
        return

    was_shared = shares_hub_client(before)
    hosts = _hub_hosts(after)
    if was_shared and before.insecure.ranges == after.insecure.ranges:
        # Then only a new host can make a difference.
        old_hosts = set(_hub_hosts(before))
        hosts = [host for host in hosts if host not in old_hosts]
    insecure_ranges.look_up(plan, hosts)

    reason = _why_hub_is_unverified(after)
    if reason is None:
        return
    new_entries = set(after.insecure) - set(before.insecure)
    if names.DOCKER_HUB_API in new_entries:
        return  # it was asked for
    if was_shared:
        insecure_ranges.look_up(plan, _hub_hosts(before))
        if _why_hub_is_unverified(before):
            return
    plan.disruptions.append(UnverifiesDockerHub(reason))


def require_verification(settings: DockerSettings, wanted: Mapping[str, Access]) -> None:
    """Refuse, or warn of, each host that should be verified and will not be.

    Call it after the edits, which take a host's own entry off the insecure list.
    """
    to_verify = {}
    for host, access in wanted.items():
        if insecure_ranges.wants_verification(access):
            to_verify[host] = access
    hub_access = to_verify.pop(names.DOCKER_HUB_API, None)
    _require_outside_ranges(settings, to_verify)
    if not shares_hub_client(settings):
        return

    on_hub_client = {host: to_verify[host] for host in _hub_hosts(settings) if host in to_verify}
    if hub_access:
        on_hub_client[names.DOCKER_HUB] = hub_access
    if on_hub_client:
        _require_verifying_hub_client(settings, on_hub_client)


def _require_outside_ranges(settings: DockerSettings, to_verify: Mapping[str, Access]) -> None:
    plan = settings.docker.plan
    insecure_ranges.look_up(plan, to_verify)
    for host, access in to_verify.items():
        in_range = _in_range(settings, host)
        if in_range is None:
            continue
        message = f"Docker does not verify {host}."
        fix = "Use another address of the node." if in_range.is_loopback else _RANGE_WAY_OUT
        insecure_ranges.report_unverified(plan, access, message, fix, in_range.describe())


def _require_verifying_hub_client(
    settings: DockerSettings, to_verify: Mapping[str, Access]
) -> None:
    plan = settings.docker.plan
    insecure_ranges.look_up(plan, _hub_hosts(settings))
    reason = _why_hub_is_unverified(settings)
    if reason is None:
        return
    for host, access in to_verify.items():
        message = f"Docker does not verify {host} in pulls from Docker Hub."
        insecure_ranges.report_unverified(plan, access, message, _HUB_WAY_OUT, reason)


def _why_hub_is_unverified(settings: DockerSettings) -> str | None:
    for host in _hub_hosts(settings):
        in_range = _in_range(settings, host)
        if in_range:
            return f"{_ONE_CLIENT}, and {in_range.describe()}"
        if host in settings.insecure:
            return f"{_ONE_CLIENT}, and {host} is in {INSECURE}"
    return None


def _hub_hosts(settings: DockerSettings) -> list[str]:
    """Return the hosts that can make the client of Docker Hub and its mirrors insecure."""
    hosts = [names.host_of(mirror) for mirror in settings.entries(MIRRORS)]
    # Docker Hub's own address matters only beside a range, so it is not looked up without one.
    has_range = any("/" in entry for entry in settings.insecure)
    if has_range or names.DOCKER_HUB_API in settings.insecure:
        hosts.append(names.DOCKER_HUB_API)
    return hosts


def _in_range(settings: DockerSettings, host: str) -> InRange | None:
    loopback = (LOOPBACK_V4, LOOPBACK_V6)
    return insecure_ranges.in_range(settings.docker.plan, host, settings.insecure, loopback)
