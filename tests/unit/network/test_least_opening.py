"""Which ports of the host the firewall fixes open. The lab shows that the rules work."""

import re

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._network import facts as node_facts
from ansible_collections.nodemend.k8s.plugins.module_utils._network import firewalld_definitions
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pod_network.ports import (
    PortRange,
    without,
)
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.network.support import (
    ARGS,
    OPEN,
    PODS,
    UFW,
    audit,
    facts,
    filtered,
    firewalld,
    mend,
    microk8s,
    node,
    ruleset,
    said,
    zones,
)
from tests.unit.planning.fake_node import daemon

FROM_PODS = f'family="ipv4" source address="{PODS}"'
LISTENERS = """\
Netid State  Recv-Q Send-Q Local Address:Port  Peer Address:Port Process
tcp   LISTEN 0      4096       127.0.0.1:10248      0.0.0.0:*    users:(("kubelet",pid=151,fd=13))
tcp   LISTEN 0      4096               *:10250            *:*    users:(("kubelet",pid=151,fd=22))
tcp   LISTEN 0      128             [::]:22            [::]:*    users:(("sshd",pid=9,fd=3))
tcp   LISTEN 0      128            :::9100         :::*    users:(("node_exporter",pid=10,fd=3))
tcp   LISTEN 0      128          0.0.0.0:4001       0.0.0.0:*    users:(("etcd",pid=11,fd=3))
"""
IPVS = {"links": "7: kube-ipvs0: <BROADCAST,NOARP> mtu 1500\n", "listeners": LISTENERS}
OLD = {"firewalld_version": "0.6.3\n", "direct_rules": "", "permanent_direct_rules": ""}
OLD_RULES = [ruleset("-A INPUT -j INPUT_ZONES")]


def rich(*rules):
    return "rich rules:\n" + "\n".join(f"\t{rule}" for rule in rules)


def changed_rules(target, verb="add"):
    """Of the running configuration."""
    commands = [
        step["run"]
        for step in target.work["steps"]
        if "--permanent" not in step.get("run", ["--permanent"])
    ]
    return [
        word.partition("=")[2]
        for run in commands
        for word in run
        if word.startswith(f"--{verb}-rich-rule=")
    ]


def added(found, **options):
    target = node(found)
    mend(target, **options)
    return changed_rules(target)


def needed_ports(target, **options):
    mend(target, **options)
    return re.findall(
        r'"32700" .* port="([\d-]+)" protocol="tcp"', "\n".join(changed_rules(target))
    )


def mended(public="", **others):
    """The listing once the fix has been made."""
    rules = added(firewalld(zones(**others)))
    return zones(public, f"sources: {PODS}\n  {rich(*rules)}", **others)


def policy(ingress, egress, target="CONTINUE", priority=-1, line=""):
    text = (
        f"ours\n  priority: {priority}\n  target: {target}\n"
        f"  ingress-zones: {ingress}\n  egress-zones: {egress}\n"
    )
    return dict.fromkeys(("policies", "permanent_policies"), f"{text}  {line}\n")


def test_the_range_is_trusted_last_and_guarded_first():
    target = node(firewalld())

    actions = mend(target)["actions"]

    assert (
        actions[0]
        == f'firewall-cmd --zone=trusted --add-rich-rule=rule priority="32767" {FROM_PODS} reject'
    )
    assert actions[2] == f"firewall-cmd --zone=trusted --add-source={PODS}"
    assert actions[3:] == [
        action.replace("firewall-cmd", "firewall-cmd --permanent") for action in actions[:3]
    ]
    assert changed_rules(target)[1:] == [
        f'rule priority="32102" {FROM_PODS} service name="ssh" accept',
        f'rule priority="32700" {FROM_PODS} port port="53" protocol="tcp" accept',
        f'rule priority="32700" {FROM_PODS} port port="6443" protocol="tcp" accept',
        f'rule priority="32700" {FROM_PODS} port port="10250" protocol="tcp" accept',
        f'rule priority="32700" {FROM_PODS} port port="53" protocol="udp" accept',
        f'rule priority="32700" {FROM_PODS} protocol value="icmp" accept',
    ]
    assert target.executions == 2


