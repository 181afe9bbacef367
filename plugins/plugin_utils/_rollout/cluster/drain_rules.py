"""When a Node may be drained, and what the operator is told of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._cluster.eviction import Tenant
from ..._cluster.nodes import KubeNode
from ..._core import disruptions
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Finding, Refusal
from ..._core.settings import Settings
from ..._core.wording import some_of

_PODS_NAMED = 50


@dataclass(frozen=True)
class DeletesBarePods(Disruption):
    pods: str

    def describe(self) -> str:
        return f"the drain deletes pods that no controller makes again: {self.pods}"

    def way_out(self) -> str:
        return "Move or delete those pods first."


@dataclass(frozen=True)
class DeletesLocalData(Disruption):
    pods: str

    def describe(self) -> str:
        return f"the drain deletes the emptyDir volumes of {self.pods}"

    def way_out(self) -> str:
        return "Move or delete those pods first."


def require_drainable(node: KubeNode, pods: Sequence[Tenant], settings: Settings) -> None:
    moved = [pod for pod in pods if pod.is_moved]
    for pod in moved:
        if pod.is_this_run:
            message = "This run itself is a pod on the node, so a drain would end it."
            fix = "Cordon the node and run again, so that the job starts on another."
            raise Refusal(Code.DRAIN, message, fix, str(pod))
    if moved and not node.is_ready:
        message = "The Node is not Ready, so its pods may never finish leaving. None was evicted."
        fix = (
            "To change it with its pods in place, give `-e nodemend_drain=false` "
            "and `-e nodemend_allow_disruption=true`."
        )
        raise Refusal(Code.DRAIN, message, fix, node.condition)
    losses = _losses(moved)
    if losses and not settings.allow_disruption:
        raise disruptions.refusal(losses)


def preview(reasons: str, pods: Sequence[Tenant]) -> list[Finding]:
    moved = [pod for pod in pods if pod.is_moved]
    evidence = f"{reasons}; to evict: {_named(moved)}"
    note = Finding(Code.DRAINED, "note", "The node would be drained first.", evidence=evidence)
    return [note, *_accepted(moved), *staying([pod for pod in pods if not pod.is_moved])]


def account(evicted: Sequence[Tenant], *, is_whole: bool) -> list[Finding]:
    evidence = f"evicted: {_named(evicted)}"
    if is_whole:
        note = Finding(Code.DRAINED, "note", "The node was drained first.", evidence=evidence)
        return [note, *_accepted(evicted)]
    if not evicted:
        return []
    message = "Some pods had been evicted before the drain was given up."
    return [Finding(Code.DRAINED, "note", message, evidence=evidence), *_accepted(evicted)]


def staying(pods: Sequence[Tenant]) -> list[Finding]:
    names = [_with_kind(pod) for pod in pods if pod.has_started or pod.kind != "bare"]
    if not names:
        return []
    message = "A drain does not move these pods, so the change restarts them where they are."
    return [Finding(Code.PODS_RESTART, "warning", message, evidence=some_of(names, _PODS_NAMED))]


def _with_kind(pod: Tenant) -> str:
    kind = pod.kind if pod.kind in ("static", "DaemonSet") else "came despite the cordon"
    return f"{pod} ({kind})"


def _losses(moved: Sequence[Tenant]) -> list[Disruption]:
    running = [pod for pod in moved if pod.has_started and not pod.is_leaving]
    bare = [pod for pod in running if pod.kind == "bare"]
    with_data = [pod for pod in running if pod.has_local_data]
    losses: list[Disruption] = []
    if bare:
        losses.append(DeletesBarePods(_named(bare)))
    if with_data:
        losses.append(DeletesLocalData(_named(with_data)))
    return losses


def _accepted(moved: Sequence[Tenant]) -> list[Finding]:
    losses = _losses(moved)
    return [disruptions.accepted(losses)] if losses else []


def _named(pods: Sequence[Tenant]) -> str:
    return some_of([str(pod) for pod in pods], _PODS_NAMED) or "no pod"
