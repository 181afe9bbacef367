"""A firewall that is open to this node's share of the pod range, so its own pods get through."""

import pytest

from tests.unit.network.support import (
    OPEN,
    PODS,
    UFW,
    audit,
    filtered,
    firewalld,
    mend,
    node,
    said,
    zones,
)
from tests.unit.network.test_least_opening import (
    FROM_PODS,
    OLD,
    OLD_RULES,
    added,
    changed_rules,
    rich,
)

SHARE = "10.244.0.0/24"
PARTLY_OPEN = "is open to only a part of the pod range"


def mended_share(**options):
    rules = added(firewalld(), pod_cidr=SHARE, **options)
    return zones(trusted=f"sources: {SHARE}\n  {rich(*rules)}")


def old_firewalld_with_mended_share():
    rules = added(
        firewalld(printed=OLD, rulesets=OLD_RULES),
        pod_cidr=SHARE,
        pod_host_ports="9100/tcp,2379/tcp",
    )
    direct = dict.fromkeys(
        ("direct_rules", "permanent_direct_rules"),
        f"ipv4 filter FORWARD 32767 -s {SHARE} -j ACCEPT",
    )
    return node(
        firewalld(zones(rich(*rules)), printed=OLD | direct, rulesets=OLD_RULES, attempts=OPEN)
    )


def accepting(*chains, source=SHARE):
    return [f"-A {chain} -s {source} -j ACCEPT" for chain in chains]


@pytest.mark.parametrize(
    ("target", "action"),
    [
        (node(firewalld(mended_share(), attempts=OPEN)), f"--add-source={PODS}"),
        (
            node(firewalld(zones(trusted=f"sources: {SHARE}"), attempts=OPEN)),
            f"--add-source={PODS}",
        ),
        (old_firewalld_with_mended_share(), f"FORWARD 32767 -s {PODS} -j ACCEPT"),
        (filtered(*UFW, *accepting("ufw-user-forward"), attempts=OPEN), f"route allow from {PODS}"),
        (
            filtered(*UFW, *accepting("ufw-user-input"), attempts=OPEN),
            f"from {PODS} to any port 53,6443,10250 ",
        ),
        (
            filtered(":FORWARD DROP [0:0]", *accepting("FORWARD"), attempts=OPEN),
            f"-A FORWARD -s {PODS} ",
        ),
    ],
)
def test_it_is_reported_and_widened(target, action):
    assert PARTLY_OPEN in said({"findings": audit(target)}, "warning")
    assert action in " ".join(mend(target)["actions"])


def test_firewalld_guards_the_wider_range_first_and_keeps_named_ports():
    target = node(firewalld(mended_share(pod_host_ports="9100/tcp"), attempts=OPEN))

    mend(target)

    assert changed_rules(target)[0] == f'rule priority="32767" {FROM_PODS} reject'
    assert (
        f'rule priority="32700" {FROM_PODS} port port="9100" protocol="tcp" accept'
        in changed_rules(target)
    )
    assert changed_rules(target, "remove") == []


def test_an_old_firewalld_keeps_named_ports_but_for_etcds():
    target = old_firewalld_with_mended_share()

    mend(target)

    assert f'rule {FROM_PODS} port port="9100" protocol="tcp" accept' in changed_rules(target)
    assert "2379" not in " ".join(changed_rules(target))


def test_a_hand_made_input_chain_is_only_reported():
    result = mend(filtered(":INPUT DROP [0:0]", *accepting("INPUT"), attempts=OPEN))

    assert result["actions"] == []
    assert f"The INPUT chain {PARTLY_OPEN}" in said(result, "warning")


def test_an_opening_for_other_pods_does_not_explain_why_these_get_through():
    elsewhere = "10.244.7.0/24"

    assert audit(node(firewalld(zones(trusted=f"sources: {elsewhere}"), attempts=OPEN))) == []
    assert (
        audit(
            filtered(":FORWARD DROP [0:0]", *accepting("FORWARD", source=elsewhere), attempts=OPEN)
        )
        == []
    )
