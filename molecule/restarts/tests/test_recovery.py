"""A killed transaction is undone by the next run, with the care that any other change gets."""

import itertools

from lab import Spec, each, release, wait_for
from molecule.insecure_registry.tests.sabotage import RESTART, SABOTEUR, arm
from molecule.insecure_registry.tests.support import (
    CONFIG,
    EVERY_NODE,
    FIX,
    IMAGE,
    PLAYBOOK,
    REGISTRY,
    errors,
    statuses,
)
from molecule.restarts.tests.support import (
    APPLY,
    COMMIT,
    LIVE_RESTORE,
    LOG_DRIVER,
    NOTHING_TO_DO,
    ROLLBACK,
    codes,
    log_driver,
)
from tests.thoroughness import RUNS_ALL

OPEN = "/var/lib/nodemend/open.json"
# Each of these comes just before something that changes the node or its journal.
STEP = r"os\.rename|os\.mkdir \('/etc|os\.remove.*begun|Popen.*'(dump|--validate|restart|reload)'"
ACTIVATION = r"Popen.*'(restart|reload)'"
WANTED = {"nodemend_registries": [{"name": REGISTRY, "transport": "http", "image": IMAGE}]}
BUSY = {
    "containerd": Spec("containerd-2.1", files=SABOTEUR, kubelet="1.34", workload=True),
    "docker-reload": Spec("docker-20.10", files=SABOTEUR, workload=True),
    "docker-restart": Spec(
        "docker-28", files=SABOTEUR | LIVE_RESTORE, workload=True, host_vars=LOG_DRIVER
    ),
}


def behaviour(node):
    """What the daemon does, whatever its files say."""
    pulls = node.pull(IMAGE).ok
    node.remove_image(IMAGE)
    return pulls, node.via == "docker" and log_driver(node)


def whole_state(node):
    return node.fingerprint(), behaviour(node)


def kubelet_command(node):
    return wait_for(lambda: node.run("pgrep -ax kubelet", check=False).stdout, "the kubelet")


def cut_the_power(node):
    """Return the workload, once it runs again."""
    node.reboot(power_cut=True)
    if node.via == "docker":
        node.run("docker start workload")
    else:
        node.cri_ready(wait=30)
        node.wait_for_pod()
    return node.running_containers()


def test_a_kill_at_every_step_leaves_the_node_wholly_old_or_wholly_new(lab, start):
    specs = {f"{name}{suffix}": spec for name, spec in BUSY.items() for suffix in ("", "-rebooted")}
    del specs[
        "docker-reload-rebooted"
    ]  # a boot starts Docker afresh, as on docker-restart-rebooted
    if not RUNS_ALL:
        specs = {name: specs[name] for name in ("containerd", "docker-restart-rebooted")}
    nodes = start(specs)
    workloads = each(nodes, lambda node: node.running_containers())
    old = each(nodes, whole_state)
    assert lab.playbook(APPLY, nodes, WANTED | EVERY_NODE | {"nodemend_change": "first"}).ok
    new = each(nodes, whole_state)
    assert all(new[name][1][0] and not old[name][1][0] for name in nodes)
    assert lab.playbook(ROLLBACK, nodes, EVERY_NODE | {"nodemend_change": "first"}).ok

    # The first moment is in the health check. Then come all steps, until a node has none left.
    stride = 1 if RUNS_ALL else 3
    moments = itertools.chain(
        [[ACTIVATION, "socket.connect"]], ([STEP] * count for count in range(1, 40, stride))
    )
    kills = dict.fromkeys(nodes, 0)
    left = dict(nodes)
    for number, moment in enumerate(moments):
        change = {"nodemend_change": f"try-{number}"} | EVERY_NODE
        each(left, lambda node, moment=moment: arm(node, moment))
        run = lab.playbook(APPLY, left, WANTED | change)
        left = {name: node for name, node in left.items() if not node.exists("/run/sabotage")}
        if not left:
            break
        assert {statuses(run)[name] for name in left} == {"failed"}
        kills |= {name: kills[name] + 1 for name in left}
        assert each(left, lambda node: node.running_containers()) == {
            name: workloads[name] for name in left
        }
        workloads |= each(
            [node for name, node in left.items() if "rebooted" in name], cut_the_power
        )

        assert lab.playbook(PLAYBOOK, left, NOTHING_TO_DO | EVERY_NODE).ok
        states = each(left, whole_state)
        for name, node in left.items():
            assert states[name] in (old[name], new[name]), f"{name}, killed at step {number}"
            assert not node.exists(OPEN)
        if committed := [node for name, node in left.items() if states[name] == new[name]]:
            assert lab.playbook(ROLLBACK, committed, change).ok

    assert min(kills.values()) >= (6 if RUNS_ALL else 3), kills
    assert each(nodes, whole_state) == new
    assert each(nodes, lambda node: node.running_containers()) == workloads


