"""A setting that is reported as changed is one that the daemon has. Each node is one case."""

import json
import re

import pytest

from lab import Spec, crio, each, registry
from molecule.insecure_registry.tests.support import (
    CONFIG,
    CRI,
    DAEMON_JSON,
    EVERY_NODE,
    IMAGE,
    REGISTRY,
    errors,
)

APPLY = "playbooks/apply.yml"
DOCKER_CERTS = "/etc/docker/certs.d"
HTTP = {"nodemend_registries": [{"name": REGISTRY, "transport": "http", "image": IMAGE}]}
RUNC_OPTIONS = "plugins.cri.containerd.runtimes.runc.options"
# The comment is in GBK, and the table is ignored for want of a `version`.
OLD_HABITS = (
    b"# \xbe\xb5\xcf\xf1\n"
    + f"[{CRI}.containerd.runtimes.runc.options]\n  SystemdCgroup = true\n".encode()
)
SYSTEMD_DRIVER = {
    "plugins.cri.containerd.runtimes.runc.runtime_type": "io.containerd.runc.v2",
    f"{RUNC_OPTIONS}.SystemdCgroup": True,
}
EXTRA_RUNTIME = """\
[Service]
ExecStart=
ExecStart=/usr/sbin/dockerd -H fd:// --add-runtime first=/usr/sbin/runc
"""


def containerd(version, settings, **options):
    variables = {"nodemend_containerd_config": settings}
    return Spec(f"containerd-{version}", host_vars=variables, **options)


def docker(version, settings, **options):
    return Spec(f"docker-{version}", host_vars={"nodemend_docker_daemon": settings}, **options)


SPECS = {
    "migrated": containerd(
        "2.1",
        {
            "plugins.cri.containerd.discard_unpacked_layers": True,
            "plugins.cri.cni.bin_dir": "/opt/cni/bin",
            'plugins."io.containerd.internal.v1.restart".interval': "20000ms",
            'plugins."io.containerd.internal.v1.opt".path': None,
        },
    ),
    "misplaced": containerd(
        "2.1",
        {
            "debug.sandbox": "a name that the dump has elsewhere",
            "plugins.cri.enable_unprivileged_portz": False,
            'plugins."io.containerd.gc.v1.schedule".mutation_threshold': 5,
        },
    ),
    "unreported": containerd("1.4", {f"{RUNC_OPTIONS}.NoNewKeyring": True, "debug.level": "warn"}),
    "old-habits": Spec("containerd-1.6", files={CONFIG: OLD_HABITS}, host_vars=HTTP),
    "driver": containerd("2.1", SYSTEMD_DRIVER, kubelet="1.34"),
    "bridged": docker(
        "20.10", {"live-restore": True, "log-opts": {"max-size": "5m"}}, workload=True
    ),
    "bridged-back": docker(
        "26", {"live-restore": True, "log-opts": {"nonesuch": "1"}}, workload=True
    ),
    "two-runtimes": docker(
        "28",
        {
            "runtimes": {"second": {"path": "/usr/sbin/runc"}},
            "proxies": {"http-proxy": f"http://user:s3cr3t-w0rd@{registry.DOWN}"},
        },
        files={"/etc/systemd/system/docker.service.d/flags.conf": EXTRA_RUNTIME},
    ),
    "store": Spec(
        "docker-28",
        files={
            DAEMON_JSON: '{"features": {"containerd-snapshotter": true}}\n',
            f"{DOCKER_CERTS}/private.test/hosts.toml": 'server = "https://private.test"\n',
        },
        host_vars={
            "nodemend_registries": [
                {"name": "private.test", "ca": str(registry.CA), "image": "private.test/app:1"},
                {"name": registry.DOWN, "mirrors": [f"http://{REGISTRY}"], "fallback": False},
            ]
        },
    ),
    "stuck-reload": crio.spec(
        host_vars={
            "nodemend_registries": [{"name": registry.DOWN, "mirrors": [f"http://{REGISTRY}"]}],
            "nodemend_allow_disruption": True,
        }
    ),
}


@pytest.fixture(scope="module")
def nodes(start_for_module):
    return start_for_module(SPECS)


@pytest.fixture(scope="module")
def containers(nodes):
    return {name: nodes[name].running_containers() for name in ("bridged", "bridged-back")}


