"""A cluster's Node, less all that nodemend has no use for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._files import Json
from .api import Api, path_of

NODES = "/api/v1/nodes"
DRAIN_ANNOTATION = "nodemend.k8s/drain"
_CONTROL_PLANE_LABELS = tuple(
    f"node-role.kubernetes.io/{role}"
    for role in ("control-plane", "controlplane", "master", "etcd")
)


@dataclass(frozen=True)
class KubeNode:
    name: str
    machine_id: str
    system_uuid: str
    boot_id: str
    addresses: frozenset[str]
    is_control_plane: bool
    is_ready: bool
    condition: str  # what the cluster says of its readiness
    reported_at: str  # when its kubelet last posted that
    drain_mark: str | None  # set while a run of ours drains it

    @classmethod
    def read(cls, node: Json) -> KubeNode:
        metadata = node["metadata"]
        status = node.get("status") or {}
        info = status.get("nodeInfo") or {}
        conditions = {each["type"]: each for each in status.get("conditions") or []}
        ready = conditions.get("Ready", {})
        labels = metadata.get("labels") or {}
        return cls(
            name=metadata["name"],
            machine_id=info.get("machineID", "").lower(),
            system_uuid=info.get("systemUUID", "").lower(),
            boot_id=info.get("bootID", "").lower(),
            addresses=frozenset(each["address"] for each in status.get("addresses") or []),
            is_control_plane=any(label in labels for label in _CONTROL_PLANE_LABELS),
            is_ready=ready.get("status") == "True",
            condition=ready.get("message", "")[:300],
            reported_at=ready.get("lastHeartbeatTime") or "",
            drain_mark=(metadata.get("annotations") or {}).get(DRAIN_ANNOTATION),
        )


def list_nodes(api: Api) -> Iterator[KubeNode]:
    return map(KubeNode.read, api.items(NODES))


def find_node(api: Api, name: str) -> KubeNode | None:
    node = api.find(path_of(NODES, name))
    return None if node is None else KubeNode.read(node)


def get_node(api: Api, name: str) -> KubeNode:
    return KubeNode.read(api.get(path_of(NODES, name)))