def test_recovery_that_would_stop_a_container_needs_consent(lab, start_node):
    node = start_node(Spec("docker-26", files=SABOTEUR))
    before = node.fingerprint()
    arm(node, [COMMIT])
    lab.playbook(APPLY, node, LOG_DRIVER)
    node.start_container()
    running = node.running_containers()

    run = lab.playbook(PLAYBOOK, node, FIX)
    assert node.running_containers() == running
    assert (run.ok, "stops 1 running container" in errors(run.report["nodes"]["node"])) == (
        False,
        True,
    )

    run = lab.playbook(PLAYBOOK, node, NOTHING_TO_DO | {"nodemend_allow_disruption": True})
    result = run.report["nodes"]["node"]
    assert (run.ok, result["status"], result["actions"]) == (
        True,
        "changed",
        ["restart docker.service"],
    )
    assert "recovered" in codes(result)
    assert (node.fingerprint(), log_driver(node)) == (before, "json-file")


def test_only_a_pod_that_may_owe_its_image_to_a_half_made_change_holds_up_its_recovery(lab, start):
    spec = Spec("containerd-1.7", files=SABOTEUR, kubelet="1.34", workload=True)
    nodes = start({"older": spec, "newer": spec, "docker": Spec("docker-26", files=SABOTEUR)})
    nodes["older"].load_image(IMAGE)
    nodes["older"].add_pod("app", IMAGE)
    nodes["older"].wait_for_pod("app")
    each(nodes, lambda node: arm(node, [COMMIT]))
    lab.playbook(PLAYBOOK, nodes, FIX | EVERY_NODE)
    nodes["newer"].add_pod("app", IMAGE)
    nodes["docker"].run(f"docker run --detach --network none {IMAGE}")
    nodes["newer"].wait_for_pod("app")

    run = lab.playbook(PLAYBOOK, nodes, NOTHING_TO_DO | EVERY_NODE)

    assert statuses(run) == {"older": "changed", "newer": "refused", "docker": "refused"}
    assert all(IMAGE in errors(run.report["nodes"][name]) for name in ("newer", "docker"))


def test_a_rollback_to_a_pause_image_that_cannot_be_had_needs_consent(lab, start_node):
    node = start_node(Spec("containerd-1.7", kubelet="1.34", workload=True))
    old = (
        node.run("containerd config dump | sed -n 's/.*sandbox_image = //p'")
        .stdout.strip()
        .strip('"')
    )
    wanted = {"image": f"{REGISTRY}/k8s/pause:3.10", "transport": "http", "change": "pause"}
    assert lab.module(node, "nodemend.k8s.pause_image", wanted)["node"]["status"] == "changed"
    node.run(f"ctr --namespace k8s.io images remove {old}")

    refused = lab.module(node, "nodemend.k8s.rollback", {"change": "pause"})["node"]

    assert (refused["status"], f"the node lacks {old}" in errors(refused)) == ("refused", True)


def test_undoing_a_failed_change_stops_no_container_that_has_started_since(lab, start_node):
    node = start_node(Spec("docker-26", files=SABOTEUR))
    node.start_container()
    node.run("docker kill workload")
    trouble = "docker start workload; iptables -I OUTPUT -p tcp --dport 5000 -j REJECT"
    arm(node, [RESTART, "socket.connect"], trouble)
    result = lab.playbook(APPLY, node, LOG_DRIVER | WANTED).report["nodes"]["node"]
    assert node.running_containers()
    assert (result["status"], "restore-failed" in codes(result)) == ("failed", True)

    node.run("docker kill workload")
    assert lab.playbook(PLAYBOOK, node, NOTHING_TO_DO).ok
    assert log_driver(node) == "json-file"


