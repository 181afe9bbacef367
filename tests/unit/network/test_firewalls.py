import ipaddress

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pod_network.iptables import (
    Packet,
    Ruleset,
)

from tests.unit.network.support import (
    CLOSED,
    CONTROLLER_MANAGER,
    OPEN,
    PODS,
    ROUTES,
    UFW,
    audit,
    cni,
    facts,
    filtered,
    firewalld,
    mend,
    node,
    ruleset,
    said,
    undos,
    zones,
)

TRUST = f"firewall-cmd --zone=trusted --add-source={PODS}"
TRUST_FOR_GOOD = f"firewall-cmd --permanent --zone=trusted --add-source={PODS}"
UNIT = "/etc/systemd/system/nodemend-pod-forward.service"
FROM_PODS = f"-s {PODS} -m comment --comment nodemend -j ACCEPT"
REPLIES = (
    f"-d {PODS} -m conntrack --ctstate RELATED,ESTABLISHED -m comment --comment nodemend -j ACCEPT"
)


def trusting(result):
    return [action for action in result["actions"] if "--add-source" in action]


def test_firewalld_trusts_the_range_now_and_for_good_with_no_reload():
    target = node(firewalld())

    result = mend(target)

    assert trusting(result) == [TRUST, TRUST_FOR_GOOD]
    assert "reload" not in " ".join(result["actions"])
    assert (result["proof"], target.executions) == ("reached", 2)


@pytest.mark.parametrize(
    ("running", "permanent", "actions"),
    [
        (zones(trusted=f"sources: {PODS}"), zones(), [TRUST_FOR_GOOD]),
        (zones(), zones(trusted=f"sources: {PODS}"), [TRUST]),
        (zones(trusted="sources: ipset:peers 10.0.0.0/8"), None, []),
        (zones(trusted="interfaces: cali+"), None, []),
        (zones(trusted="sources: 10.244.0.0/24"), None, [TRUST, TRUST_FOR_GOOD]),
        (zones(work="sources: 10.0.0.0/8"), None, [TRUST, TRUST_FOR_GOOD]),
    ],
)
def test_firewalld_gets_only_what_it_lacks(running, permanent, actions):
    assert trusting(mend(node(firewalld(running, permanent)))) == actions


@pytest.mark.parametrize(
    "claim", [{"work": f"sources: {PODS}"}, {"internal": "sources: 10.0.0.0/8"}]
)
def test_a_zone_that_claims_the_range_is_named_and_left_alone(claim):
    target = node(firewalld(zones(**claim)))

    assert mend(target)["actions"] == []
    assert f"the zone {next(iter(claim))} claims" in target.work["proofs"][0]["fix"]


def test_a_firewall_that_pods_are_seen_to_pass_is_not_opened():
    assert mend(node(firewalld(attempts=OPEN)))["actions"] == []
    assert mend(filtered(*UFW, attempts=OPEN))["actions"] == []


def test_passing_over_an_unfiltered_bridge_shows_nothing():
    found = firewalld(
        attempts=OPEN,
        sysctls={"net/ipv4/ip_forward": "1", "net/bridge/bridge-nf-call-iptables": "0"},
    )

    assert TRUST in mend(node(found, cni("bridge")))["actions"]


def test_a_firewalld_that_cannot_be_read_is_reported():
    found = facts(active=["firewalld"], complaints={"zones": "Authorization failed."})

    assert "Authorization failed." in said(mend(node(found)), "warning")


def test_an_unknown_range_is_asked_for():
    result = mend(node(firewalld(), {CONTROLLER_MANAGER: None}))

    assert result["actions"] == []
    assert "nodemend_pod_cidr" in said(result, "warning")


def test_ufw_gets_rules_after_its_own():
    target = filtered(*UFW, ":OUTPUT DROP [0:0]")

    rules = [
        f"allow proto tcp from {PODS} to any port 53,6443,10250",
        f"allow proto udp from {PODS} to any port 53",
        f"route allow from {PODS}",
        f"allow out to {PODS}",
    ]
    assert mend(target)["actions"] == [f"ufw {rule} comment nodemend" for rule in rules]
    assert undos(target) == [f"ufw {rule.replace('allow', 'delete allow')}" for rule in rules]


