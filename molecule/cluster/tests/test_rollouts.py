"""Drains, the wait for Ready and the Lease on a real cluster, with only the documented roles."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import Spec
from lab import cluster as clusters
from lab.cluster import manifests
from molecule.cluster.tests.support import (
    account_with,
    cordoned,
    fragile,
    marks,
    registries_put_back,
    told,
)
from tests.thoroughness import thorough

FIX = "playbooks/fix_insecure_registry.yml"
REGISTRY = {"nodemend_registry": "registry.test:5000", "nodemend_transport": "http"}
LEASE = ("lease", "nodemend-control-plane", "--namespace=kube-system")

pytestmark = thorough  # test_incident.py is the one that CI runs


@pytest.fixture
def with_cluster(cluster, relay, tmp_path):
    with (
        account_with(cluster, relay, tmp_path, "nodes", "changes", "drain") as path,
        registries_put_back(cluster.nodes),
    ):
        yield {"nodemend_kubeconfig": str(path), **REGISTRY}


@pytest.fixture
def worker(cluster, namespace):
    """A fragile worker, with one of the two pods of `web`, which a budget keeps there."""
    with fragile(cluster.nodes["worker16"]) as node:
        cluster.apply(manifests.deployment("web", clusters.IMAGE, 2), namespace)
        cluster.apply(manifests.disruption_budget("web", 2), namespace)
        cluster.wait_for_pods(namespace, "web", 2)
        yield node
        cluster.kubectl("uncordon", cluster.name_of(node))


def lift_budget(cluster, namespace):
    cluster.kubectl("delete", "pdb", "web", f"--namespace={namespace}")


def processes_of_run(marker):
    """The run's main process and its forks, which all have the marker in their command line."""
    pids = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in path.read_bytes():
                pids.append(int(path.parent.name))
        except OSError:
            continue
    return pids


def test_a_budget_holds_the_drain_and_nothing_is_changed(lab, cluster, worker, with_cluster):
    before = worker.fingerprint()

    run = lab.playbook(FIX, worker, with_cluster | {"nodemend_drain": True, "nodemend_timeout": 8})

    assert "The disruption budget web needs 2 healthy pods" in told(run, "worker16", "drain")
    assert worker.fingerprint() == before
    assert (cordoned(cluster), marks(cluster)) == ([], [])


def test_a_node_that_was_cordoned_stays_so(lab, cluster, namespace, worker, with_cluster):
    lift_budget(cluster, namespace)
    cluster.kubectl("cordon", cluster.name_of(worker))

    run = lab.playbook(FIX, worker, with_cluster | {"nodemend_drain": True})

    assert run.report["nodes"]["worker16"]["actions"] == ["drain", "restart containerd.service"]
    assert (cordoned(cluster), marks(cluster)) == ([cluster.name_of(worker)], [])


@pytest.mark.parametrize("is_cordoned_again", [False, True])
def test_the_next_run_uncordons_after_a_killed_one(
    lab, cluster, worker, with_cluster, tmp_path, is_cordoned_again
):
    name = cluster.name_of(worker)
    marker = f"marker={tmp_path}"
    with ThreadPoolExecutor() as pool:
        variables = with_cluster | {"nodemend_drain": True}
        killed = pool.submit(lab.playbook, FIX, worker, variables, ["-e", marker])
        cluster.wait_until(lambda: cordoned(cluster), "the cordon")
        for pid in processes_of_run(marker):
            os.kill(pid, signal.SIGKILL)
        assert not killed.result().ok
    assert cordoned(cluster) == [name]
    if is_cordoned_again:
        cluster.kubectl("uncordon", name)
        cluster.kubectl("cordon", name)

    run = lab.playbook(FIX, cluster.nodes["worker21"], with_cluster)

    assert run.ok
    assert (cordoned(cluster), marks(cluster)) == ([name] if is_cordoned_again else [], [])


def test_a_drain_goes_on_after_an_outage(lab, cluster, namespace, relay, worker, with_cluster):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lab.playbook, FIX, worker, with_cluster | {"nodemend_drain": True})
        cluster.wait_until(lambda: cordoned(cluster), "the cordon")
        relay.cut()
        lift_budget(cluster, namespace)
        threading.Timer(8, relay.restore).start()
        run = running.result()

    assert run.ok
    assert worker.pull("registry.test:5000/app:1").ok
    assert (cordoned(cluster), marks(cluster)) == ([], [])


