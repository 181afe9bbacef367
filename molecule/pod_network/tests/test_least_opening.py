"""What pods can reach on the host after the firewall fix. The tests share nodes, and run in order.

etcd and the other programs are stand-ins that only listen. The node `zones` has firewalld 2.
The node `old` is a stand-in for firewalld 0.6: the real 1.3 on its iptables back end, behind a
command that reports the old version.
"""

import pytest

from lab import each, pod_network
from lab.pod_network import API_PORT, POD_RANGE, in_pod, open_ports

ETCD, KUBELET, DNS, EXPORTER = 2379, 10250, 53, 9100
PUBLIC, IN_RANGE, DENIED_IN_RANGE, BY_RULE, FOR_PEERS, DENIED_BY_POLICY = (
    8080,
    8105,
    8107,
    7000,
    7001,
    8109,
)
LISTENING = (
    ETCD,
    DNS,
    EXPORTER,
    PUBLIC,
    IN_RANGE,
    DENIED_IN_RANGE,
    BY_RULE,
    FOR_PEERS,
    DENIED_BY_POLICY,
    2222,
)
PORTS = (API_PORT, KUBELET, *LISTENING)
REACHABLE = {API_PORT, KUBELET, DNS, PUBLIC, IN_RANGE, BY_RULE, 2222}

ZONE = f"""\
<zone>
  <service name="ssh"/><service name="dhcpv6-client"/><service name="other-ssh"/>
  <port port="{PUBLIC}" protocol="tcp"/><port port="8100-8110" protocol="tcp"/>
  <icmp-block name="timestamp-request"/>
  <rule><port port="{BY_RULE}" protocol="tcp"/><log prefix="drop in "/><accept/></rule>
  <rule><port port="{DENIED_IN_RANGE}" protocol="tcp"/><reject/></rule>
  <rule family="ipv4">
    <source address="198.18.0.0/16"/><port port="{FOR_PEERS}" protocol="tcp"/><accept/>
  </rule>
  <rule family="ipv4">
    <source address="198.18.0.0/16"/><port port="{ETCD}" protocol="tcp"/><accept/>
  </rule>
  {{}}
</zone>
"""
POLICY = f"""\
<policy target="CONTINUE" priority="-5"><ingress-zone name="public"/><egress-zone name="HOST"/>
  <rule><port port="{DENIED_BY_POLICY}" protocol="tcp"/><drop/></rule>
</policy>
"""
SERVICE = {
    "/etc/firewalld/services/other-ssh.xml": '<service><port port="2222" protocol="tcp"/></service>'
}
OLD_COMMAND = """\
#!/bin/sh
if [ "$1" = --version ]; then echo 0.6.3; else exec /usr/bin/firewall-cmd "$@"; fi
"""
USE_IPTABLES = "sed -i s/^FirewallBackend=.*/FirewallBackend=iptables/"
WHOLE_RANGE = f"10.244.0.0/16,{pod_network.POD_RANGE_V6}"
FAR_POD = """\
ip netns add far
ip link add far0 up type veth peer name eth0 netns far
ip address add 169.254.9.1/32 dev far0
ip route add 10.244.1.5 dev far0
ip -n far address add 10.244.1.5/32 dev eth0
ip -n far link set eth0 up
ip -n far route add default via 169.254.9.1 dev eth0 onlink
"""
UFW_ON_UPLINK = f"allow in on eth0 to any port {BY_RULE} proto tcp"
UFW_RULES = (
    f"deny {DENIED_IN_RANGE}/tcp",
    f"deny {DENIED_BY_POLICY}/tcp",
    f"allow {PUBLIC}/tcp",
    "allow 8100:8110/tcp",
    UFW_ON_UPLINK,
    "allow 2222",
    f"allow proto tcp from 198.18.0.0/16 to any port {FOR_PEERS},{ETCD}",
    f"deny proto udp from {POD_RANGE} to any port 53",
)
NODES = {
    "zones": pod_network.spec(
        "firewalld",
        runtime="containerd-1.7",
        dual_stack=True,
        files={
            "/etc/firewalld/zones/public.xml": ZONE.format(""),
            "/etc/firewalld/policies/ours.xml": POLICY,
        }
        | SERVICE,
    ),
    "old": pod_network.spec(
        "firewalld",
        dual_stack=True,
        files={
            "/etc/firewalld/zones/public.xml": ZONE.format(
                f'<rule><port port="{DENIED_BY_POLICY}" protocol="tcp"/><drop/></rule>'
            ),
            "/usr/local/bin/firewall-cmd": OLD_COMMAND,
        }
        | SERVICE,
        setup=f"{USE_IPTABLES} /etc/firewalld/firewalld.conf",
    ),
    "simple": pod_network.spec("ufw", dual_stack=True),
}


def rules(node):
    if node.name == "simple":
        return node.run(
            "cat /etc/ufw/user.rules /etc/ufw/user6.rules; iptables -S ufw-user-input"
        ).stdout
    listings = ("--list-all-zones", "--direct --get-all-rules")
    commands = [
        f"firewall-cmd {scope} {listing}" for scope in ("", "--permanent") for listing in listings
    ]
    return node.run("; ".join(commands)).stdout


def said(result):
    return " ".join(str(finding) for finding in result["findings"])


def outcomes(attempts):
    return {name: set(since_last_look()) for name, since_last_look in attempts.items()}


