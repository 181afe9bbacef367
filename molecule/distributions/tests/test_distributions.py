"""The tests share the scenario's nodes, and run in order."""

import time

import pytest

from lab import each, microk8s, registry
from lab.microk8s import ARGS

IMAGE = "registry.test:5000/app:1"
PAUSE = "harbor.test/k8s/pause:3.9"
SNAPS = ("microk8s18", "microk8s22", "microk8s35")
LOGIN = {"username": "robot$nodes", "password": registry.USERS["robot$nodes"]}


def inputs(node):
    """Everything that a start does not write again."""
    fingerprint = node.fingerprint([ARGS + "/", "/etc/rancher", "/etc/systemd/system"])
    return {path: facts for path, facts in fingerprint.items() if path != microk8s.GENERATED}


def pulls(node, image):
    node.remove_image(image)
    return node.pull(image)


def test_the_fix_stopped_no_pod_and_left_the_plain_runtimes_files(fleet_node, before):
    noted = before[fleet_node.name]
    assert fleet_node.running_containers() == noted["containers"]
    assert ("workload" in noted["containers"]) == (
        fleet_node.name in ("microk8s22", "microk8s35", "k3s")
    )
    assert fleet_node.fingerprint() == noted["plain_files"]


def test_a_current_microk8s_needs_no_restart_and_the_doomed_edit_is_pointed_out(lab, fleet, before):
    node = fleet["microk8s35"]
    assert node.pid(microk8s.CONTAINERD) == before[node.name]["pid"]
    assert node.read(microk8s.TEMPLATE) == before[node.name]["template"]

    task = {
        "nodemend.k8s.registries": {
            "registries": [{"name": "registry.test:5000", "transport": "http"}]
        }
    }

    results = {name: first for name, [first] in lab.tasks(fleet, [task], ["-vvv"]).items()}

    assert lab.last_run.output.count("Using module file") == len(fleet)
    [warning] = [
        finding for finding in results[node.name]["findings"] if finding["code"] == "ignored-config"
    ]
    assert "containerd.toml was edited by hand" in warning["message"]
    # With no image named, k3s tries HTTPS after HTTP and reports only that. It is no fault.
    assert {name: result["status"] for name, result in results.items()} == dict.fromkeys(
        fleet, "ok"
    )


def test_the_fix_survives_a_restart(fleet, before):
    def restart_and_pull(node):
        node.restart(before[node.name]["unit"])
        node.cri_ready(wait=20)
        return pulls(node, IMAGE).error, node.pull("many.test:6000/app:1").error

    for name, (mended, other) in each(fleet, restart_and_pull).items():
        assert mended == "", name
        assert "server gave HTTP response to HTTPS client" in other


@pytest.mark.parametrize("name", ["microk8s18", "microk8s22"])
def test_a_template_only_gains_the_mirror(fleet, before, name):
    old, new = (
        before[name]["template"].splitlines(),
        fleet[name].read(microk8s.TEMPLATE).splitlines(),
    )
    assert [line for line in new if line and "registry.test" not in line] == [
        line for line in old if line
    ]
    assert len([line for line in new if "registry.test" in line]) == 2


def test_registries_yaml_keeps_what_it_had(fleet):
    assert "- http://many.test:6001  # the build cache\n" in fleet["k3s"].read(
        "/etc/rancher/k3s/registries.yaml"
    )
    assert fleet["k3s"].pull("many.test:6001/app:1").ok