def test_the_api_servers_and_the_kubelets_real_ports_are_opened():
    down = firewalld(attempts=[])
    k3s = [daemon("k3s", "1.30.0")]
    manifest = {"/etc/kubernetes/manifests/kube-apiserver.yaml": "    - --secure-port=8443\n"}

    assert needed_ports(microk8s(down)) == ["53", "10250", "16443"]
    assert needed_ports(microk8s(down, {f"{ARGS}/kube-apiserver": "--secure-port=443\n"})) == [
        "53",
        "443",
        "10250",
    ]
    assert needed_ports(node(down, manifest, flags=["--port=11250"])) == ["53", "8443", "11250"]
    assert "7443" in needed_ports(
        node(down, {"/etc/rancher/k3s/config.yaml": "https-listen-port: 7443\n"}, k3s)
    )
    assert needed_ports(node(firewalld(attempts=[], api_endpoint_ports=[443]))) == [
        "53",
        "443",
        "10250",
    ]


def test_the_controller_managers_port_is_not_taken_for_the_api_servers():
    processes = [
        {"argv": ["kube-apiserver", "--secure-port=6443"]},
        {"argv": ["kube-controller", "--secure-port=1"]},
    ]

    assert node_facts._flags(processes) == {"secure-port": "6443"}


def test_the_operators_rules_are_copied_for_pods_alone_in_their_order():
    public = rich(
        'rule priority="5" port port="10250" protocol="tcp" drop',
        'rule priority="-5" family="ipv4" source address="10.0.0.0/8" '
        'port port="80" protocol="tcp" accept',
        'rule family="ipv4" source NOT address="10.244.0.0/17" service name="ssh" reject',
        'rule family="ipv4" source address="198.51.100.0/24" '
        'port port="2379" protocol="tcp" accept',
        'rule family="ipv6" port port="81" protocol="tcp" accept',
        'rule family="ipv4" masquerade',
    )

    rules = sorted(added(firewalld(zones(public))))

    assert rules[:4] == [
        f'rule priority="32101" {FROM_PODS} port port="80" protocol="tcp" accept',
        'rule priority="32102" family="ipv4" source address="10.244.128.0/17" '
        'service name="ssh" reject',
        f'rule priority="32103" {FROM_PODS} service name="ssh" accept',
        f'rule priority="32104" {FROM_PODS} port port="10250" protocol="tcp" drop',
    ]
    assert not re.search('"(2379|81|10250)"|masquerade', " ".join(rules[4:]))


def test_another_zone_for_other_hosts_adds_its_ports_but_not_etcds():
    listing = zones(
        internal="interfaces: eth0\n  ports: 2000-3000/tcp\n  "
        + rich('rule protocol value="gre" drop')
    )

    rules = " ".join(added(firewalld(listing)))

    assert all(text in rules for text in ('"2000-2378"', '"2381-3000"', '"gre" drop'))


@pytest.mark.parametrize("printed", [policy("public", "HOST"), policy("ANY", "HOST", priority=9)])
def test_a_policy_for_the_host_that_pods_would_escape_is_copied(printed):
    printed = {
        name: text + '\trule port port="10250" protocol="tcp" reject\n'
        for name, text in printed.items()
    }

    assert [rule.split()[-1] for rule in added(firewalld(printed=printed)) if "10250" in rule] == [
        "reject"
    ]


