"""What is made of the attempts on cluster DNS and on other nodes' pods."""

import pytest

from tests.unit.network.support import (
    API,
    CLOSED,
    OPEN,
    ROUTES,
    SERVICE,
    audit,
    facts,
    firewalld,
    mend,
    node,
    said,
)

DNS = {"kind": "dns", "address": "10.96.0.10", "port": 53, "query": "a", "servers": ["10.244.1.2"]}
NO_DNS_YET = {**DNS, "servers": []}
FAR = {"kind": "far_dns", "address": "10.244.1.2", "port": 53, "query": "a"}
SECOND = {**FAR, "address": "10.244.1.3"}
UNROUTED = {**FAR, "address": "10.244.2.2"}
PINGED = {"kind": "far_pod", "address": "10.244.1.9", "port": 0}
NOT_CHECKED = [("not-checked", "note")]
WARNING = [("pod-network", "warning")]
ERROR = [("pod-network", "error")]


def good(target):
    return {**target, "error": ""}


def silent(target, answers_node=False):
    return {**target, "error": "timed out", "answers_node": answers_node}


def kinds(findings):
    return [(finding["code"], finding["severity"]) for finding in findings]


@pytest.mark.parametrize(
    ("attempts", "more", "expected"),
    [
        ([good(DNS), good(FAR)], {}, []),
        ([good(DNS), good(FAR), silent(PINGED)], {}, []),
        ([silent(NO_DNS_YET)], {}, NOT_CHECKED),
        ([good(DNS), good(FAR), silent(SECOND)], {}, NOT_CHECKED),
        ([good(DNS), silent(FAR)], {}, NOT_CHECKED),
        ([good(DNS), silent(PINGED)], {}, NOT_CHECKED),
        ([silent(DNS, True), silent(FAR, True)], {"has_network_policy": True}, NOT_CHECKED),
        ([silent(DNS, True)], {"has_network_policy": True, "has_system_pod": True}, ERROR),
        ([silent(DNS), silent(FAR)], {"has_network_policy": True}, ERROR),
        ([silent(DNS, True)], {}, WARNING),
        ([silent(NO_DNS_YET, True)], {}, WARNING),
        ([good(DNS), silent(FAR, True)], {}, WARNING),
        ([good(DNS), silent(FAR), silent(SECOND)], {}, WARNING),
        ([good(DNS), good(FAR), silent(UNROUTED)], {}, WARNING),
        ([silent(DNS), silent(UNROUTED)], {}, ERROR),
    ],
)
def test_silence_is_a_fault_only_where_nothing_excuses_it(attempts, more, expected):
    assert kinds(audit(node(facts(attempts=OPEN + attempts, **more)))) == expected


def test_the_default_route_serves_where_no_node_has_a_route_of_its_own():
    printed = {"routes4": ROUTES.splitlines()[0]}
    found = facts(attempts=[*OPEN, good(DNS), silent(UNROUTED)], printed=printed)

    assert kinds(audit(node(found))) == NOT_CHECKED


def test_a_policy_that_shows_excuses_the_api_server_too():
    target = node(facts(attempts=CLOSED, has_network_policy=True))

    result = mend(target)

    assert kinds(audit(target)) == NOT_CHECKED
    assert (result["status"], result["proof"], said(result, "warning")) == ("ok", "none", "")


def test_a_fix_must_bring_what_answers_the_node():
    target = node(firewalld(attempts=[*CLOSED, silent(DNS, True), silent(FAR, True)]))

    assert mend(target)["proof"] == "reached"
    assert target.work["proofs"][0]["targets"] == [API, SERVICE, DNS, FAR]


def test_a_fix_stays_unproven_and_is_kept_while_the_other_node_is_closed():
    target = node(firewalld(attempts=[*CLOSED, silent(DNS), silent(FAR)]))

    result = mend(target)

    assert (result["status"], result["proof"]) == ("changed", "none")
    assert "Pods cannot reach cluster DNS." in said(result, "warning")
    assert target.work["proofs"][0]["targets"] == [API, SERVICE]


def test_a_far_pod_that_answers_does_not_cover_for_one_that_should():
    target = node(facts(attempts=[*OPEN, good(FAR), silent(SECOND, True)]))

    mend(target)

    assert target.work["proofs"][0]["targets"] == [API, SERVICE, SECOND]


def test_a_firewall_that_pods_pass_on_the_node_is_opened_if_they_cannot_leave_it():
    target = node(firewalld(attempts=[*OPEN, good(DNS), silent(FAR, True)]))

    assert [each["message"] for each in audit(target)] == ["firewalld blocks traffic from pods."]
    assert mend(target)["pod_network"]["fixed"] == ["firewalld"]
