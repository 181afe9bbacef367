"""Rollouts with a cluster, against the stand-in API server."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.thoroughness import thorough
from tests.unit.cluster.fleet import finding
from tests.unit.cluster.stand_in_api import Status, kube_node, ready_condition
from tests.unit.rollout.support import node

LEASE = ("leases", "nodemend-control-plane", "kube-system")


def set_ready(api, name, is_ready):
    api.change("nodes", name, {"status": {"conditions": [ready_condition(is_ready)]}})


def test_a_host_of_another_cluster_stops_the_rollout_though_a_node_has_its_name(fleet, api):
    fleet.add("a")
    fleet.hosts["twin"] = node(has_joined=True)
    api.put("nodes", kube_node("twin", "some-other-machine"))

    run = fleet.run()

    assert run.statuses == {"a": "not_attempted", "twin": "refused"}
    assert f"is no Node of the one at {api.url}" in finding(run, "twin", "wrong-cluster")
    assert run.touched == []


def test_nothing_is_changed_if_no_host_is_a_node(fleet, api):
    api.put("nodes", kube_node("stranger", "elsewhere"))
    fleet.hosts = {"a": node(), "b": node()}

    changed = fleet.run(max_failures=5)
    assert (changed.statuses, changed.touched) == ({"a": "refused", "b": "refused"}, [])

    checked = fleet.run("--check")
    assert checked.rc != 0
    assert "may be the wrong cluster" in checked.output


def test_a_builder_is_changed_and_a_node_in_no_inventory_is_reported(fleet, api):
    fleet.add("a")
    fleet.hosts["builder"] = node()
    api.put("nodes", kube_node("forgotten", "elsewhere"))

    run = fleet.run()

    assert (run.rc, run.statuses) == (0, {"a": "changed", "builder": "changed"})
    assert "not-a-node" in run.codes("builder")
    assert run.report["clusters"][0]["unmatched_nodes"] == ["forgotten"]
    assert "WARNING [not-in-inventory] These Nodes are in no inventory" in run.output
    assert "forgotten" in (run.folder / "report/report.html").read_text()
    assert "not-in-inventory" not in fleet.run(ignore="not-in-inventory").output


def test_the_next_batch_waits_until_the_node_is_ready_again(fleet, api):
    fleet.add("a")
    fleet.add("b")
    looks = []

    def be_unready_for_a_while(verb, resource, name):
        if (verb, resource, name) == ("get", "nodes", "k-a") and fleet.has_done("end", "a"):
            looks.append(fleet.has_done("begin", "b"))
            set_ready(api, "k-a", len(looks) > 4)
            if len(looks) == 2:
                raise Status(403, "as from a server that has not read its roles yet")

    api.before = be_unready_for_a_while

    run = fleet.run()

    assert run.statuses == {"a": "changed", "b": "changed"}
    assert looks == [False] * 5


@thorough
def test_an_outage_after_a_change_leaves_it_whole_and_stops_the_rollout(fleet, api):
    fleet.add("a")
    fleet.add("b")

    def go_down(verb, resource, name):
        api.is_down = fleet.has_done("end", "a")

    api.before = go_down

    run = fleet.run(timeout=1)

    assert (run.rc, run.statuses) == (2, {"a": "changed", "b": "not_attempted"})
    assert "not known whether the Node is Ready" in finding(run, "a", "cluster-api")


@thorough
def test_a_node_that_was_not_ready_before_stops_nobody(fleet):
    fleet.add("a", ready=False)
    fleet.add("b")

    run = fleet.run(timeout=1)

    assert (run.rc, run.statuses) == (0, {"a": "changed", "b": "changed"})
    assert "container runtime is down" in finding(run, "a", "not-ready")


def test_two_runs_change_control_planes_one_at_a_time(fleet, api, tmp_path):
    for host in "ab":
        fleet.add(host, control_plane=True, seconds=2)
    holders = []

    def note_holder(verb, resource, name):
        at_work = [
            host
            for host in "ab"
            if (events := tmp_path / host / "events").exists()
            and events.read_text().count("\n") == 1
        ]
        holders.append(at_work)

    api.before = note_holder

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda host: fleet.run("-l", host, folder=tmp_path / host), "ab"))

    assert [run.statuses for run in runs] == [{"a": "changed"}, {"b": "changed"}]
    assert max(map(len, holders)) == 1
    assert api.get(*LEASE)["spec"] == {}


@thorough
def test_a_lease_that_another_run_holds_is_not_taken(fleet, api):
    fleet.add("worker")
    fleet.add("control", control_plane=True)
    spec = {"holderIdentity": "other-run", "leaseDurationSeconds": 30}
    api.put("leases", {"metadata": {"name": LEASE[1], "namespace": LEASE[2]}, "spec": spec})
    api.before = lambda *request: api.change(
        *LEASE[:2], {"spec": {"renewTime": str(time.time())}}, LEASE[2]
    )

    run = fleet.run(timeout=1)

    assert run.statuses == {"worker": "changed", "control": "refused"}
    assert "held by other-run" in finding(run, "control", "busy")
    assert api.get(*LEASE)["spec"]["holderIdentity"] == "other-run"


def test_a_lease_that_stands_still_is_taken_over(fleet, api):
    fleet.add("control", control_plane=True)
    spec = {"holderIdentity": "dead-run", "leaseDurationSeconds": 2, "renewTime": "unchanging"}
    api.put("leases", {"metadata": {"name": LEASE[1], "namespace": LEASE[2]}, "spec": spec})

    assert fleet.run(timeout=1).statuses == {"control": "changed"}


def test_no_control_plane_is_restarted_while_another_is_down(fleet):
    fleet.add("up", control_plane=True)
    fleet.add("down", control_plane=True, ready=False)

    run = fleet.run("--limit", "up", docker_daemon={"log-driver": "local"})

    assert "k-down" in finding(run, "up", "not-ready")
    assert run.touched == []


def test_a_job_slice_does_not_claim_that_a_node_is_in_no_inventory(fleet, api):
    fleet.add("a")
    api.put("nodes", kube_node("of-another-slice", "elsewhere"))

    run = fleet.run("--check", "-e", "awx_job_slice_count=2")

    [told] = run.report["clusters"][0]["findings"]
    assert (told["code"], told["severity"]) == ("not-in-inventory", "note")
