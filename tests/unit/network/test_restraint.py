"""What must not be opened or edited."""

import pytest

from tests.unit.network.support import (
    ADDRESSES,
    API,
    CLOSED,
    CONTROLLER_MANAGER,
    OPEN,
    OTHER_POD,
    PODS,
    ROUTES,
    SERVICE,
    SYSCTLS,
    UFW,
    cni,
    facts,
    filtered,
    firewalld,
    mend,
    node,
    said,
    zones,
)
from tests.unit.planning.fake_node import error_of

WORKER = OPEN[1:]
DUAL_STACK = {CONTROLLER_MANAGER: f"- --cluster-cidr={PODS},fd00:10::/56\n"}
ONLY_IPV4 = "".join(line for line in ADDRESSES.splitlines(keepends=True) if "inet6" not in line)


def test_a_worker_whose_pods_get_through_is_not_opened():
    assert mend(filtered(*UFW, attempts=WORKER))["actions"] == []
    assert mend(node(firewalld(attempts=WORKER)))["actions"] == []


def test_a_worker_whose_pods_reach_only_each_other_is_mended():
    attempts = [{**SERVICE, "error": "timed out"}, {**OTHER_POD, "error": ""}]
    between_pods = "-A FORWARD -i cali+ -o cali+ -j ACCEPT"

    assert mend(filtered(":FORWARD DROP [0:0]", between_pods, attempts=attempts))["pod_network"][
        "fixed"
    ] == ["forward-chain"]
    assert (
        f"ufw route allow from {PODS} comment nodemend"
        in mend(filtered(*UFW, attempts=attempts))["actions"]
    )
    assert mend(node(firewalld(attempts=attempts)))["pod_network"]["fixed"] == ["firewalld"]


@pytest.mark.parametrize(("kind", "interface"), [("calico", "cali+"), ("bridge", "cni0")])
def test_an_opening_by_interface_counts_before_the_first_pod_starts(kind, interface):
    found = firewalld(zones(trusted=f"interfaces: {interface}"), pods=[], attempts=[])

    assert mend(node(found, cni(kind)))["actions"] == []


@pytest.mark.parametrize(
    "rules",
    [
        [f"-A FORWARD -s {PODS} -j DROP"],
        ["-A FORWARD -i cali+ -j DROP"],
        [f"-A FORWARD -s {PODS} -j LOGDROP", "-A LOGDROP -j DROP"],
        ["-A OURS -d 192.0.2.1/32 -j DROP", "-A FORWARD -j OURS", "-A OURS -j REJECT"],
        [
            "-A OURS -p tcp -m tcp --dport 25 -j NO",
            "-A FORWARD -j OURS",
            "-A OURS -j NO",
            "-A NO -j DROP",
        ],
    ],
)
def test_no_denial_in_the_forward_chain_is_overruled(rules):
    result = mend(filtered(*rules))

    assert result["actions"] == []
    assert rules[0] in said(result, "warning")


def test_a_chain_that_only_logs_and_drops_the_rest_is_no_denial():
    rules = [
        "-A FORWARD -j LAST",
        "-A LAST -i eth1 -j ACCEPT",
        "-A LAST -m limit --limit 5/min -j LOG",
    ]

    result = mend(filtered(*rules, '-A LAST -m comment --comment "not -s any" -j DROP'))

    assert result["pod_network"]["fixed"] == ["forward-chain"]


@pytest.mark.parametrize(
    ("listing", "evidence"),
    [
        (zones(f'rich rules:\n\trule family="ipv4" source address="{PODS}" reject'), "reject"),
        (zones('rich rules:\n\trule family="ipv4" source address="10.244.7.0/24" drop'), "drop"),
        (zones(work="sources: 10.244.7.0/24"), "the zone work claims 10.244.7.0/24"),
    ],
)
def test_no_denial_in_firewalld_is_overruled(listing, evidence):
    result = mend(node(firewalld(listing)))

    assert result["actions"] == []
    assert evidence in said(result, "warning")


