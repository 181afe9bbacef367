"""The parsing on the node, with its commands replaced. The lab covers the namespaces."""

import sys

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._commands import Completed
from ansible_collections.nodemend.k8s.plugins.module_utils._network import (
    api_server,
    attempts,
    cluster_targets,
    pods,
    rulesets,
    services,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._network.answers import Intercepted
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import pod_proof
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction.failure import Failure

SAVED = """\
*filter
:FORWARD DROP [0:0]
:cali-FORWARD - [0:0]
-A FORWARD -j cali-FORWARD
-A cali-FORWARD -j cali-from-wl-dispatch
-A KUBE-SERVICES -d 10.96.0.10/32 -m comment \
--comment "kube-system/kube-dns:dns has no endpoints" -j REJECT
COMMIT
*nat
:KUBE-SERVICES - [0:0]
-A KUBE-SEP-1 -s 198.51.100.10/32 -m comment \
--comment "default/kubernetes:https" -j KUBE-MARK-MASQ
-A KUBE-SERVICES -d 10.96.0.1/32 -p tcp -m comment \
--comment "default/kubernetes:https cluster IP" -j KUBE-SVC-1
-A KUBE-SERVICES -d 10.96.7.7/32 -p tcp -m comment \
--comment "shop/cart:http cluster IP" -j KUBE-SVC-2
COMMIT
"""
ADDRESSES = ["198.51.100.10", "2001:db8::10"]
TARGET = {"kind": "node", "address": ADDRESSES[0], "port": 6443}


def test_a_ruleset_is_cut_down_to_the_hosts_own_rules():
    ruleset = rulesets.cut_down("iptables-legacy", SAVED)

    assert ruleset["filter"] == [
        "*filter",
        ":FORWARD DROP [0:0]",
        "-A FORWARD -j cali-FORWARD",
        "COMMIT",
    ]
    assert ruleset["owners"] == ["KUBE-SERVICES", "cali-"]
    assert "shop/cart" not in str(ruleset)


@pytest.mark.skipif(sys.byteorder != "little", reason="the samples are from a little-endian kernel")
@pytest.mark.parametrize(
    ("local", "secure_port", "expected"),
    [
        ("0" * 32 + ":192B", "", [(ADDRESSES[0], 6443), (ADDRESSES[1], 6443)]),
        ("00000000:403B", "", [(ADDRESSES[0], 16443)]),
        ("0B6433C6:01BB", "443", [("198.51.100.11", 443)]),
        ("0100007F:192B", "", []),
        ("00000000:0016", "", []),
    ],
)
def test_the_api_servers_port_is_found_by_its_listener(monkeypatch, local, secure_port, expected):
    table = f"   0: {local} 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 1\n"
    monkeypatch.setattr(api_server, "run", lambda argv: Completed(0, table, ""))

    targets = api_server.node_targets(secure_port, ADDRESSES)

    assert [(target["address"], target["port"]) for target in targets] == expected


def error_from(monkeypatch, *namespaces, target=TARGET):
    def run_in(namespace, action):
        if namespace == "proxied":
            raise Intercepted
        if namespace == "shut in":
            raise TimeoutError("timed out")
        return True

    monkeypatch.setattr(attempts, "run_in", run_in)
    running = [pods.Pod(name, ["10.244.0.2"]) for name in namespaces]
    [attempt] = attempts.try_from_pods(running, [target]).attempts
    return attempt and attempt["error"]


def test_one_pod_that_gets_through_is_enough_unless_it_has_a_proxy(monkeypatch):
    assert error_from(monkeypatch, "shut in", "free") == ""
    assert error_from(monkeypatch, *["shut in", "proxied"] * 4, "free") == ""
    assert error_from(monkeypatch, "proxied", "shut in") == "timed out"
    assert error_from(monkeypatch, "proxied") is None
    assert error_from(monkeypatch, "free", target={**TARGET, "address": ADDRESSES[1]}) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("search a.svc.k8s.test svc.k8s.test\nnameserver 10.96.0.10\n", ("10.96.0.10", "k8s.test")),
        ("search corp.test\nnameserver 198.51.100.1\n", None),
        ("search a.svc.k8s.test svc.k8s.test\nnameserver 127.0.0.1\n", None),
        ("search a.svc.k8s.test svc.k8s.test\nnameserver dns.test\n", None),
    ],
)
def test_only_the_kubelets_own_setting_names_cluster_dns(text, expected):
    assert pods.parse_resolver(text) == expected