def test_a_daemon_that_started_on_half_made_files_is_activated_again(lab, start):
    nodes = start(
        {
            name: Spec("containerd-1.4", files=SABOTEUR)
            for name in ("other-run", "rollback", "edited")
        }
    )
    before = each(nodes, lambda node: node.fingerprint())
    each(nodes, lambda node: arm(node, [r"Popen.*'dump'"]))
    lab.playbook(PLAYBOOK, nodes, FIX | EVERY_NODE | {"nodemend_change": "cut"})
    nodes["edited"].run(f"echo '# theirs' >>{CONFIG}")
    each(nodes, lambda node: node.reboot(power_cut=True))
    assert all(each(nodes, lambda node: node.cri_ready(wait=30) and node.pull(IMAGE).ok).values())

    checked = lab.playbook(PLAYBOOK, nodes["other-run"], NOTHING_TO_DO, ["--check"])
    assert nodes["other-run"].exists(OPEN)
    recovered = lab.playbook(PLAYBOOK, nodes["other-run"], NOTHING_TO_DO)
    undone = lab.playbook(ROLLBACK, nodes["rollback"], {"nodemend_change": "cut"})
    for name in ("other-run", "rollback"):
        assert (nodes[name].fingerprint(), nodes[name].pull(IMAGE).ok) == (before[name], False)
    assert (recovered.ok, undone.ok, "untouched" in undone.output) == (True, True, False)
    assert statuses(checked) == {"other-run": "would_change"}

    refused = lab.playbook(PLAYBOOK, nodes["edited"], NOTHING_TO_DO)
    assert CONFIG in errors(refused.report["nodes"]["edited"])
    assert lab.playbook(
        PLAYBOOK, nodes["edited"], NOTHING_TO_DO | {"nodemend_allow_disruption": True}
    ).ok
    assert ("theirs" in nodes["edited"].read(CONFIG), nodes["edited"].exists(OPEN)) == (True, False)


def test_what_the_first_release_made_or_left_half_made_is_undone(lab, start, tmp_path):
    first = release.checkout(tmp_path)
    kinds = {
        "containerd": Spec("containerd-2.1", files=SABOTEUR),
        "docker": Spec("docker-26", files=SABOTEUR, workload=True),
        "kubelet": Spec("containerd-1.7", files=SABOTEUR, kubelet="1.34", workload=True),
    }
    nodes = start(
        {f"{how}-{kind}": spec for kind, spec in kinds.items() for how in ("made", "half")}
    )
    with_kubelet = [nodes["made-kubelet"], nodes["half-kubelet"]]
    for node in with_kubelet:
        node.host_vars["nodemend_kubelet_flags"] = {"max-pods": 99}

    def state(node):
        return node.fingerprint(["/etc/containerd", "/etc/docker", "/etc/default"]), behaviour(node)

    before = each(nodes, lambda node: (state(node), node.running_containers()))
    each([node for name, node in nodes.items() if "half" in name], lambda node: arm(node, [COMMIT]))
    made = lab.playbook(APPLY, nodes, WANTED | EVERY_NODE | {"nodemend_change": "old"}, cwd=first)
    assert statuses(made) == {name: "changed" if "made" in name else "failed" for name in nodes}
    assert all(each(nodes, lambda node: behaviour(node)[0]).values())
    assert all("max-pods" in kubelet_command(node) for node in with_kubelet)

    undone = lab.playbook(ROLLBACK, nodes, EVERY_NODE | {"nodemend_change": "old"})
    assert (undone.ok, set(statuses(undone).values())) == (True, {"changed"})
    assert each(nodes, lambda node: (state(node), node.running_containers())) == before
    assert not any("max-pods" in kubelet_command(node) for node in with_kubelet)