@pytest.mark.parametrize(
    ("found", "evidence"),
    [
        (firewalld(zones(rich('rule port port="6000-7000" protocol="tcp" reject'))), "6000-7000"),
        (
            firewalld(
                zones(rich('rule service name="api" drop')),
                firewalld_services={"api": ["6443/tcp"]},
            ),
            '"api"',
        ),
        (
            firewalld(printed=policy("public", "ANY", "DROP")),
            "the policy ours limits traffic from pods",
        ),
        (
            firewalld(printed=policy("ANY", "public", "REJECT")),
            "the policy ours limits traffic to pods",
        ),
        (firewalld(zones(trusted="ports: 2379/tcp")), "would open 2379/tcp"),
        (
            firewalld(zones(rich('rule source ipset="bad" drop'), "sources: 192.0.2.1")),
            "cannot be limited to pods",
        ),
        (firewalld(printed=OLD), "a firewalld before 0.7"),
        (
            firewalld(zones(drop="sources: 10.244.7.0/24"), printed=OLD, rulesets=OLD_RULES),
            "the zone drop claims",
        ),
    ],
)
def test_no_fix_is_made_that_would_overrule_a_rule_or_open_the_host(found, evidence):
    result = mend(node(found))

    assert result["actions"] == []
    assert evidence in said(result, "warning")


def test_a_policy_that_is_switched_off_is_no_obstacle():
    assert added(firewalld(printed=policy("public", "ANY", "DROP", line="disable: yes")))


def test_an_old_firewalld_keeps_pods_in_their_zone():
    target = node(firewalld(printed=OLD, rulesets=OLD_RULES))

    actions = mend(target)["actions"]

    assert (
        actions[1]
        == f"firewall-cmd --direct --add-rule ipv4 filter FORWARD 32767 -s {PODS} -j ACCEPT"
    )
    assert f'rule {FROM_PODS} port port="6443" protocol="tcp" accept' in changed_rules(target)
    assert not re.search("trusted|priority", " ".join(actions))


def test_a_mended_node_is_clean_until_the_hosts_rules_change():
    assert audit(node(firewalld(mended(), attempts=OPEN))) == []

    target = node(firewalld(mended(rich('rule service name="ssh" reject')), attempts=OPEN))

    assert "behind the host's other rules" in audit(target)[0]["message"]
    mend(target)
    assert changed_rules(target) == [f'rule priority="32101" {FROM_PODS} service name="ssh" reject']


def test_a_narrower_range_does_not_repeat_the_rules_of_a_mended_one():
    assert mend(node(firewalld(mended(), attempts=OPEN)), pod_cidr="10.244.0.0/24")["actions"] == []


@pytest.mark.parametrize("options", [{}, {"pod_host_ports": "9100/tcp"}])
def test_a_node_that_was_opened_wide_stays_so(options):
    wide_ufw = [f"-A ufw-user-{chain} -s {PODS} -j ACCEPT" for chain in ("input", "forward")]

    assert (
        mend(node(firewalld(zones(trusted=f"sources: {PODS}"), attempts=OPEN)), **options)[
            "actions"
        ]
        == []
    )
    assert mend(filtered(*UFW, *wide_ufw), **options)["actions"] == []


def test_so_does_a_part_of_the_range():
    rule = 'rule priority="32100" family="ipv4" source address="10.244.0.0/24" accept'

    assert rule in added(firewalld(zones(trusted="sources: 10.244.0.0/24")))


def test_ports_that_are_asked_for_are_opened_where_pods_get_along_already():
    assert needed_ports(
        node(firewalld(mended(), attempts=OPEN)), pod_host_ports="9100-9200/TCP"
    ) == ["9100-9200"]
    assert "9100" in needed_ports(node(firewalld(attempts=OPEN)), pod_host_ports="9100/tcp")
    assert mend(filtered(*UFW, attempts=OPEN), pod_host_ports=["9100/tcp"])["actions"] == [
        f"ufw allow proto tcp from {PODS} to any port 9100 comment nodemend-named"
    ]


def test_asking_for_etcds_port_is_pointed_out():
    assert "2379-2380/tcp" in said(
        mend(node(firewalld()), pod_host_ports="2000-3000/tcp"), "warning"
    )