def test_endpoints_are_found_in_iptables_without_their_comments():
    saved = """\
-A KUBE-SERVICES -d fd00:96::a/128 -p udp -m comment \
--comment "kube-system/kube-dns:dns cluster IP" -m udp --dport 53 -j KUBE-SVC-A
-A KUBE-SERVICES -d fd00:96::b/128 -p tcp -m comment --comment "shop/cart cluster IP" \
-m tcp --dport 80 -j KUBE-SVC-B
-A KUBE-SVC-A -m statistic --mode random --probability 0.5 -j KUBE-SEP-1
-A KUBE-SVC-A -j KUBE-SEP-2
-A KUBE-SEP-1 -p udp -m udp -j DNAT --to-destination [fd00:10::1]:53
-A KUBE-SEP-2 -p udp -m udp -j DNAT --to-destination [fd00:10::2]:5353 --random
"""

    assert services.in_iptables(saved) == [
        (
            "kube-system/kube-dns",
            "fd00:96::a",
            "udp",
            53,
            [("fd00:10::1", 53), ("fd00:10::2", 5353)],
        )
    ]


def test_endpoints_are_found_in_nftables(monkeypatch):
    chains = """\
table ip kube-proxy {
\tchain endpoint-Q2RD5QYF-default/kubernetes/tcp/https__198.51.100.9/6443 {
\t}
\tchain endpoint-AISCJK26-default/web/tcp/__10.244.2.3/8081 {
\t}
}
"""
    addresses = """\
elements = { 10.96.0.81 . tcp . 80 : goto service-PFISGYVC-default/web/tcp/,
             10.96.0.1 . tcp . 443 : goto service-2QRHZV4L-default/kubernetes/tcp/https }
"""
    monkeypatch.setattr(services, "run", lambda argv: Completed(0, addresses, ""))

    assert services.in_nftables(chains) == [
        ("default/web", "10.96.0.81", "tcp", 80, [("10.244.2.3", 8081)]),
        ("default/kubernetes", "10.96.0.1", "tcp", 443, [("198.51.100.9", 6443)]),
    ]


def test_endpoints_are_found_in_ipvs(monkeypatch):
    table = """\
Prot LocalAddress:Port Scheduler Flags
  -> RemoteAddress:Port Forward Weight ActiveConn InActConn
TCP  0A600001:01BB rr
  -> C6336409:192B      Masq    1      2          0
FWM  00000001 rr
  -> 0AF40009:0050      Masq    1      0          0
UDP  [fd00:0096:0000:0000:0000:0000:0000:000a]:0035 rr
  -> [fd00:0010:0000:0000:0000:0000:0000:0001]:0035      Masq    1      0          0
"""
    monkeypatch.setattr(services, "rows", lambda path: [table])

    assert services.in_ipvs() == [
        ("default/kubernetes", "10.96.0.1", "tcp", 443, [("198.51.100.9", 6443)]),
        ("", "fd00:96::a", "udp", 53, [("fd00:10::1", 53)]),
    ]


def test_only_what_may_be_a_pod_of_another_node_is_tried_as_one():
    def service(name, protocol, port, *addresses):
        endpoints = [services.Endpoint(address, port) for address in addresses]
        return services.Service(name, "10.96.0.10", protocol, port, endpoints)

    found = [
        service("kube-system/kube-dns", "udp", 53, "10.244.0.9", "10.244.0.70", "10.244.1.2"),
        service("shop/cart", "tcp", 80, "10.244.1.3", "10.244.2.3", "10.244.2.4", "203.0.113.5"),
    ]
    routes = "10.244.0.64/26 via 198.51.100.11 dev eth0\n"
    running = [pods.Pod("here", ["10.244.0.2"])]

    targets = cluster_targets.Cluster(running, found, ADDRESSES, routes).targets()

    assert [(target["kind"], target["address"]) for target in targets] == [
        ("dns", "10.96.0.10"),
        ("far_dns", "10.244.0.70"),
        ("far_dns", "10.244.1.2"),
        ("far_pod", "10.244.2.3"),
    ]


@pytest.mark.parametrize("is_still_there", [True, False])
def test_a_far_pod_fails_the_proof_unless_it_has_left(monkeypatch, is_still_there):
    far = {"kind": "far_pod", "address": "10.244.2.3", "port": 0}
    monkeypatch.setattr(pods, "_namespaces", list)
    endpoints = {far["address"]} if is_still_there else set()
    monkeypatch.setattr(pod_proof, "_endpoint_addresses", lambda: endpoints)

    failures = pod_proof._failures({"ranges": [], "node_addresses": ADDRESSES, "targets": [far]})

    assert bool(failures) == is_still_there


def test_the_proof_fails_if_the_pods_have_gone(monkeypatch):
    monkeypatch.setattr(pods, "_namespaces", list)

    with pytest.raises(Failure, match="no pod is left"):
        pod_proof.prove(
            {
                "ranges": [],
                "node_addresses": ADDRESSES,
                "targets": [TARGET],
                "patience": 0,
                "fix": "",
            }
        )
