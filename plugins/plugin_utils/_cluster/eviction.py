"""Which pods a drain moves, and moving them through the eviction API."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Refusal
from .._core.wording import some_of
from .api import MAY_PASS, Api, ApiRefusal, Conflict, NotFound, Throttled, path_of
from .claims import Pause

_MIRROR_ANNOTATION = "kubernetes.io/config.mirror"

Kind = Literal["static", "DaemonSet", "managed", "bare"]


@dataclass(frozen=True)
class Tenant:
    """A pod that has not ended."""

    namespace: str
    name: str
    uid: str
    kind: Kind
    has_started: bool
    has_local_data: bool
    is_leaving: bool

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def is_moved(self) -> bool:
        """A bare pod that has not started has nothing to stop, and nobody would make it again."""
        return self.kind == "managed" or (self.kind == "bare" and self.has_started)

    @property
    def is_this_run(self) -> bool:
        """As the pod of an AWX job is."""
        return "KUBERNETES_SERVICE_HOST" in os.environ and self.name == socket.gethostname()


def tenants_of(api: Api, node: str) -> list[Tenant]:
    pods = api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}")
    return [_tenant(pod) for pod in pods if not _has_ended(pod)]


def _has_ended(pod: Json) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")


def _tenant(pod: Json) -> Tenant:
    metadata = pod["metadata"]
    status = pod.get("status") or {}
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    has_run = any(each.get("containerID") for each in containers)
    return Tenant(
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        kind=_kind_of(metadata),
        has_started=has_run or status.get("phase") != "Pending",
        has_local_data=any("emptyDir" in volume for volume in pod["spec"].get("volumes") or []),
        is_leaving="deletionTimestamp" in metadata,
    )


def _kind_of(metadata: Json) -> Kind:
    if _MIRROR_ANNOTATION in (metadata.get("annotations") or {}):
        return "static"
    owners = [
        each["kind"] for each in metadata.get("ownerReferences", []) if each.get("controller")
    ]
    if "DaemonSet" in owners:
        return "DaemonSet"
    return "managed" if owners else "bare"


class Evictions:
    """Pods that come to the Node later are left: they tolerate the cordon, and would come again."""

    def __init__(self, api: Api, node: str, record: Callable[[list[Tenant]], None]) -> None:
        """`record` gets the evicted pods whenever there is one more."""
        self._record = record
        self.evicted: list[Tenant] = []
        self._api = api
        self._node = node
        self._obstacles: dict[str, ApiRefusal] = {}  # by the pod's uid

    def carry_out(self, pods: Sequence[Tenant], seconds: int, pause: Pause) -> list[Tenant]:
        """Return the Node's pods once these are gone, or raise Refusal when the time is up."""
        give_up = time.monotonic() + seconds
        wanted = {pod.uid for pod in pods}
        left = list(pods)
        while True:
            try:
                for pod in left:
                    if not pod.is_leaving and pod not in self.evicted:
                        self._evict(pod)
                present = tenants_of(self._api, self._node)
            except MAY_PASS:
                if time.monotonic() > give_up:
                    raise
            else:
                left = [pod for pod in present if pod.uid in wanted]
                if not left:
                    return present
                if time.monotonic() > give_up:
                    raise self._timed_out(left, seconds)
            pause()

    def _evict(self, pod: Tenant) -> None:
        # With no apiVersion, the server takes its own: policy/v1, or v1beta1 before 1.22.
        eviction = {
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            # A StatefulSet's next pod has the same name, and runs elsewhere.
            "deleteOptions": {"preconditions": {"uid": pod.uid}},
        }
        pods = f"{path_of('/api/v1/namespaces', pod.namespace)}/pods"
        try:
            self._api.send("POST", f"{path_of(pods, pod.name)}/eviction", eviction)
        except (NotFound, Conflict):
            return  # it has gone by itself
        except MAY_PASS as refusal:
            if not refusal.status:
                raise
            self._obstacles[pod.uid] = refusal  # a budget, or two budgets for one pod
        else:
            self._obstacles.pop(pod.uid, None)
            self.evicted.append(pod)
            self._record(self.evicted)

    def _timed_out(self, left: Sequence[Tenant], seconds: int) -> Refusal:
        held = [pod for pod in left if pod.uid in self._obstacles and not pod.is_leaving]
        message = f"The drain did not end in {seconds} seconds, so the node was not changed."
        if not held:
            fix = "Raise nodemend_timeout above their grace period, or see what holds them."
            evidence = f"still stopping: {some_of([str(pod) for pod in left])}"
            return Refusal(Code.DRAIN, message, fix, evidence)

        fix = "See what the API server says of them."
        if any(isinstance(self._obstacles[pod.uid], Throttled) for pod in held):
            fix = (
                "Give the workload room in its disruption budget, as with another replica, "
                "or raise nodemend_timeout."
            )
        reasons = [f"{pod}: {self._obstacles[pod.uid].reason}" for pod in held]
        return Refusal(Code.DRAIN, message, fix, some_of(reasons, 3))
