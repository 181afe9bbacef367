"""Draining, against the stand-in API server."""

import pytest

from tests.thoroughness import thorough
from tests.unit.cluster.fleet import STOPS_PODS, finding
from tests.unit.cluster.stand_in_api import Status, documented_rules, running_pod
from tests.unit.rollout.support import play

LONG_AGO = "2020-01-01T00:00:00.000000Z"
OUR_MARKS = {"nodemend.k8s/drain": f"{LONG_AGO} a-dead-run", "nodemend.k8s/cordoned": "true"}


def test_only_nodes_that_need_it_are_drained_one_at_a_time_and_before_their_change(fleet, api):
    for host in "abc":
        fleet.add(host, pods=[f"web-{host}"], seconds=0.3)
    fleet.add("idle")
    api.put("pods", running_pod("agent", "k-a", owner="DaemonSet"))
    api.put("pods", running_pod("proxy", "k-a", owner="Node"))
    api.put("pods", running_pod("done", "k-a", owner=None) | {"status": {"phase": "Succeeded"}})
    api.change("nodes", "k-c", {"spec": {"unschedulable": True}})
    seen = []

    def note_eviction(verb, resource, name):
        if resource == "pods/eviction":
            seen.append((name, set(fleet.cordoned), fleet.has_done("begin", name[-1])))
        if name == "web-b":
            api.put("pods", running_pod("back", "k-b") | {"status": {"phase": "Pending"}})

    api.before = note_eviction

    run = fleet.drain()

    assert run.rc == 0
    assert set(run.statuses.values()) == {"changed"}
    assert sorted(seen) == [(f"web-{host}", {f"k-{host}", "k-c"}, False) for host in "abc"]
    assert fleet.pods == ["agent", "proxy", "done", "back"]
    assert fleet.cordoned == ["k-c"]
    assert not any(fleet.node(host)["metadata"].get("annotations") for host in fleet.hosts)
    assert ("patch", "nodes", "k-idle") not in fleet.writes
    assert "shop/agent (DaemonSet), shop/proxy (static)" in run.output
    assert "shop/back (came despite the cordon)" in run.output
    assert run.report["nodes"]["a"]["actions"] == ["drain", "restart docker.service"]
    assert run.report["nodes"]["a"]["kubernetes_name"] == "k-a"
    undo_commands = [line for line in run.output.splitlines() if "rollback.yml" in line]
    assert len(undo_commands) == 2
    for command in undo_commands:
        assert "-e nodemend_kubeconfig=" in command and "-e nodemend_drain=" in command


def test_a_budget_is_honoured_until_the_deadline_and_the_node_is_given_back(fleet, api):
    fleet.add("a", pods=["web", "db"])
    fleet.add("b", pods=["other"])
    api.budgets["db"] = "db-budget"

    run = fleet.drain(timeout=2)

    assert run.statuses == {"a": "refused", "b": "not_attempted"}
    assert "shop/db: Cannot evict pod. The disruption budget db-budget" in finding(
        run, "a", "drain"
    )
    assert "evicted: shop/web" in finding(run, "a", "drained")
    assert (run.touched, fleet.cordoned, fleet.pods) == ([], [], ["db", "other"])


def test_whatever_a_drain_cannot_save_is_refused_before_any_node_is_touched(fleet, api):
    fleet.add("fine", pods=["web"])
    fleet.add("bare", containers=1)
    fleet.add("data", containers=1)
    fleet.add("other", pods=["shop"], other_containers=["backup"])
    fleet.add("down", pods=["stuck"], ready=False)
    api.put("pods", running_pod("debug", "k-bare", owner=None))
    api.put("pods", running_pod("cache", "k-data", volumes=[{"name": "tmp", "emptyDir": {}}]))

    run = fleet.drain()

    assert "no controller makes again: shop/debug" in finding(run, "bare", "disruption")
    assert "emptyDir volumes of shop/cache" in finding(run, "data", "disruption")
    assert "in no pod, which a drain leaves: backup" in finding(run, "other", "disruption")
    assert "not Ready" in finding(run, "down", "drain")
    assert (run.touched, fleet.writes) == ([], [])


def test_check_mode_names_the_pods_and_writes_nothing(fleet, api):
    fleet.add("a", pods=["web"])
    fleet.add("left")
    api.change("nodes", "k-left", {"metadata": {"annotations": OUR_MARKS}})

    run = fleet.drain("--check")

    assert run.statuses["a"] == "would_change"
    assert "to evict: shop/web" in finding(run, "a", "drained")
    assert "or was killed at it: k-left" in run.output
    assert fleet.writes == []


