"""Each module on real daemons: check mode, diff, the change, a second run, and the way back."""

import json

from lab import Spec, each
from molecule.insecure_registry.tests.support import (
    CONFIG,
    DAEMON_JSON,
    IMAGE,
    REGISTRY,
    USES_HOSTS,
    errors,
)

HTTP = {"name": REGISTRY, "transport": "http", "image": IMAGE}


def task(module, options=None, **keywords):
    return {f"nodemend.k8s.{module}": options or {}, **keywords}


def live_insecure(node):
    configs = json.loads(
        node.run("docker info --format '{{json .RegistryConfig.IndexConfigs}}'").stdout
    )
    return {name for name, config in configs.items() if not config["Secure"]}


def test_containerd_modules(lab, start):
    linked = (
        f"mv {CONFIG} /srv/real.toml; ln -s /srv/real.toml {CONFIG}; "
        "chown 0:4 /srv/real.toml; chmod 640 /srv/real.toml"
    )
    nodes = start(
        {
            "old": Spec("containerd-1.6", setup=linked),
            "new": Spec("containerd-2.1", setup=f"containerd config default >{CONFIG}; {linked}"),
        }
    )
    trees = ("/etc/containerd", "/srv")
    before = each(nodes, lambda node: node.fingerprint(trees))
    setting = {"settings": {"plugins.cri.max_container_log_line_size": 4321}, "change": "keys"}
    results = lab.tasks(
        nodes,
        [
            task("containerd_registry", HTTP, check_mode=True, diff=True),
            task("containerd_config", {"settings": {"plugins.cri.max_contaner_log_line_size": 1}}),
            task(
                "containerd_config",
                {"settings": {"plugins.cri.max_container_log_line_size": "many"}},
            ),
            task("containerd_config", setting),
            task("containerd_config", setting),
            task("containerd_registry", HTTP | {"change": "keys"}),
            task("node_info"),
        ],
    )
    for name, (checked, misspelt, mistyped, first, second, registry, info) in results.items():
        assert (checked["status"], checked["proof"]) == ("would_change", "none")
        assert any(f"http://{REGISTRY}" in diff["after"] for diff in checked["diff"])
        assert (misspelt["status"], mistyped["status"]) == ("restored", "restored")
        assert "ignores a key" in misspelt["msg"]
        assert (first["changed"], second["changed"], registry["proof"]) == (True, False, "pulled")
        [runtime] = [runtime for runtime in info["runtimes"] if runtime["in_use"]]
        assert (runtime["name"], runtime["method"], runtime["registries"]) == (
            "containerd",
            "hosts",
            {REGISTRY: "http"},
        )
        assert (
            "max_container_log_line_size = 4321" in nodes[name].run("containerd config dump").stdout
        )
        assert (
            nodes[name].run(f"stat -c %F {CONFIG}; stat -Lc '%a %g' {CONFIG}").stdout
            == "symbolic link\n640 4\n"
        )

    undone = lab.tasks(
        nodes, [task("rollback", {"change": "keys"}), task("rollback", {"change": "keys"})]
    )
    for first, second in undone.values():
        assert (first["changed"], second["changed"]) == (True, False)
    assert each(nodes, lambda node: node.fingerprint(trees)) == before
    assert all(each(nodes, lambda node: node.cri_ready() and not node.pull(IMAGE).ok).values())


