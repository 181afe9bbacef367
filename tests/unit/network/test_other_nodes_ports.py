"""The ports that other nodes need: the kubelet's and the overlay's."""

import pytest

from tests.unit.network.support import (
    NODE,
    OPEN,
    PODS,
    ROUTES,
    UFW,
    audit,
    facts,
    firewalld,
    mend,
    node,
    ruleset,
    said,
    zones,
)

CONTROL = "198.51.100.9"
WORKER = {"attempts": OPEN[1:], "control_plane": [CONTROL]}
OPENING = (
    f'rule family="ipv4" source address="{CONTROL}/32" port port="10250" protocol="tcp" accept'
)
CLOSES = "the kubelet's port to the control plane"
FOR_PODS = f"sources: {PODS}"


def behind_firewalld(public="", printed=None, changes=None, **others):
    listing = zones(public, **{"trusted": FOR_PODS, **others})
    services = {"kubelet": ["10250/tcp"], "overlay": ["8472/udp"], "tunnel": ["4"]}
    more = WORKER | (changes or {})
    return firewalld(listing, printed=printed, firewalld_services=services, **more)


def behind(*rules, **changes):
    return facts(rulesets=[ruleset(*rules)], **WORKER | changes)


def commands(target):
    return [" ".join(step["run"]) for step in target.work["steps"]]


def policy(line, target="CONTINUE"):
    sides = "  ingress-zones: ANY\n  egress-zones: HOST"
    text = f"ours (active)\n  priority: -1\n  target: {target}\n{sides}\n  {line}\n"
    return {"policies": text, "permanent_policies": text}


def rich(text):
    return f"rich rules:\n\trule {text}"


@pytest.mark.parametrize(
    ("found", "is_closed"),
    [
        (behind_firewalld(), True),
        (behind_firewalld("ports: 10250/udp"), True),
        (behind_firewalld(trusted=f"{FOR_PODS} 198.51.100.20"), True),
        (behind_firewalld("ports: 10250/tcp", work=f"sources: {CONTROL}"), True),
        (behind_firewalld("ports: 10250/tcp", policy("", "DROP")), True),
        (behind_firewalld("ports: 10000-11000/tcp"), False),
        (behind_firewalld("services: kubelet"), False),
        (behind_firewalld(f"rich rules:\n\t{OPENING}"), False),
        (behind_firewalld(rich('source ipset="nodes" service name="kubelet" accept')), False),
        (behind_firewalld(trusted=f"{FOR_PODS} 198.51.100.0/24"), False),
        (behind_firewalld(trusted=f"{FOR_PODS} ipset:nodes"), False),
        (behind_firewalld(printed=policy("services: kubelet")), False),
        (behind_firewalld(changes={"control_plane": [NODE]}), False),
        (behind_firewalld(changes={"attempts": OPEN}), False),
        (behind(*UFW), True),
        (behind(*UFW, '-A INPUT -m comment --comment "cali:x" -m mark --mark 1 -j ACCEPT'), True),
        (behind(*UFW, "-A ufw-user-input -p tcp -m tcp --dport 10250 -j ACCEPT"), False),
        (behind(*UFW, f"-A ufw-user-input -s {CONTROL}/32 -d {NODE}/32 -j ACCEPT"), False),
        (behind(":INPUT DROP [0:0]"), True),
        (behind(":INPUT DROP [0:0]", "-A INPUT -m set --match-set nodes src -j ACCEPT"), False),
    ],
)
def test_a_closed_kubelet_port_is_found(found, is_closed):
    assert (CLOSES in said({"findings": audit(node(found))}, "warning")) == is_closed


def test_firewalld_is_opened_in_the_zone_that_the_control_plane_comes_by():
    route = {"routes4": f"{ROUTES}198.51.100.0/24 dev eth1\n"}
    target = node(behind_firewalld(printed=route, internal="interfaces: eth1"))

    result = mend(target)

    assert commands(target) == [
        f"firewall-cmd --zone=internal --add-rich-rule={OPENING}",
        f"firewall-cmd --permanent --zone=internal --add-rich-rule={OPENING}",
    ]
    assert (result["status"], result["proof"]) == ("changed", "none")


def test_the_kubelets_own_port_is_opened_to_each_other_control_plane():
    rules = (*UFW, f"-A ufw-user-input -s {PODS} -j ACCEPT")
    found = behind(*rules, control_plane=["198.51.100.8", CONTROL, NODE])
    target = node(found, flags=["--cluster-dns=10.96.0.10", "--port=10260"])

    mend(target)

    assert commands(target) == [
        f"ufw allow proto tcp from {address}/32 to any port 10260 comment nodemend"
        for address in ("198.51.100.8", CONTROL)
    ]


@pytest.mark.parametrize(
    ("found", "options", "words"),
    [
        (behind_firewalld(rich('port port="10250" protocol="tcp" drop')), {}, "it stands"),
        (behind_firewalld(), {"skip": "firewalld"}, "firewalld is skipped"),
        (behind_firewalld(changes={"control_plane": []}), {}, "kubectl get endpoints"),
    ],
)
def test_what_may_not_be_opened_is_reported(found, options, words):
    result = mend(node(found, flags=["--cluster-dns=10.96.0.10", "--kubeconfig=/k"]), **options)

    assert result["actions"] == []
    assert CLOSES in said(result, "warning")
    assert words in said(result, "warning")


VXLAN = {
    "links": "5: flannel.1: <UP> mtu 1450 \\    vxlan id 1 dev eth0 dstport 8472 nolearning\n",
    "routes4": f"{ROUTES}10.244.2.0/24 via 10.244.2.0 dev flannel.1 onlink\n",
}
IP_IN_IP = {
    "links": "5: tunl0@NONE: <UP> mtu 1480 \\    ipip any\n",
    "routes4": f"{ROUTES}10.244.2.0/24 via 198.51.100.12 dev tunl0 onlink\n",
}
ANSWERED = {"kind": "far_pod", "address": "10.244.2.2", "port": 0, "error": ""}


@pytest.mark.parametrize(
    ("found", "is_closed"),
    [
        (behind_firewalld("services: kubelet", VXLAN), True),
        (behind_firewalld(rich('port port="8472" protocol="udp" reject'), VXLAN), True),
        (behind_firewalld(rich(f'family="ipv4" source address="{PODS}" accept'), VXLAN), True),
        (behind_firewalld("services: overlay", VXLAN), False),
        (behind_firewalld(rich('service name="overlay" accept'), VXLAN), False),
        (behind_firewalld("protocols: udp", VXLAN), False),
        (behind_firewalld("", VXLAN | policy("services: overlay")), False),
        (behind_firewalld("", VXLAN, {"attempts": [*OPEN, ANSWERED]}), False),
        (behind_firewalld("services: overlay", IP_IN_IP), True),
        (behind_firewalld("services: tunnel", IP_IN_IP), False),
    ],
)
def test_every_way_of_opening_the_overlay_counts(found, is_closed):
    assert ("does not admit the overlay" in str(audit(node(found)))) == is_closed
