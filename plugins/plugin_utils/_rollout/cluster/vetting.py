"""What the cluster must allow for a node's plan. This is seen to before any node is changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..._cluster import lease, permissions
from ..._cluster.eviction import tenants_of
from ..._cluster.nodes import get_node
from ..._cluster.permissions import Permission
from ..._core.findings import Refusal
from ..._core.settings import Settings
from ..._flow.flow import Prepared
from .. import unfinished
from . import drain_rules
from .membership import Member
from .shared import SharedCluster


def vetted(member: Member, prepared: Prepared, settings: Settings) -> Prepared:
    """Return the plan as the cluster lets it go ahead, or its refusal."""
    if not settings.activate or not (prepared.may_change_node or prepared.result.changed):
        return prepared
    prepared = replace(prepared, goes_alone=prepared.goes_alone or member.is_control_plane)
    try:
        return _vetted(member, prepared, settings)
    except Refusal as refusal:
        result = unfinished.turned_down(prepared.result, refusal.findings)
        return Prepared(result, machine=prepared.machine)


def _vetted(member: Member, prepared: Prepared, settings: Settings) -> Prepared:
    cluster = member.cluster
    needed = [*permissions.TO_AWAIT] if member.node_name else []
    if prepared.goes_alone:
        needed += permissions.TO_TAKE_TURNS
    if prepared.reasons_to_drain:
        needed += permissions.TO_DRAIN
    _require(cluster, needed)
    if prepared.goes_alone and not cluster.once("lease", lambda: cluster.api.find(lease.PATH)):
        _require(cluster, [permissions.TO_MAKE_LEASE])
    if not (prepared.reasons_to_drain and member.node_name):
        return prepared

    pods = tenants_of(cluster.api, member.node_name)
    drain_rules.require_drainable(get_node(cluster.api, member.node_name), pods, settings)
    namespaces = sorted({pod.namespace for pod in pods if pod.is_moved})
    _require(cluster, [permissions.to_evict_in(namespace) for namespace in namespaces])
    if not settings.check_mode:
        return prepared
    preview = drain_rules.preview(prepared.reasons_to_drain, pods)
    result = prepared.result
    result = replace(result, findings=result.findings + preview, actions=["drain", *result.actions])
    return replace(prepared, result=result)


def _require(cluster: SharedCluster, needed: Sequence[Permission]) -> None:
    denied = [
        permission
        for permission in needed
        if not cluster.once(repr(permission), partial(_is_granted, cluster, permission))
    ]
    if denied:
        raise permissions.refusal(denied)


def _is_granted(cluster: SharedCluster, permission: Permission) -> bool:
    return permission.is_granted(cluster.api)