@pytest.mark.parametrize(
    "listing",
    [
        zones('rich rules:\n\trule family="ipv4" source address="192.0.2.0/24" reject'),
        zones(
            f'rich rules:\n\trule family="ipv4" source address="{PODS}" log prefix="drop " accept'
        ),
        zones(work=f'rich rules:\n\trule family="ipv4" source address="{PODS}" reject'),
        zones(drop="sources: 10.244.7.0/24"),
    ],
)
def test_a_denial_that_the_fix_does_not_touch_is_no_obstacle(listing):
    assert mend(node(firewalld(listing)))["pod_network"]["fixed"] == ["firewalld"]


@pytest.mark.parametrize(
    "printed",
    [
        {"routes4": ROUTES + "default via 10.244.0.254 dev br0\n"},
        {"links": "4: eth1: <BROADCAST,UP> mtu 1500 qdisc fq master br0 state UP\n"},
    ],
)
def test_a_pod_bridge_that_joins_the_lan_is_the_nodes_own_network(printed):
    addresses = {"addresses": ADDRESSES + "3: br0    inet 10.244.0.9/24 scope global br0\n"}

    result = mend(node(firewalld(printed=addresses | printed), cni("bridge", bridge="br0")))

    assert "10.244.0.0/24 on br0" in error_of(result)


def test_a_pod_bridge_with_only_pods_and_a_tunnel_is_not():
    printed = {
        "addresses": ADDRESSES + "3: br0    inet 10.244.0.9/24 scope global br0\n",
        "links": (
            "4: veth1@if2: <UP> master br0 state UP\n"
            "5: vx0: <UP> master br0 state UP \\    vxlan id 1\n"
        ),
    }

    assert (
        mend(node(firewalld(printed=printed), cni("bridge", bridge="br0")))["status"] == "changed"
    )


def test_the_far_end_of_a_point_to_point_link_is_the_nodes_own_network():
    printed = {
        "addresses": ADDRESSES + "3: tun0    inet 192.0.2.2 peer 10.244.8.1/24 scope global tun0\n"
    }

    assert "10.244.8.0/24 on tun0" in error_of(mend(node(firewalld(printed=printed))))


def test_the_right_range_of_one_family_does_not_excuse_a_wrong_one():
    target = node(firewalld(pods=[["10.244.0.2", "fd00:10::2"]]))

    assert "a pod has 10.244.0.2" in error_of(mend(target, pod_cidr="10.9.0.0/16,fd00:10::/56"))


@pytest.mark.parametrize("options", [{}, {"pod_cidr": f"{PODS},fd00:10::/56"}])
def test_a_node_with_ipv6_off_gets_nothing_for_it(options):
    found = firewalld(printed={"addresses": ONLY_IPV4}, sysctls={"net/ipv4/ip_forward": "1"})

    result = mend(node(found, DUAL_STACK), **options)

    assert (result["pod_network"]["pod_cidr"], result["pod_network"]["fixed"]) == (
        [PODS],
        ["firewalld"],
    )
    assert ("IPv6 is off" in said(result, "note")) == bool(options)


@pytest.mark.parametrize(
    ("pod", "fixed"), [(["10.244.0.2"], []), (["10.244.0.2", "fd00:10::2"], ["ip-forward"])]
)
def test_a_family_that_the_pods_do_not_have_is_left_alone(pod, fixed):
    sysctls = SYSCTLS | {"net/ipv6/conf/all/forwarding": "0"}
    found = facts(sysctls=sysctls, pods=[pod], node_addresses=[API["address"], "2001:db8:1::10"])

    assert mend(node(found, DUAL_STACK))["pod_network"]["fixed"] == fixed


def test_a_control_plane_that_pods_cannot_reach_is_still_opened():
    assert "6443" in mend(filtered(*UFW, attempts=[CLOSED[0], *WORKER]))["actions"][0]
