"""Cordoning a Node, with a mark by which a later run knows that it is ours to take back."""

from __future__ import annotations

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Refusal
from .api import Api, path_of
from .claims import Claim, Holding, stamp_of_now
from .nodes import DRAIN_ANNOTATION, NODES

_SECONDS = 20
_MANAGER = "nodemend"
_CORDON_ANNOTATION = "nodemend.k8s/cordoned"


def holding_in(annotation: str) -> Holding:
    stamp, _space, holder = annotation.partition(" ")
    return Holding(holder, stamp, _SECONDS)


class Cordon(Claim):
    """On a Node that someone else has cordoned, it is only the mark."""

    def __init__(self, api: Api, node: str, holder: str) -> None:
        super().__init__(holder)
        self.stays_cordoned = False  # known once it is released
        self._api = api
        self._path = path_of(NODES, node)

    def _read(self) -> Json:
        return self._api.find(self._path) or {"metadata": {}}

    def _holding(self, stored: Json) -> Holding | None:
        annotation = (stored["metadata"].get("annotations") or {}).get(DRAIN_ANNOTATION)
        return holding_in(annotation) if annotation else None

    def _write(self, stored: Json, *, is_renewal: bool) -> None:
        mark = {DRAIN_ANNOTATION: f"{stamp_of_now()} {self.holder}"}
        if is_renewal or _is_cordoned(stored):
            self._patch(stored, mark, {})
        else:
            self._patch(stored, {**mark, _CORDON_ANNOTATION: "true"}, {"unschedulable": True})

    def _clear(self, stored: Json) -> None:
        is_ours = _is_cordoned_by_us(stored)
        no_marks = {DRAIN_ANNOTATION: None, _CORDON_ANNOTATION: None}
        self._patch(stored, no_marks, {"unschedulable": None} if is_ours else {})
        self.stays_cordoned = _is_cordoned(stored) and not is_ours

    def _busy(self, holder: str) -> Refusal:
        message = "Another run is draining this Node."
        return Refusal(Code.BUSY, message, Code.BUSY.advice, f"held by {holder[:200]}")

    def _patch(self, stored: Json, annotations: Json, spec: Json) -> None:
        version = stored["metadata"].get("resourceVersion")
        patch = {"metadata": {"resourceVersion": version, "annotations": annotations}, "spec": spec}
        self._api.send("PATCH", self._path, patch, fieldManager=_MANAGER)


def _is_cordoned(node: Json) -> bool:
    return bool((node.get("spec") or {}).get("unschedulable"))


def _is_cordoned_by_us(node: Json) -> bool:
    """After a killed run, someone may have uncordoned it, and later cordoned it for themselves."""
    metadata = node["metadata"]
    setters = {
        entry.get("manager")
        for entry in metadata.get("managedFields") or []
        if "f:unschedulable" in (entry.get("fieldsV1") or {}).get("f:spec", {})
    }
    return _CORDON_ANNOTATION in metadata["annotations"] and setters <= {_MANAGER}