def test_the_whole_model_is_applied_in_one_run_and_rolled_back(lab, fleet):
    ca, original = str(registry.CA), each(fleet, inputs)
    images = [
        "basic.test/app:1",
        "mtls.test/app:1",
        "selfsigned.test/app:1",
        "docker.io/library/app:1",
        PAUSE,
    ]
    wanted = {
        "nodemend_change": "model",
        "nodemend_pause_image": PAUSE,
        "nodemend_registries": [
            {"name": "basic.test", "ca": ca, **LOGIN, "image": images[0]},
            {"name": "harbor.test", "ca": ca, **LOGIN},
            {
                "name": "mtls.test",
                "ca": ca,
                "client_cert": registry.CLIENT_CERT,
                "client_key": registry.CLIENT_KEY,
            },
            {"name": "selfsigned.test", "transport": "unverified"},
            {
                "name": "docker.io",
                "mirrors": [{"url": "https://mirror.test/v2/hub", "ca": ca}],
                "image": images[3],
            },
        ],
    }
    assert not any(each(fleet, lambda node: any(node.pull(image) for image in images[:3])).values())

    run = lab.playbook("playbooks/apply.yml", fleet, wanted, ["--diff"])

    assert {node["status"] for node in run.report["nodes"].values()} == {"changed"}
    assert "W@lrus9" not in run.output
    errors = each(fleet, lambda node: [pulls(node, image).error for image in [*images, IMAGE]])
    assert errors == {name: [""] * 6 for name in fleet}
    for name in SNAPS:
        assert_looks_like_the_snaps_own(fleet[name])
    for name in ("microk8s35", "k3s"):
        assert_a_sandbox_pulls_the_pause_image(lab, fleet[name])
    assert not lab.playbook("playbooks/apply.yml", fleet, wanted, ["--check"]).changed

    undo = {"nodemend_change": "model"}
    refused = lab.playbook("playbooks/rollback.yml", fleet["k3s"], undo)
    assert (refused.ok, "the pause image becomes this k3s release's default" in refused.output) == (
        False,
        True,
    )
    assert lab.playbook(
        "playbooks/rollback.yml", {name: fleet[name] for name in (*SNAPS, "rke2")}, undo
    ).ok
    assert lab.playbook(
        "playbooks/rollback.yml", fleet["k3s"], undo | {"nodemend_allow_disruption": True}
    ).ok

    assert each(fleet, inputs) == original
    assert all(
        each(fleet, lambda node: not pulls(node, images[0]) and pulls(node, IMAGE).ok).values()
    )


def assert_looks_like_the_snaps_own(node):
    listing = node.run(
        f"find {ARGS}/ ! -name containerd.toml -printf '%y %m %g\\n' | sort -u"
    ).stdout
    assert listing.splitlines() == ["d 770 microk8s", "f 660 microk8s"]
    assert "${SNAP_DATA}/args/cni-network" in node.read(microk8s.TEMPLATE)
    assert node.run(f"grep -rl microk8s/{microk8s.REVISION} {ARGS}/").stdout.split() == [
        microk8s.GENERATED
    ]


def assert_a_sandbox_pulls_the_pause_image(lab, node):
    node.remove_image(PAUSE)
    started = time.time()
    node.add_pod("fresh")
    node.wait_for_pod("fresh")
    served = lab.registry_log("harbor.test", node=node, since=started)
    assert ("/v2/k8s/pause/manifests/3.9", 200) in {
        (request.path, request.status) for request in served
    }


def test_a_password_is_rotated_alone(lab, fleet):
    nodes, entry = [fleet[name] for name in ("microk8s35", "k3s")], {"name": "basic.test"}
    outdated = {
        "registries": [{**entry, "ca": registry.CA, **LOGIN, "password": "outdated"}],
        "prove": False,
    }
    lab.module(nodes, "nodemend.k8s.registries", outdated)
    for node in nodes:
        assert "401" in pulls(node, "basic.test/app:2").error

    lab.module(
        nodes, "nodemend.k8s.registries", {"registries": [{**entry, "password": LOGIN["password"]}]}
    )

    assert [pulls(node, "basic.test/app:2").error for node in nodes] == ["", ""]


def test_k3s_takes_a_wildcard_and_rke2_is_restored_when_it_alters_the_pause_image(lab, fleet):
    k3s, rke2 = fleet["k3s"], fleet["rke2"]
    rke2.write("/etc/rancher/rke2/config.yaml", "system-default-registry: preloaded.test\n")
    rke2.restart("rke2-agent")
    original = inputs(rke2)
    wildcard = {"name": "*", "mirrors": ["http://mirror.test:5001/v2/hub"]}
    tasks = [
        {
            "nodemend.k8s.registries": {"registries": [wildcard]},
            "when": "inventory_hostname == 'k3s'",
        },
        {
            "nodemend.k8s.pause_image": {"image": "registry.test:5000/k8s/pause:3.9"},
            "when": "inventory_hostname == 'rke2'",
        },
    ]
    assert not k3s.pull(f"{registry.DOWN}/app:2")

    results = lab.tasks([k3s, rke2], tasks)

    assert k3s.pull(f"{registry.DOWN}/app:2").ok
    assert results["rke2"][-1]["status"] == "restored"
    assert "system-default-registry" in results["rke2"][-1]["msg"]
    assert inputs(rke2) == original


def test_microk8s_migrates_to_go_without_a_fallback_and_takes_a_containerd_key(lab, fleet):
    node = fleet["microk8s22"]
    wanted = {
        "nodemend_registries": [
            {"name": "many.test:6003", "mirrors": ["http://many.test:6004"], "fallback": False}
        ],
        "nodemend_containerd_config": {"plugins.cri.max_concurrent_downloads": 7},
    }

    assert lab.playbook("playbooks/apply.yml", node, wanted).ok

    assert "max_concurrent_downloads = 7" in node.read(microk8s.GENERATED)
    assert "endpoint" not in node.read(microk8s.TEMPLATE)
    assert pulls(node, IMAGE).ok
    assert pulls(node, "many.test:6003/app:2").ok
    assert "not found" in node.pull("many.test:6003/app:none").error


