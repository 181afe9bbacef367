"""Taking one host through a rollout: to the end of planning, and then through its turn.

This file decides when the host is worked on. `_flow/flow.py` does the work.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.node_result import NodeResult
from .._flow import flow
from .._flow.flow import Prepared
from .._report.commands import Commands
from . import control_planes, run_store, unfinished
from .announcement import announce
from .channel import Channel
from .control_planes import Batch
from .processes import exit_if_run_has_ended
from .rollout import Rollout
from .stop_rules import Held, Limits

_WENT_EARLY = Finding(
    Code.CONTROL_PLANE_EARLY,
    "warning",
    "This control plane could not wait for the other hosts, "
    "since waiting control planes took all of Ansible's forks.",
    "Give Ansible more forks than there are control planes, "
    "or use one of this collection's playbooks.",
)


class Progress:
    """`prepare` reads the host's options and calls `flow.prepare`, as often as a plan is needed.

    If its second argument is true, it plans as in check mode.
    """

    def __init__(
        self,
        rollout: Rollout,
        node: str,
        channel: Channel,
        prepare: Callable[[Channel, bool], Prepared],
    ) -> None:
        self._rollout = rollout
        self._node = node
        self._channel = channel
        self._prepare_over = prepare

    def plan(self, limits: Limits) -> NodeResult | None:
        """Return the final result, or None if the node now waits for `take_turn`."""
        with control_planes.busy():
            prepared = self._prepare()
            self._rollout.recognise(self._node, prepared.machine)
            if prepared.may_change_node:
                self._rollout.hold(self._node, prepared, limits)
                return None
            # At most some checks are left, and those need wait for nobody.
            return self._finish(self._carry_out(prepared, self._prepare))

    def take_turn(self, batch: Batch, commands: Commands) -> NodeResult:
        """Change the node by the plan that it is held with, unless the rollout has stopped."""
        held = self._rollout.held(self._node)
        prepared = self._rollout.plan(self._node)
        if held is None or prepared.work is None:
            raise AssertionError("Only a node that waits with work to do has a turn.")

        with (
            self._wait_for_turn(held, batch, prepared.work["timeout"]) as is_early,
            run_store.locked(f"machine {held.machine}"),
        ):
            reason = self._rollout.stop_rules.reason_to_stop(held, batch.hosts)
            if reason is not None:
                return self._finish(unfinished.not_attempted(prepared.result, reason))
            if self._rollout.stop_rules.is_outdated(held):
                prepared = self._prepare()
            result = self._change(held, prepared, commands)
            if is_early:
                result = replace(result, findings=[*result.findings, _WENT_EARLY])
            return self._finish(result)

    @contextlib.contextmanager
    def _wait_for_turn(self, held: Held, batch: Batch, timeout: int) -> Iterator[bool]:
        """Yield whether the node is a control plane that could not wait for the other hosts."""
        if held.waiting.goes_alone:
            with self._rollout.control_planes.turn(self._node, batch, timeout) as is_early:
                yield is_early
        elif held.drains_alone:
            with control_planes.busy(), run_store.locked("drain"):
                yield False
        else:
            with control_planes.busy():
                yield False

    def _change(self, held: Held, prepared: Prepared, commands: Commands) -> NodeResult:
        def change(make_way: Callable[[Prepared], Prepared]) -> NodeResult:
            def announced(planned: Prepared) -> Prepared:
                exit_if_run_has_ended()
                cleared = make_way(planned)
                announce(cleared, commands)
                return cleared

            first = announced(prepared)
            self._rollout.begin_change(self._node, held)
            return self._carry_out(first, lambda: announced(self._prepare()))

        if not self._rollout.has_cluster:
            return change(lambda planned: planned)
        from .cluster.turn import change_in_cluster

        return change_in_cluster(
            self._rollout.name, self._node, self._channel, self._prepare, change
        )

    def _carry_out(self, prepared: Prepared, prepare_again: Callable[[], Prepared]) -> NodeResult:
        result = flow.carry_out(self._channel, prepared, prepare_again)
        if flow.may_have_further_reasons(prepared, result):
            rehearsed = self._prepare_over(self._channel, True)
            return flow.with_further_reasons(result, rehearsed.result)
        return result

    def _prepare(self) -> Prepared:
        return self._prepare_over(self._channel, False)

    def _finish(self, result: NodeResult) -> NodeResult:
        return self._rollout.finish(self._node, result, was_lost=self._channel.was_lost)