def test_ufw_rules_that_microk8s_adds_count():
    result = mend(filtered(*UFW, "-A ufw-user-input -i cali+ -j ACCEPT"))

    assert result["actions"] == [f"ufw route allow from {PODS} comment nodemend"]


def test_an_operators_denial_in_ufw_stands():
    result = mend(
        filtered(
            *UFW,
            "-A ufw-user-input -s 10.0.0.0/8 -j DROP",
            f"-A ufw-user-forward -s {PODS} -j ACCEPT",
        )
    )

    assert result["actions"] == []
    assert f"ufw prepend allow proto tcp from {PODS} to any port 6443" in said(result, "warning")


def test_a_dropping_policy_gets_rules_behind_the_network_policies_and_a_unit():
    target = filtered(":FORWARD DROP [0:0]", "-A FORWARD -j cali-FORWARD")

    assert mend(target)["actions"] == [
        f"iptables-nft -w -A FORWARD {rule}" for rule in (FROM_PODS, REPLIES)
    ]
    assert f"|| iptables-nft -w -A FORWARD {FROM_PODS}'" in target.text(UNIT)

    unit = target.text(UNIT)
    assert mend(target)["files"] == []
    assert target.text(UNIT) == unit


def test_a_saved_rejection_gets_rules_just_ahead_of_it():
    lines = [":FORWARD ACCEPT [0:0]", "-A FORWARD -d 192.0.2.1/32 -j DROP", "-A FORWARD -j REJECT"]
    saved = "# Ours\n*nat\nCOMMIT\n*filter\n" + "\n".join(lines) + "\nCOMMIT\n"
    target = filtered(*lines, files={"/etc/sysconfig/iptables": saved}, enabled=["iptables"])

    result = mend(target)

    assert result["actions"][0] == f"iptables-nft -w -I FORWARD 2 {FROM_PODS}"
    assert result["files"] == ["/etc/sysconfig/iptables"]
    added = f"-A FORWARD {FROM_PODS}\n-A FORWARD {REPLIES}\n"
    assert target.text("/etc/sysconfig/iptables") == saved.replace(lines[2], added + lines[2])


@pytest.mark.parametrize(
    ("head", "prefix"),
    [
        (b"# caf\xe9\n*filter\n", b""),
        (b"*filter\n-A FORWARD-LOG -j LOG\n-A FORWARD-LOG -j DROP\n", b""),
        (b"*filter\n", b"[12:720] "),
    ],
)
def test_saved_rules_may_have_counters_similar_chains_and_any_encoding(head, prefix):
    head += prefix + b"-A FORWARD -d 192.0.2.1/32 -j DROP\n"
    tail = prefix + b"-A FORWARD -j REJECT\nCOMMIT\n"
    target = filtered(
        "-A FORWARD -j REJECT", files={"/etc/sysconfig/iptables": head + tail}, enabled=["iptables"]
    )

    mend(target)

    added = f"-A FORWARD {FROM_PODS}\n-A FORWARD {REPLIES}\n".encode()
    assert target.files["/etc/sysconfig/iptables"] == head + added + tail


def test_a_denial_that_is_only_saved_is_not_overruled_at_boot():
    saved = {"/etc/sysconfig/iptables": f"*filter\n-A FORWARD -s {PODS} -j DROP\nCOMMIT\n"}

    assert (
        "/etc/sysconfig/iptables"
        not in mend(filtered(":FORWARD DROP", files=saved, enabled=["iptables"]))["files"]
    )


def test_a_rejection_of_unknown_origin_is_said_to_come_back():
    result = mend(filtered("-A FORWARD -j REJECT --reject-with icmp-host-prohibited"))

    assert (len(result["actions"]), result["files"]) == (2, [])
    assert "will not outlast a reboot" in said(result, "warning")


def test_a_hand_made_input_chain_is_named_and_left_alone():
    target = filtered("-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT", "-A INPUT -j REJECT")

    assert mend(target)["actions"] == []
    assert "iptables-nft -A INPUT -j REJECT" in target.work["proofs"][0]["fix"]


@pytest.mark.parametrize("hook", ["forward", "input"])
def test_a_chain_in_nfts_own_terms_is_reported_if_traffic_is_seen_to_stop(hook):
    chain = f"\tchain ours {{\n\t\ttype filter hook {hook} priority filter; policy drop;\n\t}}\n"
    printed = {"nft_chains": f"table inet filter {{\n{chain}}}\n"}

    assert "table inet filter, chain ours" in said(
        mend(node(facts(printed=printed, attempts=CLOSED)))
    )
    assert said(mend(node(facts(printed=printed)))) == ""


