"""Asking a host who it is, so that it can be matched to a cluster's Node."""

from __future__ import annotations

from ...module_utils._protocol.membership import IdentityQuestion
from ...module_utils._protocol.questions import Question
from .._core.cluster_facts import HostIdentity
from .._core.findings import Refusal
from .._core.settings import Settings
from .._planning.kubelet import Kubelet
from .._planning.plan import Plan
from .._planning.requests import Query
from .._runtimes.table import distribution_names
from .attempts import PlanAttempts
from .node import Node

_IDENTITY: IdentityQuestion = {"type": "identity"}


def identify(node: Node, settings: Settings) -> HostIdentity:
    query = _Identify()
    PlanAttempts(node, settings, [query]).make_plan(may_recover=False)
    return query.identity


class _Identify(Query):
    identity: HostIdentity

    def questions(self, settings: Settings) -> list[Question]:
        return [_IDENTITY]

    def answer(self, plan: Plan) -> None:
        told = plan.snapshot.ask(_IDENTITY)
        names = {plan.snapshot.hostname}
        has_joined = False
        for daemon in plan.snapshot.of_kind("kubelet", *distribution_names()):
            if daemon.is_stopped and not daemon.starts_at_boot:
                continue
            if daemon.kind != "kubelet":
                has_joined = True
                continue
            kubelet = Kubelet(plan.before, daemon)
            try:
                names.add(kubelet.flags.get("hostname-override") or "")
                has_joined |= kubelet.is_configured and "kubeconfig" in kubelet.flags
            except Refusal:
                has_joined = True  # its files cannot be read, and this is the safer guess

        self.identity = HostIdentity(
            machine_id=told["machine_id"].lower(),
            system_uuid=told["system_uuid"].lower(),
            boot_id=told["boot_id"].lower(),
            names=frozenset(name.lower() for name in names if name),
            addresses=frozenset(told["addresses"]),
            has_joined=has_joined,
        )
