"""Nodes with real pods, each cut off in another way."""

from lab import each, pod_network

NODES = {
    "firewalld": pod_network.spec("firewalld", dual_stack=True),
    "ufw": pod_network.spec("ufw", dual_stack=True),
    "microk8s": pod_network.microk8s_spec(),
    "forward": pod_network.spec("forward-chain", "ip-forward"),
    "bridge": pod_network.spec(
        "br-netfilter",
        "cluster-dns",
        files={"/etc/stub-resolv.conf": "nameserver 127.0.0.53\n"},
        setup="echo 'resolvConf: /etc/stub-resolv.conf' >>/var/lib/kubelet/config.yaml\n"
        "mkdir -p /run/systemd/resolve; cp /etc/resolv.conf /run/systemd/resolve/",
    ),
}


def prepare(lab, nodes):
    each(nodes, pod_network.start_pods)
    paths = each(nodes, pod_network.paths)
    assert paths["firewalld"] == paths["ufw"] == paths["microk8s"] == {"api": False, "pod": False}
    assert paths["forward"] == {"api": True, "pod": False}
    over_ipv6 = each([nodes["firewalld"], nodes["ufw"]], lambda node: pod_network.paths(node, 6))
    assert over_ipv6["firewalld"] == over_ipv6["ufw"] == {"api": False, "pod": False}

    # The reply from a pod on the same bridge goes back without being translated.
    bridge = nodes["bridge"]
    server = pod_network.pod_address(bridge, "server")
    bridge.run(
        f"iptables -t nat -A KUBE-SERVICES -d {pod_network.SERVER_SERVICE} "
        f"-j DNAT --to-destination {server}"
    )
    assert not pod_network.connects(bridge, pod_network.SERVER_SERVICE, pod_network.PODS["server"])

    return each(
        nodes,
        lambda node: {
            "files": node.fingerprint(pod_network.SETTINGS),
            "containers": node.running_containers(),
        },
    )