def reached_from_afar(node):
    """By a stand-in for another node's pod: a namespace outside this node's share of the range."""
    targets = dict.fromkeys((API_PORT, ETCD, EXPORTER), node.address)
    targets[pod_network.PODS["server"]] = pod_network.pod_address(node, "server")
    attempts = (
        f"(ip netns exec far timeout 2 bash -c '</dev/tcp/{address}/{port}' && echo {port}) &"
        for port, address in targets.items()
    )
    return set(map(int, node.run(" ".join([*attempts, "wait"])).stdout.split()))


def mend(**options):
    return {"nodemend.k8s.pod_network": options}


@pytest.fixture(scope="module")
def nodes(start_for_module):
    def prepare(node):
        pod_network.start_pods(node)
        pod_network.listen(node, *LISTENING)
        node.run(f"iptables -t nat -A POSTROUTING -s {POD_RANGE} -o eth0 -j MASQUERADE")
        node.run(FAR_POD)
        if node.name == "simple":
            node.run("\n".join(f"ufw {rule}" for rule in UFW_RULES))

    started = start_for_module(NODES)
    each(started, prepare)
    return started


@pytest.fixture(scope="module")
def at_first(nodes):
    return each(nodes, rules)


@pytest.fixture(scope="module")
def etcd_attempts(nodes):
    return each(nodes, lambda node: pod_network.watch_port(node, ETCD))


@pytest.fixture(scope="module")
def mended(lab, nodes, at_first, etcd_attempts):
    assert not any(each(nodes, lambda node: open_ports(node, [API_PORT, KUBELET])).values())
    return lab.tasks(nodes, [mend(change="first"), mend()])


@pytest.mark.parametrize("version", [4, 6])
def test_pods_reach_what_the_cluster_needs_and_what_other_hosts_do(nodes, mended, version):
    assert each(nodes, lambda node: open_ports(node, PORTS, version)) == dict.fromkeys(
        nodes, REACHABLE
    )


def test_pods_reach_each_other_and_other_hosts_and_can_ping_their_own(nodes, mended):
    for node in nodes.values():
        assert pod_network.paths(node) == pod_network.paths(node, 6) == {"api": True, "pod": True}
        assert in_pod(node, f"busybox ping -c1 -W5 {node.address}").ok
        assert pod_network.connects(
            node, nodes["old" if node.name == "zones" else "zones"].address, PUBLIC
        )


def test_the_other_listeners_are_named_and_a_second_run_changes_nothing(mended):
    for first, second in mended.values():
        assert (first["status"], first["proof"]) == ("changed", "reached")
        assert f"{EXPORTER}/tcp (busybox)" in said(first)
        assert not any(f"{port}/tcp (busybox)" in said(first) for port in (ETCD, PUBLIC, 2222))
        assert (second["status"], second["findings"]) == ("ok", [])


def test_a_denial_in_ufw_of_just_what_the_fix_would_allow_is_not_replaced(nodes, mended):
    assert (
        f"-s {POD_RANGE} -p udp -m udp --dport 53 -j DROP"
        in nodes["simple"].run("iptables -S").stdout
    )


def test_a_later_run_widens_the_range_adds_ports_and_follows_the_hosts_rules(lab, nodes, mended):
    for name in ("zones", "old"):
        for scope in ("", "--permanent"):
            nodes[name].run(f"firewall-cmd {scope} --remove-port={PUBLIC}/tcp")
    nodes["simple"].run(f"ufw delete {UFW_ON_UPLINK}")
    asked = f"{EXPORTER}/tcp,{DENIED_IN_RANGE}/tcp,6000-6010/udp"

    results = lab.tasks(
        nodes, [mend(change="second", pod_cidr=WHOLE_RANGE, pod_host_ports=asked), mend()]
    )

    for name, (added, plain) in results.items():
        assert (added["status"], plain["status"]) == ("changed", "ok")
        assert f"keeps pods from {DENIED_IN_RANGE}/tcp" in said(added)
        closed_since = {BY_RULE} if name == "simple" else {PUBLIC}
        assert open_ports(nodes[name], PORTS) == (REACHABLE | {EXPORTER}) - closed_since
    assert each(nodes, reached_from_afar) == {
        name: {API_PORT, EXPORTER, pod_network.PODS["server"]} for name in NODES
    }
    nodes["simple"].run(f"ufw {UFW_ON_UPLINK}")
    for name in ("zones", "old"):
        for scope in ("", "--permanent"):
            nodes[name].run(f"firewall-cmd {scope} --add-port={PUBLIC}/tcp")


def test_etcd_was_closed_throughout_the_changes(mended, etcd_attempts):
    assert outcomes(etcd_attempts) == {name: {"closed"} for name in NODES}


def test_the_permanent_rules_do_the_same(nodes, mended, etcd_attempts):
    nodes["zones"].run("firewall-cmd --reload")
    nodes["simple"].run("ufw reload")
    outcomes(etcd_attempts)  # what a reload lets through for a moment is the firewall's own doing

    assert open_ports(nodes["zones"], PORTS) == (REACHABLE | {EXPORTER}) - {PUBLIC}
    assert open_ports(nodes["simple"], PORTS, 6) == (REACHABLE | {EXPORTER}) - {BY_RULE}


def test_rollback_restores_the_rules_and_etcd_was_closed_throughout(
    lab, nodes, at_first, mended, etcd_attempts
):
    changes = ("first", "second", "first")

    results = lab.tasks(
        nodes, [{"nodemend.k8s.rollback": {"change": change}} for change in changes]
    )

    for name, node in nodes.items():
        assert [result["status"] for result in results[name]] == ["refused", "changed", "changed"]
        assert "Roll back second first." in said(results[name][0])
        assert sorted(rules(node).split()) == sorted(at_first[name].split())
    assert outcomes(etcd_attempts) == {name: {"closed"} for name in NODES}
