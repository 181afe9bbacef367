"""The parsing on the node, with its commands replaced. The lab covers the namespaces."""

import sys

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._commands import Completed
from ansible_collections.nodemend.k8s.plugins.module_utils._network import (
    api_server,
    pods,
    rulesets,
)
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


def test_a_ruleset_is_cut_down_to_the_hosts_own_rules(monkeypatch):
    monkeypatch.setattr(rulesets, "run", lambda argv: Completed(0, SAVED, ""))

    ruleset = rulesets.read("iptables-legacy")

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


def test_one_pod_that_gets_through_is_enough(monkeypatch):
    monkeypatch.setattr(
        pods, "_connect", lambda path, address, port: "" if path == "free" else "timed out"
    )
    shut_in = pods.Pod("shut in", ["10.244.0.2"])
    free = pods.Pod("free", ["10.244.0.2"])

    assert pods.attempt([shut_in, free], TARGET)["error"] == ""
    assert pods.attempt([shut_in], TARGET)["error"] == "timed out"
    assert pods.attempt([free], {**TARGET, "address": ADDRESSES[1]}) is None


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
