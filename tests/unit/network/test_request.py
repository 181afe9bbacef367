import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pod_network.options import (
    pod_network_requests,
    read_options,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import fix_pod_network

from tests.unit.network.support import (
    ADDRESSES,
    API,
    ARGS,
    CLOSED,
    CNI,
    CONTROLLER_MANAGER,
    PODS,
    SERVICE,
    audit,
    cni,
    facts,
    firewalld,
    mend,
    microk8s,
    node,
    ruleset,
    said,
)
from tests.unit.planning.fake_node import daemon, error_of, fields

NO_MANIFEST = {CONTROLLER_MANAGER: None}
CALICO_MANIFEST = """\
            # - name: CALICO_IPV4POOL_CIDR
            #   value: "192.168.0.0/16"
            - name: CALICO_IPV4POOL_CIDR
              value: "10.244.0.0/17"
            - name: CALICO_IPV6POOL_CIDR
              value: "fd01::/64"
"""
MASQUERADE = (
    "-A KUBE-SVC-NPX4 ! -s 10.244.0.0/18 -d 10.96.0.1/32 "
    '-m comment --comment "cluster IP" -j KUBE-MARK-MASQ'
)
NO_PODS = facts(pods=[], attempts=[])


def k3s(files=None, *flags, unit="k3s.service"):
    return node(NO_PODS, NO_MANIFEST | (files or {}), [daemon("k3s", "1.7.24", *flags, unit=unit)])


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (node(), [PODS]),
        (
            node(files={CONTROLLER_MANAGER: f"- --cluster-cidr={PODS},fd00:10::/56\n"}),
            [PODS, "fd00:10::/56"],
        ),
        (microk8s(), [PODS]),
        (
            microk8s(files={f"{ARGS}/cni-network/cni.yaml": CALICO_MANIFEST}),
            ["10.244.0.0/17", "fd01::/64"],
        ),
        (k3s(), ["10.42.0.0/16"]),
        (k3s({"/etc/rancher/k3s/config.yaml": "cluster-cidr: [10.50.0.0/16]\n"}), ["10.50.0.0/16"]),
        (
            k3s(
                {"/etc/rancher/k3s/config.yaml": "cluster-cidr: 10.50.0.0/16\n"},
                "'--cluster-cidr' '10.51.0.0/16'",
            ),
            ["10.51.0.0/16"],
        ),
        (k3s(unit="k3s-agent.service"), []),
        (
            k3s(
                {"/run/flannel/subnet.env": "FLANNEL_NETWORK=10.52.0.0/16\n"},
                unit="k3s-agent.service",
            ),
            ["10.52.0.0/16"],
        ),
        (node(facts(flags={"cluster-cidr": "10.244.0.0/19"}), NO_MANIFEST), ["10.244.0.0/19"]),
        (node(facts(rulesets=[ruleset(services=[MASQUERADE])]), NO_MANIFEST), ["10.244.0.0/18"]),
        (
            node(files=NO_MANIFEST | cni("ptp", ipam={"ranges": [[{"subnet": "10.244.0.0/24"}]]})),
            ["10.244.0.0/24"],
        ),
        (node(files=NO_MANIFEST | {CNI: "{not json"}), []),
        (node(files={"/etc/cni/net.d/00-old.conf/kept": ""}), [PODS]),
        # The running pods contradict the control plane.
        (node(files={CONTROLLER_MANAGER: "- --cluster-cidr=10.9.0.0/16\n"}), []),
    ],
)
def test_the_pod_range_is_discovered(target, expected):
    assert mend(target)["pod_network"]["pod_cidr"] == expected


def test_the_service_range_is_discovered():
    kubeadm = node(
        files={
            "/etc/kubernetes/manifests/kube-apiserver.yaml": (
                "- --service-cluster-ip-range=10.96.0.0/12\n"
            )
        }
    )

    found = [mend(each)["pod_network"]["service_cidr"] for each in (kubeadm, microk8s(), k3s())]

    assert found == [["10.96.0.0/12"], ["10.152.183.0/24"], ["10.43.0.0/16"]]