def test_docker_modules(lab, start):
    nodes = start(
        {"old": Spec("docker-20.10", workload=True), "new": Spec("docker-28", workload=True)}
    )
    before = each(nodes, lambda node: (node.pid("docker"), node.running_containers()))
    absent = {"registries": [{"name": REGISTRY, "state": "absent"}]}

    results = lab.tasks(
        nodes,
        [
            task("docker_daemon", {"settings": {"log-opts": {"max-size": "1m"}}}),
            task("registries", {"registries": [HTTP]}),
            task("registries", absent),
            task("registries", absent),
        ],
    )
    for name, (restart, added, removed, again) in results.items():
        assert "stops 1 running container" in errors(restart)
        assert (added["actions"], removed["changed"], again["changed"]) == (
            ["reload docker.service"],
            True,
            False,
        )
        assert live_insecure(nodes[name]) == set()

    results = lab.tasks(
        nodes,
        [
            task(
                "docker_daemon",
                {"settings": {"insecure-registries": [REGISTRY], "live-restore": True}},
            ),
            task("docker_daemon", {"absent": ["insecure-registries"]}),
        ],
    )
    for name, node in nodes.items():
        assert [result["actions"] for result in results[name]] == [["reload docker.service"]] * 2
        assert json.loads(node.read(DAEMON_JSON)) == {"live-restore": True}
        assert live_insecure(node) == set()
    assert each(nodes, lambda node: (node.pid("docker"), node.running_containers())) == before

    results = lab.tasks(
        nodes,
        [
            task("docker_daemon", {"settings": {"log-opts": {"max-size": "1m"}}}),
            task("docker_daemon", {"settings": {"no-such-key": 1}}),
        ],
    )
    for name, (restarted, unknown) in results.items():
        assert (restarted["actions"], unknown["status"]) == (["restart docker.service"], "restored")
        assert "no-such-key" in unknown["msg"]
        assert nodes[name].running_containers() == before[name][1]


def test_a_docker_flag_is_extended_and_never_duplicated_in_the_file(lab, start_node):
    unit = (
        "[Service]\nExecStart=\n"
        "ExecStart=/usr/sbin/dockerd -H fd:// --insecure-registry many.test:6000\n"
    )
    node = start_node(
        Spec(
            "docker-26",
            workload=True,
            files={"/etc/systemd/system/docker.service.d/flags.conf": unit},
        )
    )
    trees = ("/etc/docker", "/etc/systemd/system/docker.service.d")
    before = node.fingerprint(trees)
    wanted = {"registries": [HTTP], "change": "flag"}

    [[refused, allowed]] = lab.tasks(
        node, [task("registries", wanted), task("registries", wanted | {"allow_disruption": True})]
    ).values()
    assert "stops 1 running container" in errors(refused)
    assert allowed["proof"] == "pulled"
    assert live_insecure(node) == {"many.test:6000", REGISTRY}
    assert not node.exists(DAEMON_JSON)

    assert lab.module(node, "nodemend.k8s.rollback", {"change": "flag"})["node"]["changed"]
    assert (node.fingerprint(trees), live_insecure(node)) == (before, {"many.test:6000"})


def test_apply_gives_each_node_its_share_of_the_wanted_state(lab, start):
    nodes = start({"cri": Spec("containerd-1.7"), "moby": Spec("docker-26")})
    wanted = {
        "nodemend_registries": [HTTP],
        "nodemend_containerd_config": {"plugins.cri.max_container_log_line_size": 4321},
        "nodemend_docker_daemon": {"live-restore": True},
        "nodemend_kubelet_flags": {"max-pods": 50},
        "nodemend_microk8s_flags": {"kubelet": {"max-pods": 50}},
    }
    report = lab.playbook("playbooks/apply.yml", nodes, wanted).report["nodes"]
    assert (report["cri"]["actions"], report["moby"]["actions"]) == (
        ["restart containerd.service"],
        ["reload docker.service"],
    )
    assert (report["cri"]["files"][0], report["moby"]["files"]) == (CONFIG, [DAEMON_JSON])
    assert "4321" in nodes["cri"].run("containerd config dump").stdout
    assert "Live Restore Enabled: true" in nodes["moby"].run("docker info").stdout
    assert all(node.pull(IMAGE).ok for node in nodes.values())
    assert not lab.playbook("playbooks/apply.yml", nodes, wanted).changed


def test_executions_on_the_node_do_not_grow_with_the_list(lab, start_node):
    node = start_node(Spec("containerd-1.7", files={CONFIG: USES_HOSTS}))
    names = ",".join(f"many.test:{port}" for port in range(6000, 6100))
    for executions in (2, 1):
        run = lab.playbook(
            "fix-insecure-registry.yml", node, {"nodemend_registry": names}, ["-vvv"]
        )
        assert run.output.count("Using module file") == executions
        assert run.report["nodes"]["node"]["proof"] == "reached"
    assert node.pull("many.test:6099/app:1").ok
