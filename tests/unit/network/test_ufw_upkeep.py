"""How our rules in ufw follow the operator's."""

import pytest

from tests.unit.network.support import OPEN, PODS, UFW, audit, filtered, mend, said, undos

BEHIND = "ufw's rules for pods lack a port, or are behind the host's other rules."
ON_UPLINK = "-A ufw-user-input -i eth0 -p tcp -m tcp --dport 5432 -j ACCEPT"
CLUSTER = [("tcp", "53,6443,10250", "nodemend"), ("udp", "53", "nodemend")]
COPY = ("tcp", "5432", "nodemend-copy")


def denial(port):
    return f"-A ufw-user-input -p tcp -m tcp --dport {port} -j DROP"


def mended(*more, before=(), after=(), source=PODS):
    """A node with the cluster's rules and `more`, between the operator's."""
    saved, loaded = "", []
    for protocol, numbers, comment in (*CLUSTER, *more):
        saved += (
            f"### tuple ### allow {protocol} {numbers} 0.0.0.0/0 any {source} in "
            f"comment={comment.encode().hex()}\n"
        )
        match = f"{protocol} --dport" if numbers.isdigit() else "multiport --dports"
        loaded.append(f"-A ufw-user-input -s {source} -p {protocol} -m {match} {numbers} -j ACCEPT")
    lines = (*UFW, *before, *loaded, *after, f"-A ufw-user-forward -s {source} -j ACCEPT")
    return filtered(*lines, files={"/etc/ufw/user.rules": saved}, attempts=OPEN)


def allow(numbers, comment):
    return f"ufw allow proto tcp from {PODS} to any port {numbers} comment {comment}"


def delete(numbers):
    return f"ufw delete allow proto tcp from {PODS} to any port {numbers}"


def test_each_rule_says_why_it_is_there():
    actions = mend(filtered(*UFW, ON_UPLINK), pod_host_ports="9100/tcp")["actions"]

    assert {
        allow(9100, "nodemend-named"),
        allow("53,6443,10250", "nodemend"),
        allow(*COPY[1:]),
    } < set(actions)


def test_a_node_whose_rules_have_not_changed_is_clean():
    assert audit(mended(COPY, ("tcp", "9100", "nodemend-named"), before=[ON_UPLINK])) == []


@pytest.mark.parametrize(
    ("target", "actions"),
    [
        (mended(COPY), [delete(5432)]),
        (mended(COPY, after=[denial(5432)]), [delete(5432)]),
        (mended(COPY, before=[ON_UPLINK], after=[denial(5432)]), [delete(5432)]),
        (mended(after=[ON_UPLINK]), [allow(*COPY[1:])]),
        (mended(after=[denial(10250)]), [allow("53,6443", "nodemend"), delete("53,6443,10250")]),
        (
            mended(("tcp", "9100,9200", "nodemend-named"), after=[denial(9200)]),
            [allow(9100, "nodemend-named"), delete("9100,9200")],
        ),
    ],
)
def test_rules_that_are_behind_are_reported_and_mended(target, actions):
    assert [(each["severity"], each["message"]) for each in audit(target)] == [("warning", BEHIND)]
    assert mend(target)["actions"] == actions


def test_an_undo_brings_a_rule_back_with_its_comment():
    target = mended(COPY)

    mend(target)

    assert undos(target) == [allow(*COPY[1:])]


def test_a_copy_that_is_then_named_becomes_a_named_port():
    result = mend(mended(COPY, before=[ON_UPLINK]), pod_host_ports="5432/tcp")

    assert result["actions"] == [delete(5432), allow(5432, "nodemend-named")]


def test_the_operators_own_rule_for_pods_is_not_ours_to_remove():
    assert audit(mended(("tcp", "5432", "database"), after=[denial(5432)])) == []


def test_pods_are_not_cut_off_from_the_api_server():
    result = mend(mended(after=[denial(6443)]))

    assert result["actions"] == []
    assert denial(6443) in said(result, "warning")


def test_a_wider_range_gets_the_named_ports_and_the_copies():
    target = mended(
        COPY, ("tcp", "9100", "nodemend-named"), before=[ON_UPLINK], source="10.244.0.0/24"
    )

    assert {allow(9100, "nodemend-named"), allow(*COPY[1:])} < set(mend(target)["actions"])


def test_a_run_for_a_narrower_range_keeps_the_wider_ones_rules_up_to_date():
    assert mend(mended(COPY), pod_cidr="10.244.0.0/24")["actions"] == [delete(5432)]
