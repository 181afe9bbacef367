"""A small cluster, whose DNS runs on `control`. The tests share its nodes, and run in order."""

import pytest

from lab import each, pod_network
from lab.pod_network import API_PORT, PODS, connects, intercept, pod_address, resolves

KUBELET = 10250
WORKERS = {
    "healthy": (),
    "unrouted": (),
    "meshed": ("firewalld",),
    "uncomplicated": ("ufw",),
    "proxied": (),
}
SHARES = {name: f"10.244.{number}.0/24" for number, name in enumerate(["control", *WORKERS])}
FIREWALLS = ("meshed", "uncomplicated")
GONE = "10.244.0.99"


def spec(name):
    flannel = {"/run/flannel/subnet.env": "FLANNEL_NETWORK=10.244.0.0/16\n"}
    return pod_network.spec(*WORKERS.get(name, ()), pod_range=SHARES[name], files=flannel)


def reaches_kubelet(source, node):
    return connects(source, node.address, KUBELET, pod=None)


def of_network(result):
    findings = [
        each for each in result["findings"] if each["code"] in ("pod-network", "not-checked")
    ]
    return [(each["severity"], each["message"]) for each in findings]


@pytest.fixture(scope="module")
def cluster(start_for_module):
    nodes = start_for_module({name: spec(name) for name in SHARES})
    each(nodes, pod_network.start_pods)
    control = nodes["control"]
    dns = pod_address(control, "server")
    web = f"{pod_address(nodes['healthy'], 'server')}:{PODS['server']}"

    def join(node):
        for name, other in nodes.items():
            if other is not node and (node.name, name) != ("unrouted", "control"):
                node.run(f"ip route add {SHARES[name]} via {other.address}")
        servers = [f"{dns}:53", *([f"{GONE}:53"] if node.name in ("healthy", "control") else [])]
        pod_network.set_endpoints(
            node, api=[f"{control.address}:{API_PORT}"], dns=servers, web=[web]
        )

    each(nodes, join)
    # As a network policy would, which the other pod is not under.
    shut_in = pod_address(nodes["healthy"], "server")
    nodes["healthy"].run(f"iptables -t mangle -A FORWARD -s {shut_in} ! -p icmp -j DROP")
    intercept(nodes["meshed"], "server", "relays")
    intercept(nodes["proxied"], "client", "silent")
    intercept(nodes["proxied"], "server", "answers")
    return nodes


@pytest.fixture(scope="module")
def diagnosed(lab, cluster):
    control = cluster["control"]
    assert not resolves(cluster["unrouted"])
    assert connects(cluster["meshed"], control.address, API_PORT, pod="server")
    assert not connects(cluster["meshed"], control.address, API_PORT)
    assert not any(reaches_kubelet(control, cluster[name]) for name in FIREWALLS)
    results = lab.module(cluster, "nodemend.k8s.diagnose")
    return {name: of_network(result) for name, result in results.items()}


def test_a_policy_and_a_dns_server_that_is_gone_raise_no_alarm(diagnosed):
    assert diagnosed["control"] == []
    assert [severity for severity, _message in diagnosed["healthy"]] == ["note"]


def test_a_missing_route_to_the_node_of_dns_is_an_error(diagnosed):
    assert diagnosed["unrouted"] == [
        ("error", "This node has no route to the pods of another node.")
    ]


def test_a_pod_with_its_own_proxy_vouches_for_nothing(diagnosed):
    assert ("error", "firewalld blocks traffic from pods.") in diagnosed["meshed"]
    assert diagnosed["proxied"] == [
        ("note", "The pod network was not checked, since every pod here is behind its own proxy.")
    ]


@pytest.mark.parametrize("name", FIREWALLS)
def test_a_closed_kubelet_port_is_found(diagnosed, name):
    assert "closes the kubelet's port to the control plane" in str(diagnosed[name])


@pytest.fixture(scope="module")
def mended(lab, cluster, diagnosed):
    return lab.tasks(
        cluster,
        [{"nodemend.k8s.pod_network": {"change": "open"}}, {"nodemend.k8s.pod_network": {}}],
    )


def test_only_answers_are_a_proof(cluster, mended):
    assert {name: (first["status"], first["proof"]) for name, (first, _) in mended.items()} == {
        "control": ("ok", "reached"),
        "healthy": ("ok", "reached"),
        "unrouted": ("refused", "none"),
        "meshed": ("changed", "reached"),
        "uncomplicated": ("changed", "reached"),
        "proxied": ("ok", "none"),
    }
    assert "Pods cannot reach cluster DNS." in str(mended["unrouted"][0]["findings"])
    for name in FIREWALLS:
        assert resolves(cluster[name])
        assert (mended[name][1]["status"], mended[name][1]["findings"]) == ("ok", [])


def test_the_kubelets_port_opens_to_the_control_plane_alone_and_for_good(cluster, mended):
    cluster["meshed"].run("firewall-cmd --reload")
    cluster["uncomplicated"].run("ufw reload")

    for name in FIREWALLS:
        assert reaches_kubelet(cluster["control"], cluster[name])
        assert not reaches_kubelet(cluster["healthy"], cluster[name])


def test_a_rollback_closes_it_again(lab, cluster, mended):
    nodes = [cluster[name] for name in FIREWALLS]

    lab.module(nodes, "nodemend.k8s.rollback", {"change": "open"})

    assert not any(reaches_kubelet(cluster["control"], node) for node in nodes)