@pytest.mark.parametrize(
    ("rules", "is_dropped"),
    [
        ([], True),
        (
            [
                "-A FORWARD -j FLANNEL-FWD",
                f'-A FLANNEL-FWD -s {PODS} -m comment --comment "a -j b" -j ACCEPT',
            ],
            False,
        ),
        (["-A FORWARD -s 10.244.0.0/24 -j ACCEPT"], True),
        (["-A FORWARD -i docker0 ! -o docker0 -j ACCEPT"], True),
        (["-A FORWARD ! -i eth0 -j ACCEPT"], False),
        (["-A FORWARD -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT"], True),
        (["-A FORWARD -m mark --mark 0x4000/0x4000 -j ACCEPT"], True),
        (
            [
                '-A FORWARD -m comment --comment "cali:S93h" '
                "-m mark --mark 0x10000/0x10000 -j ACCEPT"
            ],
            False,
        ),
        (
            ["-A FORWARD -j USER", "-A USER -j RETURN", "-A USER -j DROP", "-A FORWARD -j ACCEPT"],
            False,
        ),
        (["-A FORWARD -g USER", "-A FORWARD -j ACCEPT"], True),
        (["-A FORWARD -j LOOP", "-A LOOP -j LOOP"], True),
    ],
)
def test_following_a_packet(rules, is_dropped):
    pods = ipaddress.ip_network(PODS)
    drop = Ruleset("iptables", [":FORWARD DROP [0:0]", *rules]).drop(
        "FORWARD", Packet(pods, pods, "cali1", "cali2")
    )

    assert bool(drop) == is_dropped


OVERLAY = {
    "links": (
        "5: vxlan.calico: <UP> mtu 1450 \\    "
        "vxlan id 4096 dev eth0 srcport 0 0 dstport 4789 nolearning\n"
    ),
    "routes4": ROUTES + "10.244.2.0/26 via 10.244.2.0 dev vxlan.calico onlink\n",
}


@pytest.mark.parametrize(
    ("found", "is_reported"),
    [
        (firewalld(zones(trusted=f"sources: {PODS}"), printed=OVERLAY), True),
        (firewalld(zones(), printed=OVERLAY | {"routes4": ROUTES}), False),
        (firewalld(zones("ports: 4000-5000/udp"), printed=OVERLAY), False),
        (firewalld(zones("ports: 4789/tcp"), printed=OVERLAY), True),
        (firewalld(zones(trusted="sources: 198.51.100.11"), printed=OVERLAY), False),
        (
            facts(
                printed=OVERLAY, rulesets=[ruleset(*UFW, f"-A ufw-user-input -s {PODS} -j ACCEPT")]
            ),
            True,
        ),
        (
            facts(
                printed=OVERLAY,
                rulesets=[ruleset(*UFW, '-A INPUT -m comment --comment "was -s lan/24 once"')],
            ),
            True,
        ),
        (
            facts(
                printed=OVERLAY,
                rulesets=[
                    ruleset(
                        *UFW,
                        "-A ufw-user-input -s 198.51.100.11/32 "
                        "-p udp -m udp --dport 4789 -j ACCEPT",
                    )
                ],
            ),
            False,
        ),
    ],
)
def test_a_closed_overlay_port_is_reported_where_there_are_peers(found, is_reported):
    result = mend(node(found))

    assert ("4789/udp for vxlan.calico" in said(result, "warning")) == is_reported
    assert not any("4789" in action and PODS not in action for action in result["actions"])


@pytest.mark.parametrize(("nft_owners", "severity"), [(["cali-"], "warning"), ([], "note")])
def test_mixed_back_ends_are_reported(nft_owners, severity):
    nft = ruleset("-A INPUT -i lo -j ACCEPT", owners=nft_owners)
    legacy = ruleset(program="iptables-legacy", owners=["KUBE-SERVICES"])

    [finding] = audit(node(facts(rulesets=[nft, legacy])))

    assert finding["severity"] == severity
    assert "iptables-legacy: KUBE-SERVICES" in finding["evidence"]