def test_one_nodes_share_of_the_range_comes_with_a_warning():
    target = node(firewalld(), NO_MANIFEST | cni("ptp", ipam={"subnet": "10.244.0.0/24"}))

    assert "only this node's share" in said(mend(target), "warning")
    assert "only this node's share" not in said(mend(target, pod_cidr=PODS))


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (f"{PODS},198.51.0.0/16", "overlaps 198.51.100.0/24 on eth0"),
        (f"{PODS},198.51.100.128/25", "overlaps 198.51.100.0/24 on eth0"),
        (f"{PODS},2001:db8::/32", "overlaps 2001:db8:1::/64 on eth0"),
        ("10.245.0.0/16", "a pod has 10.244.0.2"),
    ],
)
def test_a_range_that_is_not_the_pods_is_refused(given, reason):
    target = node(firewalld())

    assert reason in error_of(mend(target, pod_cidr=given))
    assert target.work is None


def test_a_discovered_overlap_is_refused_only_where_it_would_open_the_host():
    printed = {"addresses": ADDRESSES + "3: eth1    inet 10.244.9.5/24 scope global eth1\n"}

    assert "on eth1" in error_of(mend(node(firewalld(printed=printed))))
    assert "on eth1" in said(mend(node(facts(printed=printed))), "warning")
    assert "wider than /8" in error_of(
        mend(node(firewalld(), {CONTROLLER_MANAGER: "- --cluster-cidr=0.0.0.0/0"}))
    )


def test_nothing_is_trusted_if_the_nodes_own_networks_are_not_known():
    assert "iproute2" in error_of(
        mend(node(firewalld(complaints={"addresses": "ip: No such file or directory"})))
    )


def test_the_cni_files_bridge_is_not_the_nodes_own_network():
    printed = {"addresses": ADDRESSES + "3: mybr    inet 10.244.0.1/24 scope global mybr\n"}

    assert (
        mend(node(firewalld(printed=printed), cni("bridge", bridge="mybr")))["status"] == "changed"
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pod_cidr": "0.0.0.0/0"}, "wider than /8"),
        ({"pod_cidr": "::/0"}, "wider than /32"),
        ({"pod_cidr": "127.0.0.0/16"}, "reserved"),
        ({"pod_cidr": "10.244.0.0"}, "not an address range"),
        ({"pod_cidr": "10.244.0.0/16;reboot"}, "not an address range"),
        ({"pod_cidr": "fd00::%$(reboot)/64"}, "not an address range"),
        ({"pod_cidr": "10.244.1.0/16"}, "Did you mean 10.244.0.0/16?"),
        ({"pod_cidr": [f"10.{n}.0.0/16" for n in range(17)]}, "the limit is 16"),
        ({"pod_cidr": PODS, "service_cidr": "10.244.0.0/24"}, "overlaps service_cidr"),
        ({"cluster_dns": "127.0.0.53"}, "not an address that pods can ask"),
        ({"cluster_dns": "dns.test"}, "not an address that pods can ask"),
        ({"skip": "ip_forward"}, "Did you mean ip-forward?"),
    ],
)
def test_bad_input(options, expected):
    with pytest.raises(BadInput) as error:
        read_options(fields(options))

    assert expected in str(error.value)


def test_a_healthy_node_costs_one_look():
    target = node()

    result = mend(target)

    assert (result["status"], result["proof"], result["findings"], target.executions) == (
        "ok",
        "reached",
        [],
        1,
    )


def test_a_change_is_proven_on_the_port_and_the_service_address():
    target = node(firewalld())

    mend(target)

    assert [proof["targets"] for proof in target.work["proofs"]] == [[API, SERVICE]]


