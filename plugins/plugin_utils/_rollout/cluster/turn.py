"""What goes on in the cluster around one node's change.

Lease, for a control plane -> cordon and drain -> the change -> Ready -> uncordon -> Lease back
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..._cluster.api import MAY_PASS
from ..._cluster.claims import Claim
from ..._cluster.cordon import Cordon
from ..._cluster.eviction import Evictions, tenants_of
from ..._cluster.lease import ControlPlaneLease
from ..._cluster.nodes import find_node, get_node
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.node_result import NodeResult
from ..._core.wording import some_of
from ..._features.undo.rollback import Rollback
from ..._flow import flow
from ..._flow.flow import Prepared
from ..._flow.node import Node
from .. import unfinished
from ..processes import exit_if_run_has_ended
from ..run_store import generated_change
from . import drain_rules
from .confirming import confirmed
from .cordons import Cordons
from .directory import Directory
from .membership import Member, Members, no_match
from .waiting import pause

_WAITS_IN_A_TURN = 3  # another run's drain, restart and wait for Ready each have one timeout


def change_in_cluster(
    rollout: str,
    host: str,
    node: Node,
    prepare: Callable[[], Prepared],
    change: Callable[[Callable[[Prepared], Prepared]], NodeResult],
) -> NodeResult:
    """`change` makes the node's change, and passes each plan through its argument first."""
    member = Members(rollout).get(host)
    if member is None or not member.settings.activate:
        return change(lambda planned: planned)
    turn = _Turn(member, host, node, prepare)
    try:
        result = turn.confirm(change(turn.make_way))
    finally:
        turn.end()
    return turn.told_in(result)


class _Turn:
    def __init__(
        self, member: Member, host: str, node: Node, prepare: Callable[[], Prepared]
    ) -> None:
        self._member = member
        self._cluster = member.cluster
        self._cordons = Cordons(member.cluster)
        self._settings = member.settings
        self._node = node
        self._prepare = prepare
        self._last_plan: Prepared | None = None
        self._was_ready = False
        self._holder = f"{generated_change()} {member.node_name or host}"
        self._lease: ControlPlaneLease | None = None
        self._cordon: Cordon | None = None
        self._is_drained = False
        self._findings: list[Finding] = []
        self._staying: list[Finding] = []  # true only if the change is then made
        self._failed_release: Finding | None = None

    def make_way(self, prepared: Prepared) -> Prepared:
        """Return the plan to carry out now, which has no work if the cluster is in the way."""
        if not prepared.may_change_node:
            return prepared
        try:
            return self._make_way(prepared)
        except Refusal as refusal:
            return Prepared(unfinished.turned_down(prepared.result, refusal.findings))

    def _make_way(self, prepared: Prepared) -> Prepared:
        if not Members(self._cluster.rollout).has_match(self._cluster):
            raise Refusal.of(no_match(self._cluster))
        name = self._member.node_name
        if prepared.goes_alone and self._lease is None:
            self._lease = ControlPlaneLease(self._cluster.api, self._holder)
            if self._take(self._lease):
                return self.make_way(self._prepare())  # the other run may have changed this node
        if name and not self._is_drained and not self._last_plan:
            self._was_ready = get_node(self._cluster.api, name).is_ready
        if prepared.goes_alone and (self._was_ready or not name) and _restarts(prepared):
            self._require_other_control_planes()
        if name and prepared.reasons_to_drain and not self._is_drained:
            self._drain(name)
            return self.make_way(self._prepare())

        for claim in filter(None, (self._lease, self._cordon)):
            claim.renew()
        exit_if_run_has_ended()
        self._last_plan = prepared
        return prepared

    def confirm(self, result: NodeResult) -> NodeResult:
        name = self._member.node_name
        plan = self._last_plan
        if not (name and plan and plan.work):
            return result
        is_undo = "undoes" in plan.work["record"]
        return confirmed(
            self._cluster.api,
            name,
            result,
            self._settings.timeout,
            was_ready=self._was_ready,
            undo=None if is_undo else partial(self._undo, plan),
        )

    def _undo(self, plan: Prepared) -> NodeResult:
        # Pods that have started since must not be stopped without a drain.
        settings = replace(self._settings, drain=self._is_drained)
        request = Rollback(plan.result.change, only_last_entry=True)
        prepare = partial(flow.prepare, self._node, settings, [request], plan.secrets)
        return flow.carry_out(self._node, prepare(), prepare)

    def _take(self, claim: Claim) -> bool:
        return claim.take(_WAITS_IN_A_TURN * self._settings.timeout, pause)

    def _require_other_control_planes(self) -> None:
        """The Lease is free again after a change that failed, whichever run made it."""
        overview = Directory(self._cluster).overview
        if self._settings.allow_disruption or overview is None:
            return
        others = [name for name in overview.control_planes if name != self._member.node_name]
        nodes = [find_node(self._cluster.api, name) for name in others]
        down = [node.name for node in nodes if node and not node.is_ready]
        if down:
            message = "Another control plane is not Ready, so this one was left alone."
            fix = (
                "Mend that one first, or accept the risk with `-e nodemend_allow_disruption=true`."
            )
            raise Refusal(Code.NOT_READY, message, fix, some_of(down))

    def _drain(self, name: str) -> None:
        api = self._cluster.api
        cordons = self._cordons
        self._cordon = cordons.for_drain(name, self._holder)
        cordons.release_those_of_dead_runs(but_for=name)  # the pods may need their room
        self._take(self._cordon)

        pods = tenants_of(api, name)
        drain_rules.require_drainable(get_node(api, name), pods, self._settings)
        evictions = Evictions(api, name, partial(cordons.note_evicted, name))
        try:
            moved = [pod for pod in pods if pod.is_moved]
            left = evictions.carry_out(moved, self._settings.timeout, pause)
            self._is_drained = True
        finally:
            self._findings += drain_rules.account(evictions.evicted, is_whole=self._is_drained)
        self._staying = drain_rules.staying(left)

    def end(self) -> None:
        """Give back the cordon and the Lease. The rollout's closing tries a cordon once more."""
        if self._cordon and self._member.node_name:
            self._failed_release = self._uncordon(self._member.node_name, self._cordon)
        if self._lease:
            with suppress(Refusal):  # it lapses by itself
                self._lease.release()

    def _uncordon(self, name: str, cordon: Cordon) -> Finding | None:
        """Return why the Node is still cordoned, if it is."""
        give_up = time.monotonic() + self._settings.timeout
        while True:
            try:
                self._cordons.release(name, cordon)
                return None
            except Refusal as refusal:
                if not isinstance(refusal, MAY_PASS) or time.monotonic() > give_up:
                    return refusal.finding
            time.sleep(1)

    def told_in(self, result: NodeResult) -> NodeResult:
        """Add what was done in the cluster to the node's result, once the turn has ended."""
        findings = [*self._findings]
        if self._cordon and self._member.node_name:
            self._cordons.note_told(self._member.node_name)
        actions = result.actions
        if self._is_drained and result.status not in ("refused", "ok"):
            findings += self._staying
            actions = ["drain", *actions] if actions else actions
        if self._cordon and self._cordon.stays_cordoned:
            message = "The Node was cordoned before, and stays so."
            findings.append(Finding(Code.DRAINED, "note", message))
        if self._failed_release:
            findings.append(self._failed_release)
            result = replace(result, stops_rollout=True)
        return replace(result, findings=result.findings + findings, actions=actions)


def _restarts(prepared: Prepared) -> bool:
    work = prepared.work
    activations = [*work["activations"], *work["fallback_activations"]] if work else []
    return any(activation["action"] == "restart" for activation in activations)
