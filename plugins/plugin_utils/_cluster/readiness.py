"""Waiting for a Node to be Ready."""

from __future__ import annotations

import time

from .api import MAY_PASS, Api, path_of
from .claims import Pause
from .nodes import KubeNode, get_node

HEARTBEAT_NAMESPACE = "kube-node-lease"
_HEARTBEATS = f"/apis/coordination.k8s.io/v1/namespaces/{HEARTBEAT_NAMESPACE}/leases"


def await_ready(api: Api, name: str, seconds: int, pause: Pause, *, needs_news: bool) -> str | None:
    """Return None once the Node is Ready, or else why it is not. An outage at the end is raised.

    A Node stays Ready for most of a minute after its kubelet falls silent. So with `needs_news`,
    that counts only when the kubelet has been heard from since the wait began.
    """
    give_up = time.monotonic() + seconds
    first_heard = None
    while True:
        try:
            # In this order, the Node is at least as new as the heartbeat.
            heartbeat = _heartbeat(api, name) if needs_news else None
            node = get_node(api, name)
        except MAY_PASS:
            if time.monotonic() > give_up:
                raise
        else:
            heard = (heartbeat, node.reported_at)
            first_heard = first_heard or heard
            is_current = heartbeat is None or heard != first_heard
            if node.is_ready and is_current:
                return None
            if time.monotonic() > give_up:
                return _why_not_ready(node)
        pause()


def _heartbeat(api: Api, name: str) -> str | None:
    lease = api.find(path_of(_HEARTBEATS, name))
    return None if lease is None else str(lease["spec"].get("renewTime"))


def _why_not_ready(node: KubeNode) -> str:
    if node.is_ready:
        return "Its kubelet has not reported to the cluster since the change."
    return node.condition or "The cluster gives no reason."