def test_a_closed_path_with_no_known_cause_goes_to_the_proof_and_shows_in_check_mode():
    target = node(facts(attempts=CLOSED))

    mend(target)

    assert [proof["type"] for proof in target.work["proofs"]] == ["pod_network"]
    assert "keep the fixes" not in target.work["proofs"][0]["fix"]
    assert "Pods cannot reach the API server" in said(mend(target, {"check_mode": True}), "warning")


@pytest.mark.parametrize(
    ("found", "options", "reason"),
    [
        (NO_PODS, {}, "no pod is running"),
        (facts(attempts=[]), {}, "no API server listens"),
        (firewalld(), {"skip": "firewalld"}, "firewalld is skipped"),
    ],
)
def test_with_no_proof_the_reason_is_given(found, options, reason):
    result = mend(node(found), **options)

    assert (result["proof"], result["actions"]) == ("none", [])
    assert reason in said(result, "note")


def test_a_host_without_kubernetes_is_skipped():
    def bystander(files):
        return node(
            firewalld(pods=[], attempts=[]),
            NO_MANIFEST | {CNI: None} | files,
            [daemon("containerd", "1.7.24")],
        )

    podman = {
        "/etc/cni/net.d/87-podman.conflist": cni("bridge", ipam={"subnet": "10.88.0.0/16"})[CNI]
    }
    from_inventory = pod_network_requests(fields({"pod_network": True, "pod_cidr": PODS}))

    assert (
        mend(bystander(podman))["status"]
        == bystander({}).run(*from_inventory)["status"]
        == "skipped"
    )
    assert audit(bystander(podman)) == []


def test_the_audit_names_the_fault_and_the_playbook_and_changes_nothing():
    target = node(firewalld())

    [finding] = audit(target)

    assert (finding["code"], finding["severity"]) == ("pod-network", "error")
    assert finding["fix"] == "ansible-playbook -i inventory playbooks/fix_pod_network.yml"
    assert target.work is None


def test_the_audit_heeds_what_the_inventory_says():
    target = node(firewalld(attempts=[]), NO_MANIFEST)

    [given], [skipped] = (
        audit(target, pod_cidr=PODS),
        audit(target, pod_cidr=PODS, skip="firewalld"),
    )

    assert given["fix"].endswith(f"fix_pod_network.yml -e nodemend_pod_cidr={PODS}")
    assert (given["severity"], skipped["severity"]) == ("warning", "note")


def test_a_namespace_made_by_hand_is_looked_for_only_where_no_pod_runs():
    target = node()
    target.answers["pod_network"] = lambda question: (
        facts()
        if question["ranges"] == [PODS]
        else facts(pods=[], attempts=[], has_named_namespaces=True)
    )

    assert (mend(target)["proof"], target.executions) == ("reached", 2)


@pytest.mark.parametrize(("has_system_pod", "severity"), [(True, "error"), (False, "warning")])
def test_the_audit_reports_a_closed_path_that_it_cannot_explain(has_system_pod, severity):
    [finding] = audit(node(facts(attempts=CLOSED, has_system_pod=has_system_pod)))

    assert (finding["severity"], finding["message"]) == (
        severity,
        "Pods cannot reach the API server.",
    )
    assert "10.96.0.1 port 443: No route to host" in finding["evidence"]


@pytest.mark.parametrize(
    ("value", "count"),
    [(None, 0), ("", 0), ("false", 0), (True, 1), ({}, 1), ('{"skip": "ufw"}', 1)],
)
def test_the_inventory_opts_in(value, count):
    assert len(pod_network_requests(fields({"pod_network": value, "pod_cidr": PODS}))) == count


def test_a_variable_wins_over_the_mapping_and_the_entry_is_printed():
    variables = {"pod_network": {"pod_cidr": "10.9.0.0/16", "skip": ["ufw"]}, "pod_cidr": PODS}

    result = node().run(*fix_pod_network.requests(fields(variables)))

    assert result["inventory"] == {"nodemend_pod_network": {"pod_cidr": [PODS], "skip": ["ufw"]}}
