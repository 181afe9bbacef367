"""When a rollout stops, tried on its shared state alone, with no Ansible run."""

import shutil

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.node_result import NodeResult
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow.flow import Prepared
from ansible_collections.nodemend.k8s.plugins.plugin_utils._rollout import run_store
from ansible_collections.nodemend.k8s.plugins.plugin_utils._rollout.rollout import Rollout
from ansible_collections.nodemend.k8s.plugins.plugin_utils._rollout.stop_rules import (
    TOO_MANY_FAILURES,
    Limits,
)

FOR_A_MODULE = None  # it has no max_failures


@pytest.fixture(autouse=True)
def empty_run_store():
    shutil.rmtree(run_store._ROOT, ignore_errors=True)


def planned(max_failures, workers=(), control_planes=(), place="task", machine=None):
    """Return a rollout in which these nodes wait for their turns."""
    for node in (*workers, *control_planes):
        rollout = Rollout.enter(place, node)
        prepared = Prepared(
            NodeResult("id", "changed"), goes_alone=node in control_planes, machine=machine
        )
        rollout.hold(node, prepared, Limits(max_failures=max_failures))
    return rollout


def end(rollout, node, status, **options):
    rollout.finish(node, NodeResult("id", status), **options)


def end_in_planning(node, status, **options):
    end(Rollout.enter("task", node), node, status, **options)


def reason_to_stop(rollout, node, batch=()):
    return rollout.stop_rules.reason_to_stop(rollout.held(node), [node, *batch])


@pytest.mark.parametrize("status", ["refused", "restored", "failed"])
@pytest.mark.parametrize("max_failures", [0, 1, 2])
def test_it_stops_at_one_failure_more_than_is_allowed(max_failures, status):
    failing = [f"w{number}" for number in range(max_failures + 1)]
    rollout = planned(max_failures, [*failing, "next"])

    for node in failing:
        assert reason_to_stop(rollout, "next") is None
        end(rollout, node, status)

    assert reason_to_stop(rollout, "next") == TOO_MANY_FAILURES
    assert rollout.result("next").findings == [TOO_MANY_FAILURES]
    assert rollout.results()["next"].findings == [TOO_MANY_FAILURES]


def test_failed_plans_and_failed_changes_add_up():
    rollout = planned(1, ["w1", "w2"])
    end_in_planning("broken", "refused")
    assert rollout.batches(["w1", "w2"]) == [["w1"], ["w2"]]

    end(rollout, "w1", "restored")
    assert reason_to_stop(rollout, "w2") == TOO_MANY_FAILURES


def test_too_many_failed_plans_leave_no_batch():
    rollout = planned(0, ["w1"])
    end_in_planning("broken", "refused")
    assert rollout.batches(["w1"]) == []


@pytest.mark.parametrize(("was_lost", "reason"), [(False, None), (True, TOO_MANY_FAILURES)])
def test_an_unreachable_node_counts_only_if_it_had_answered(was_lost, reason):
    rollout = planned(0, ["w1"])
    end_in_planning("gone", "unreachable", was_lost=was_lost)
    assert reason_to_stop(rollout, "w1") == reason


def test_a_failure_in_a_batch_stops_its_control_planes_but_not_its_workers():
    rollout = planned(0, ["w1", "w2"], ["s1"])
    end(rollout, "w1", "restored")

    assert reason_to_stop(rollout, "w2", batch=["w1", "s1"]) is None
    assert reason_to_stop(rollout, "s1", batch=["w1", "w2"]) == TOO_MANY_FAILURES


def test_a_module_goes_on_with_its_workers_but_spares_its_control_planes():
    rollout = planned(FOR_A_MODULE, ["w1", "w2"], ["s1"])
    assert reason_to_stop(rollout, "s1") is None
    end(rollout, "w1", "restored")

    assert reason_to_stop(rollout, "w2") is None
    assert "failed on another node" in reason_to_stop(rollout, "s1").message


@pytest.mark.parametrize("status", ["restored", "failed", "unreachable"])
def test_a_failed_control_plane_stops_the_next_whatever_max_failures_allows(status):
    rollout = planned(99, ["w1"], ["s1", "s2"])
    end(rollout, "s1", status)

    reason = reason_to_stop(rollout, "s2")
    assert (reason.severity, reason.evidence) == ("warning", "s1")
    assert reason_to_stop(rollout, "w1") is None


def test_a_control_plane_counts_as_failed_for_as_long_as_its_change_has_no_result():
    rollout = planned(99, control_planes=["s1", "s2"])
    rollout.begin_change("s1", rollout.held("s1"))
    assert reason_to_stop(rollout, "s2").evidence == "s1"

    end(rollout, "s1", "changed")
    assert reason_to_stop(rollout, "s2") is None


@pytest.mark.parametrize(("status", "is_stopped"), [("restored", False), ("failed", True)])
def test_only_a_control_plane_that_may_be_down_stops_other_tasks(status, is_stopped):
    end(planned(99, control_planes=["s1"]), "s1", status)
    later = planned(99, control_planes=["s1", "s2"], place="later task")

    assert (reason_to_stop(later, "s2") is not None) == is_stopped
    assert reason_to_stop(later, "s1") is None


def test_a_machine_that_failed_is_not_tried_under_its_other_name():
    rollout = planned(99, ["name", "alias"], machine="one")
    end(rollout, "name", "restored")
    assert reason_to_stop(rollout, "alias").evidence == "name"