def test_a_kubelet_flag_takes_effect_and_a_broken_one_is_restored(lab, fleet):
    nodes = {name: fleet[name] for name in SNAPS}
    original = each(nodes, lambda node: node.read(f"{ARGS}/kubelet"))
    pids = each(nodes, lambda node: node.pid(microk8s.CONTAINERD))
    good = {"service": "kubelet", "flags": {"max-pods": 77, "eviction-hard": "memory.available<0%"}}
    bad = {"service": "kubelet", "flags": {"max-pods": "many"}}
    tasks = [{"nodemend.k8s.microk8s_args": arguments} for arguments in (good, good, bad)]

    # A run for each, since a failure on one control plane stops the others.
    results = each(nodes, lambda node: lab.tasks(node, tasks)[node.name])

    for name, node in nodes.items():
        first, second, broken = results[name]
        unit = microk8s.KUBELET if name == "microk8s18" else microk8s.KUBELITE
        assert (first["status"], first["actions"]) == ("changed", [f"restart {unit}.service"])
        assert (second["status"], broken["status"]) == ("ok", "restored")
        assert "max-pods" in broken["msg"]
        assert (
            node.read(f"{ARGS}/kubelet")
            == original[name] + '--max-pods=77\n--eviction-hard="memory.available<0%"\n'
        )
        assert (
            "--max-pods=77 --eviction-hard=memory.available<0%"
            in node.run("pgrep -ax kubelet").stdout
        )
        assert node.run("curl -s http://127.0.0.1:10248/healthz").stdout == "ok"
        assert node.pid(microk8s.CONTAINERD) == pids[name]


def test_a_variable_reaches_containerd_unless_pods_would_stop_or_microk8s_is_stopped(lab, fleet):
    old, stopped, current = nodes = [fleet[name] for name in SNAPS]
    microk8s.start_workload(old)
    stopped.run(f"systemctl stop {microk8s.KUBELITE} {microk8s.CONTAINERD}")
    stopped.write(f"{microk8s.DATA}/var/lock/stopped.lock", "")
    containers = old.running_containers()
    arguments = {"service": "containerd-env", "variables": {"NO_PROXY": "a.test, $b"}}

    results = lab.module(nodes, "nodemend.k8s.microk8s_args", arguments)

    assert [results[node.name]["status"] for node in nodes] == ["refused", "pending", "changed"]
    assert "stops 1 running container" in results[old.name]["msg"]
    assert old.running_containers() == containers
    assert "NO_PROXY" in stopped.read(f"{ARGS}/containerd-env")
    assert not stopped.active(microk8s.CONTAINERD)
    assert "NO_PROXY=a.test, $b" in current.read(
        f"/proc/{current.pid(microk8s.CONTAINERD)}/environ"
    ).split("\0")


def test_a_variable_is_set_before_its_use_and_a_flag_that_comes_back_is_restored(lab, fleet):
    node = fleet["microk8s35"]
    original = node.read(f"{ARGS}/kubelet")
    kata = {"service": "containerd-env", "variables": {"KATA_PATH": "/opt/kata/bin"}}
    removal = {"service": "kubelet", "absent": ["resolv-conf"]}
    tasks = [{"nodemend.k8s.microk8s_args": arguments} for arguments in (kata, removal)]

    variable, flag = lab.tasks(node, tasks)[node.name]

    assert (variable["status"], flag["status"]) == ("changed", "restored")
    assert ":/opt/kata/bin\0" in node.read(f"/proc/{node.pid(microk8s.CONTAINERD)}/environ")
    assert "it rewrites these flags" in flag["msg"]
    assert node.read(f"{ARGS}/kubelet") == original


def test_a_drop_in_that_sets_the_pause_image_is_the_file_that_is_edited(lab, fleet):
    node = fleet["rke2"]
    drop_in = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml.d/pause.toml"
    image = "registry.test:5000/k8s/pause:3.10"
    node.write(drop_in, '[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "old.test/p:1"\n')
    node.restart("rke2-agent")
    node.cri_ready(wait=20)

    result = lab.module(node, "nodemend.k8s.pause_image", {"image": image})[node.name]

    assert (result["status"], result["files"]) == ("changed", [drop_in])
    generated = drop_in.replace(".d/pause.toml", "")
    assert f"sandbox = '{image}'" in node.run(f"containerd -c {generated} config dump").stdout
