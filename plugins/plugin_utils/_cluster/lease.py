"""The Lease by which all runs change a cluster's control planes one at a time."""

from __future__ import annotations

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Refusal
from .api import Api, path_of
from .claims import Claim, Holding, stamp_of_now

NAMESPACE = "kube-system"
NAME = "nodemend-control-plane"
_LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
PATH = path_of(_LEASES, NAME)
_SECONDS = 60  # by then, a control plane that a killed run has left down is no longer Ready


class ControlPlaneLease(Claim):
    def __init__(self, api: Api, holder: str) -> None:
        super().__init__(holder)
        self._api = api

    def _read(self) -> Json:
        return self._api.find(PATH) or {}

    def _holding(self, stored: Json) -> Holding | None:
        spec = stored.get("spec") or {}
        if not spec.get("holderIdentity"):
            return None
        seconds = spec.get("leaseDurationSeconds") or _SECONDS
        return Holding(spec["holderIdentity"], spec.get("renewTime") or "", seconds)

    def _write(self, stored: Json, *, is_renewal: bool) -> None:
        now = stamp_of_now()
        spec = {
            "holderIdentity": self.holder,
            "leaseDurationSeconds": _SECONDS,
            "acquireTime": stored["spec"].get("acquireTime") if is_renewal else now,
            "renewTime": now,
        }
        if stored:
            self._api.send("PUT", PATH, {**stored, "spec": spec})
            return
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": NAME},
        }
        self._api.send("POST", _LEASES, {**lease, "spec": spec})

    def _clear(self, stored: Json) -> None:
        self._api.send("PUT", PATH, {**stored, "spec": {}})

    def _busy(self, holder: str) -> Refusal:
        message = (
            f"Another run is changing a control plane, and holds the Lease {NAMESPACE}/{NAME}."
        )
        return Refusal(Code.BUSY, message, Code.BUSY.advice, f"held by {holder[:200]}")