def test_a_missing_role_is_told_before_any_node_is_changed(fleet, api):
    fleet.add("idle")
    fleet.add("a", pods=["web"])
    fleet.add("control", control_plane=True)
    api.rules = [
        rule
        for rule in documented_rules("nodes", "changes", "drain")
        if rule["resources"] != ["pods/eviction"] and rule["verbs"] != ["create"]
    ]

    run = fleet.drain()

    assert "create pods/eviction in the namespace shop" in finding(run, "a", "cluster-api")
    assert "create leases in the namespace kube-system" in finding(run, "control", "cluster-api")
    assert (run.touched, fleet.writes) == ([], [])


def test_the_next_run_takes_back_only_a_dead_runs_own_cordon(fleet, api):
    for host in ("a", "outside", "cordoned-before", "cordoned-since"):
        fleet.add(host)
    left = {"metadata": {"annotations": OUR_MARKS}, "spec": {"unschedulable": True}}
    for name in ("k-outside", "k-cordoned-before", "k-cordoned-since"):
        api.change("nodes", name, left)
    not_ours = {"annotations": {"nodemend.k8s/cordoned": None}}
    api.change("nodes", "k-cordoned-before", {"metadata": not_ours})
    by_kubectl = {"manager": "kubectl-cordon", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}
    api.change("nodes", "k-cordoned-since", {"metadata": {"managedFields": [by_kubectl]}})

    run = fleet.run("--limit", "a")

    assert run.rc == 0
    assert fleet.cordoned == ["k-cordoned-before", "k-cordoned-since"]
    assert "are uncordoned: k-outside." in run.output


@pytest.mark.parametrize(
    "fault",
    [
        "restored",
        "SIGINT",
        *(pytest.param(each, marks=thorough) for each in ("failed", "raises", "is down", "dies")),
    ],
)
def test_the_node_is_uncordoned_whatever_happens(fleet, fault):
    fleet.add("a", pods=["web"], apply=fault)

    run = fleet.drain()

    assert run.rc != 0
    assert (run.touched, fleet.pods, fleet.cordoned) == (["a"], [], [])
    assert "shop/web" in run.output


@thorough
def test_an_outage_during_a_drain_changes_nothing_and_names_the_cordoned_node(fleet, api):
    fleet.add("a", pods=["web"])

    def go_down(verb, resource, name):
        if resource == "pods/eviction":
            api.is_down = True
            raise Status(503, "going down")

    api.before = go_down

    run = fleet.drain(timeout=1)

    assert (run.rc, run.statuses, run.touched) == (2, {"a": "refused"}, [])
    assert "does not answer" in run.output
    assert "Nodes may still be cordoned: k-a." in run.output


def test_without_drain_the_refusal_says_how_to_have_it(fleet):
    fleet.add("a", pods=["web"])

    run = fleet.run(**STOPS_PODS)

    assert "`-e nodemend_drain=true`" in finding(run, "a", "disruption")
    assert fleet.writes == []


@thorough
def test_a_pod_that_is_slow_to_stop_is_named(fleet, api):
    fleet.add("a", containers=1)
    api.put("pods", running_pod("slow", "k-a", terminationGracePeriodSeconds=600))

    run = fleet.drain(timeout=2)

    assert "still stopping: shop/slow" in finding(run, "a", "drain")
    assert (run.touched, fleet.cordoned) == ([], [])


@thorough
def test_a_role_drains_too(fleet):
    fleet.add("a", pods=["web"])
    fleet.add("b", pods=["shop"])
    role = {"ansible.builtin.import_role": {"name": "nodemend.k8s.node"}}

    run = fleet.drain(playbook=play(role))

    assert run.statuses == {"a": "changed", "b": "changed"}
    assert (fleet.pods, fleet.cordoned) == ([], [])


def test_with_a_cluster_a_diagnosis_asks_for_a_drain_and_not_for_consent(fleet):
    fleet.add("a", pods=["web"])

    run = fleet.run(playbook="playbooks/diagnose.yml", **STOPS_PODS, image=None, error="none")

    fix = finding(run, "a", "drift")
    assert "-e nodemend_drain=true -e nodemend_kubeconfig=" in fix
    assert "allow_disruption" not in fix
    assert "To let it drain as they do" in run.output


@thorough
def test_a_drain_outlasts_the_refusals_of_a_server_that_has_just_started(fleet, api):
    fleet.add("a", pods=["web"])
    refused = []

    def refuse_each_once(verb, resource, name):
        step = (resource, fleet.has_done("end", "a"))
        if verb != "get" and step in (("pods/eviction", False), ("nodes", True)):
            refused.append(step)
            if refused.count(step) == 1:
                raise Status(403, "not yet")

    api.before = refuse_each_once

    run = fleet.drain()

    assert set(refused) == {("pods/eviction", False), ("nodes", True)}
    assert (run.rc, fleet.pods, fleet.cordoned) == (0, [], [])
