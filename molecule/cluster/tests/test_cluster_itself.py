"""The lab's cluster behaves as a real one, without the collection."""

import json

import pytest

from lab import conda, host
from lab.cluster import IMAGE, manifests
from tests.thoroughness import thorough

READ_NODES = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]
ROLE = {
    "apiVersion": "rbac.authorization.k8s.io/v1",
    "kind": "ClusterRole",
    "metadata": {"name": "read-nodes"},
    "rules": READ_NODES,
}
ACCOUNT = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "no-rights"}}


def from_the_host(kubeconfig, *args):
    kubectl = conda.environment("kubernetes-1.34") / "bin/kubectl"
    options = [f"--kubeconfig={kubeconfig}", f"--cache-dir={kubeconfig.parent}/cache"]
    return host.run([kubectl, *options, *args], check=False)


def nodes_of(pods):
    return sorted(pod["spec"]["nodeName"] for pod in pods)


def test_each_node_has_a_name_and_a_machine_id_of_its_own(cluster):
    found = {node["metadata"]["name"]: node["status"] for node in cluster.get("nodes")}
    for node in cluster.nodes.values():
        status = found[cluster.name_of(node)]
        assert status["nodeInfo"]["machineID"] == node.read("/etc/machine-id").strip()
        assert {"type": "InternalIP", "address": node.address} in status["addresses"]
    assert len({status["nodeInfo"]["machineID"] for status in found.values()}) == 3
    assert not found.keys() & cluster.nodes.keys()


@thorough
def test_a_deployment_with_its_pull_secret_is_stuck_on_the_private_ca(cluster, namespace):
    web = manifests.deployment("web", "basic.test/app:1", 2, imagePullSecrets=[{"name": "login"}])
    cluster.apply([manifests.pull_secret("login", "basic.test"), web], namespace)

    def complaining():
        events = cluster.get("events", "--namespace", namespace)
        return {event["source"]["host"] for event in events if "x509" in event["message"]}

    workers = {cluster.name_of(node) for node in cluster.workers}
    cluster.wait_until(lambda: complaining() == workers, "an x509 error on each worker")
    pods = cluster.get("pods", "--namespace", namespace)
    assert [pod["status"]["phase"] for pod in pods] == ["Pending", "Pending"]


@thorough
def test_pods_run_and_eviction_honours_a_budget(cluster, namespace):
    web = manifests.deployment("web", IMAGE, 2)
    agent = manifests.daemon_set("agent", IMAGE, **manifests.ON_EVERY_NODE)
    cluster.apply([web, agent, manifests.disruption_budget("web", 2)], namespace)
    pods = cluster.wait_for_pods(namespace, "web", 2)
    assert nodes_of(pods) == sorted(map(cluster.name_of, cluster.workers))
    agents = cluster.wait_for_pods(namespace, "agent", 3)
    assert nodes_of(agents) == sorted(map(cluster.name_of, cluster.nodes))

    def evict():
        name = pods[0]["metadata"]["name"]
        body = json.dumps(
            {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        )
        path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
        return cluster.kubectl("create", f"--raw={path}", "--filename=-", input=body, check=False)

    def budget():
        return cluster.get("pdb", "web", "--namespace", namespace)["status"]

    cluster.wait_until(lambda: budget()["currentHealthy"] == 2, "the budget to count both pods")
    assert "disruption budget" in evict().stderr
    cluster.apply(manifests.disruption_budget("web", 1), namespace)
    cluster.wait_until(lambda: budget()["disruptionsAllowed"] == 1, "the budget to allow one")
    assert evict().ok


@thorough
def test_a_pod_reaches_a_service_on_another_node_by_name(cluster, namespace):
    web = manifests.deployment("web", IMAGE, 2)
    server = ["httpd", "-f", "-p", "80", "-h", "/"]
    web["spec"]["template"]["spec"]["containers"][0]["command"] = server
    cluster.apply(web, namespace)
    client, server = (pod["metadata"]["name"] for pod in cluster.wait_for_pods(namespace, "web", 2))
    cluster.kubectl("label", "pod", server, "serves=yes", "--namespace", namespace)
    cluster.kubectl("expose", "pod", server, "--name=web", "--port=80", "--namespace", namespace)
    fetch = ["exec", "--namespace", namespace, client, "--", "wget", "-qO-", "http://web/marker"]
    cluster.wait_until(lambda: cluster.kubectl(*fetch, check=False).stdout == "app:1", "an answer")


@pytest.mark.parametrize("silent", [False, pytest.param(True, marks=thorough)])
def test_the_relay_can_be_cut_and_restored(relay, kubeconfig, silent):
    ask = ("get", "--raw=/version", "--request-timeout=2s")
    relay.cut(silent=silent)
    assert not from_the_host(kubeconfig, *ask).ok
    relay.restore()
    assert "v1.34" in from_the_host(kubeconfig, "get", "--raw=/version").stdout


@pytest.mark.parametrize(
    ("rights", "lists_nodes"),
    [
        pytest.param(READ_NODES, True, id="rules"),
        pytest.param(json.dumps(ROLE), True, id="role", marks=thorough),
        pytest.param(json.dumps(ACCOUNT), False, id="account", marks=thorough),
    ],
)
def test_an_account_has_only_the_given_rights(cluster, relay, tmp_path, rights, lists_nodes):
    kubeconfig = cluster.kubeconfig_for(rights, tmp_path / "kubeconfig", relay)
    assert from_the_host(kubeconfig, "get", "--raw=/api/v1/nodes").ok == lists_nodes
    assert "Forbidden" in from_the_host(kubeconfig, "get", "--raw=/api/v1/pods").stderr