def test_ufw_gets_no_more_ports_in_a_rule_than_iptables_takes():
    asked = [f"{port}-{port + 1}/udp" for port in range(1000, 1100, 10)]

    actions = mend(filtered(*UFW, attempts=OPEN), pod_host_ports=asked)["actions"]

    assert [action.count(":") for action in actions] == [7, 3]


def test_listeners_that_stay_closed_are_named():
    found = firewalld(printed={"listeners": LISTENERS}, firewalld_services={"ssh": ["22/tcp"]})

    [note] = [
        finding for finding in mend(node(found))["findings"] if "listen" in finding["message"]
    ]

    assert note["evidence"] == "9100/tcp (node_exporter)"


@pytest.mark.parametrize(
    ("running", "permanent", "is_named"),
    [
        (zones("ports: 9100/tcp"), zones(), False),
        (zones(trusted=f"sources: {PODS}"), zones(), False),
        (zones(trusted="sources: 10.244.0.0/24"), None, False),
        (zones(), zones("ports: 9100/tcp"), True),
    ],
)
def test_a_listener_is_called_closed_only_if_the_running_rules_close_it(
    running, permanent, is_named
):
    result = mend(node(firewalld(running, permanent, printed={"listeners": LISTENERS})))

    assert result["status"] == "changed"
    assert ("9100/tcp (node_exporter)" in said(result)) == is_named


def test_with_ipvs_service_addresses_are_opened_but_for_an_etcd_that_answers_there():
    with_ufw = node(facts(printed=IPVS, rulesets=[ruleset(*UFW)]))

    rules = added(firewalld(printed=IPVS), service_cidr="10.96.0.0/12")

    assert re.findall(r'"10.96.0.0/12" port port="(\S+)"', " ".join(rules)) == [
        "1-4000",
        "4002-65535",
        "1-65535",
    ]
    assert (
        "to 10.96.0.0/12 port 1:4000,4002:65535"
        in mend(with_ufw, service_cidr="10.96.0.0/12")["actions"][0]
    )
    assert "nodemend_service_cidr" in said(mend(node(firewalld(printed=IPVS))), "warning")


@pytest.mark.parametrize(
    "ports",
    [
        "9100",
        "0/tcp",
        "65536/tcp",
        "9-1/tcp",
        "80/icmp",
        "80/tcp;id",
        '1/tcp"',
        ["1/tcp"] * 65,
        {"a": 1},
    ],
)
def test_bad_ports_are_refused(ports):
    with pytest.raises(BadInput, match="pod_host_ports"):
        mend(node(), pod_host_ports=ports)


def test_services_and_icmp_types_are_read_from_firewallds_files(tmp_path, monkeypatch):
    files = {
        "services/outer.xml": (
            '<port protocol="tcp" port="1"/><!-- <port port="9"/> --><include service="inner"/>'
        ),
        "services/inner.xml": "<port port='2-3' protocol='udp'/><include service='outer'/>",
        "icmptypes/old.xml": '<destination ipv4="yes"/><destination ipv6="no"/>',
        "icmptypes/new.xml": '<destination ipv4="no"/><destination ipv6="yes"/>',
        "icmptypes/both.xml": "<icmptype/>",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(firewalld_definitions, "_DIRECTORIES", [tmp_path])

    assert firewalld_definitions.services("  services: outer\n") == {"outer": ["1/tcp", "2-3/udp"]}
    assert firewalld_definitions.icmp_versions("  icmp-blocks: old new both\n") == {
        "old": [4],
        "new": [6],
        "both": [4, 6],
    }


RANGES = st.lists(
    st.builds(
        lambda protocol, first, more: PortRange(protocol, first, first + more),
        st.sampled_from(["tcp", "udp"]),
        st.integers(1, 30),
        st.integers(0, 10),
    )
)


@given(RANGES, RANGES)
def test_taking_ranges_from_ranges_agrees_with_sets(ranges, taken):
    def members(listed):
        return {
            (ports.protocol, port)
            for ports in listed
            for port in range(ports.first, ports.last + 1)
        }

    assert members(without(ranges, taken)) == members(ranges) - members(taken)