@pytest.fixture(scope="module")
def results(lab, nodes, containers):
    missing_login = '[crio.image]\npause_image_auth_file = "/etc/crio/gone.json"\n'
    nodes["stuck-reload"].write("/etc/crio/crio.conf.d/20-login.conf", missing_login)
    return lab.playbook(APPLY, nodes, EVERY_NODE | {"nodemend_change": "all"}).report["nodes"]


def evidence(result, code):
    return [finding["evidence"] for finding in result["findings"] if finding["code"] == code]


def docker_info(node):
    return json.loads(node.run("docker info --format '{{json .}}'").stdout)


def test_a_value_is_written_where_the_migration_keeps_it(nodes, results):
    assert (results["migrated"]["status"], results["migrated"]["findings"]) == ("changed", [])
    dump = nodes["migrated"].run("containerd config dump").stdout
    for line in ("discard_unpacked_layers = true", "interval = '20s'", "path = '/opt/containerd'"):
        assert line in dump


def test_a_value_that_is_not_in_its_place_is_undone(nodes, results):
    assert results["misplaced"]["status"] == "restored"
    for name in ("debug.sandbox", "enable_unprivileged_portz", "mutation_threshold"):
        assert name in errors(results["misplaced"])
    assert "portz" not in nodes["misplaced"].read(CONFIG)


def test_what_the_daemon_does_not_report_is_named(results):
    assert evidence(results["unreported"], "not-proven") == [
        "containerd.runtimes.runc.options.NoNewKeyring"
    ]
    assert evidence(results["bridged"], "not-proven") == ["log-opts.max-size"]


def test_a_file_with_old_habits_gains_a_registry_and_wakes_nothing(nodes, results):
    node = nodes["old-habits"]
    assert (results[node.name]["status"], results[node.name]["proof"]) == ("changed", "pulled")
    assert node.read_bytes(CONFIG).startswith(OLD_HABITS)
    assert "SystemdCgroup = false" in node.run("containerd config dump").stdout


def test_docker_has_both_kinds_of_runtime(nodes, results):
    assert results["two-runtimes"]["status"] == "changed"
    assert evidence(results["two-runtimes"], "not-proven") == []
    assert {"first", "second"} <= docker_info(nodes["two-runtimes"])["Runtimes"].keys()


def test_the_containerd_store_gets_a_ca_and_a_mirror_in_hosts_files(nodes, results):
    node = nodes["store"]
    assert (results["store"]["status"], results["store"]["actions"]) == ("changed", [])
    assert [node.pull(f"{name}/app:2").error for name in ("private.test", registry.DOWN)] == [
        "",
        "",
    ]


def test_a_reload_that_stops_halfway_is_undone(nodes, results):
    assert results["stuck-reload"]["status"] == "restored"
    assert "gone.json" in errors(results["stuck-reload"])
    assert not nodes["stuck-reload"].pull(f"{registry.DOWN}/app:1")


def test_live_restore_spans_the_restart_that_brings_it_in_and_the_undo(
    lab, nodes, results, containers
):
    bridged = [nodes[name] for name in containers]
    assert [results[name]["status"] for name in containers] == ["changed", "restored"]
    assert [docker_info(node)["LiveRestoreEnabled"] for node in bridged] == [True, False]
    assert each(bridged, lambda node: node.running_containers()) == containers

    assert lab.playbook("playbooks/rollback.yml", nodes["bridged"], {"nodemend_change": "all"}).ok

    assert not docker_info(nodes["bridged"])["LiveRestoreEnabled"]
    assert nodes["bridged"].running_containers() == containers["bridged"]


def test_the_kubelet_follows_a_new_cgroup_driver_and_one_that_did_not_is_found(lab, nodes, results):
    node = nodes["driver"]
    assert results["driver"]["actions"] == ["restart containerd.service", "restart kubelet.service"]
    assert re.findall(r'cgroupDriver="(\w+)"', node.journal("kubelet"))[-1] == "systemd"

    node.write(CONFIG, node.read(CONFIG).replace("SystemdCgroup = true", "SystemdCgroup = false"))
    node.restart("containerd")
    diagnosed = lab.playbook("playbooks/diagnose.yml", node).report["nodes"]["driver"]

    assert "The kubelet still has the cgroup driver systemd" in errors(diagnosed)