def test_a_change_that_cuts_the_kubelet_off_is_undone(lab, cluster, with_cluster):
    """The kubelet is healthy and starts pods, so only the cluster can tell."""
    node = cluster.nodes["worker21"]
    own = node.read("/etc/kubernetes/kubelet.conf")
    node.write("/root/elsewhere.conf", own.replace(":6443", ":1"))
    variables = {
        "nodemend_kubeconfig": with_cluster["nodemend_kubeconfig"],
        "nodemend_kubelet_flags": {"kubeconfig": "/root/elsewhere.conf"},
        "nodemend_drain": True,
        "nodemend_timeout": 20,
    }

    run = lab.playbook("playbooks/apply.yml", node, variables)

    assert run.report["nodes"]["worker21"]["status"] == "restored"
    assert "has not reported to the cluster" in told(run, "worker21", "not-ready")
    assert "elsewhere" not in node.run(f"cat /proc/{node.pid('kubelet')}/cmdline").stdout
    assert cordoned(cluster) == []


def test_a_control_plane_waits_for_the_lease_and_the_workers_do_not(lab, cluster, with_cluster):
    lease = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": LEASE[1]},
        "spec": {"holderIdentity": "another-slice", "leaseDurationSeconds": 600},
    }
    cluster.apply(lease, "kube-system")
    hosts_toml = "/etc/containerd/certs.d/registry.test:5000/hosts.toml"

    with ThreadPoolExecutor() as pool:
        running = pool.submit(lab.playbook, FIX, cluster.nodes, with_cluster)
        workers = cluster.workers.values()
        cluster.wait_until(lambda: all(each.exists(hosts_toml) for each in workers), "the workers")
        time.sleep(10)
        was_changed_early = cluster.control_plane.exists(hosts_toml)
        cluster.kubectl("delete", *LEASE)
        run = running.result()

    assert not was_changed_early
    assert run.report["nodes"]["control"]["status"] == "changed"
    assert cluster.get(*LEASE)["spec"] == {}


def test_a_change_that_restarts_the_api_server_ends_well(lab, cluster, with_cluster):
    with fragile(cluster.control_plane) as node:
        cluster.wait_until(lambda: cluster.kubectl("get", "nodes", check=False).ok, "the API")
        cluster.wait_until_ready()

        run = lab.playbook(FIX, node, with_cluster | {"nodemend_drain": True})

    assert run.ok
    assert "kube-system/kube-apiserver-" in told(run, "control", "pods-restart")
    assert (cordoned(cluster), cluster.get(*LEASE)["spec"]) == ([], {})


def test_a_node_of_another_cluster_is_refused_though_it_has_a_nodes_name(
    lab, cluster, start_node, with_cluster
):
    flags = f"--kubeconfig=/etc/other.conf --hostname-override={cluster.name_of('worker21')}"
    other = cluster.nodes["worker21"].read("/etc/kubernetes/kubelet.conf").replace(":6443", ":1")
    certificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"
    files = {
        "/etc/default/kubelet": f'KUBELET_EXTRA_ARGS="{flags}"\n',
        "/etc/other.conf": other,
        certificate: cluster.nodes["worker21"].read(certificate),
    }
    twin = start_node(Spec("containerd-1.7", kubelet="1.34", files=files), "twin")
    before = twin.fingerprint()

    run = lab.playbook(FIX, [twin, cluster.nodes["worker16"]], with_cluster)

    assert "is no Node of the one at" in told(run, "twin", "wrong-cluster")
    assert run.changed == set()
    assert twin.fingerprint() == before


def test_each_role_is_needed(lab, cluster, relay, worker, tmp_path):
    with account_with(cluster, relay, tmp_path, "nodes") as path:
        variables = {"nodemend_kubeconfig": str(path), "nodemend_drain": True, **REGISTRY}
        run = lab.playbook(FIX, cluster.nodes, variables)

    assert "patch nodes; list pods" in told(run, "worker16", "cluster-api")
    assert "update leases nodemend-control-plane" in told(run, "control", "cluster-api")
    assert (run.changed, cordoned(cluster)) == (set(), [])
