"""A restart or a reload takes up nobody's edit, unless the operator has agreed."""

import pytest

from lab import Spec, crio, each, rancher
from molecule.insecure_registry.tests.support import (
    CONFIG,
    CRI,
    DAEMON_JSON,
    EVERY_NODE,
    USES_HOSTS,
    errors,
    mirror,
    statuses,
)
from molecule.restarts.tests.support import (
    APPLY,
    DROP_IN,
    HTTP,
    LIVE_RESTORE,
    LOG_DRIVER,
    codes,
    files_and_processes,
)

MAX_PODS = {"nodemend_kubelet_flags": {"max-pods": 99}}
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
PLAIN = {CONFIG: "version = 2\n"}
DEFAULTS = f"containerd config default >{CONFIG}"
MOVE_PODS = f"sed -i 's|^staticPodPath.*|staticPodPath: /etc/elsewhere|' {KUBELET_CONFIG}"
GPU = "/etc/containerd/conf.d/gpu.toml"


def append(path, text):
    return f"mkdir -p $(dirname {path}); cat >>{path} <<'END'\n{text}\nEND"


# The node, what someone did after its daemons started, and what the refusal must name.
UNREAD = {
    "pause-image": (
        Spec("containerd-2.1", files=PLAIN, host_vars=HTTP),
        append(CONFIG, f'[{CRI}]\nsandbox_image = "typo.test/pause:1"'),
        CONFIG,
    ),
    "old-date": (
        Spec("containerd-2.1", files=PLAIN, host_vars=HTTP),
        append(CONFIG, mirror("docker.io", "http://mirror.test:5001"))
        + f"\ntouch -d 2020-01-01 {CONFIG}",
        CONFIG,
    ),
    "removed-import": (
        Spec(
            "containerd-2.1",
            files={
                CONFIG: 'version = 3\nimports = ["/etc/containerd/conf.d/*.toml"]\n',
                GPU: "version = 3\n",
            },
            host_vars=HTTP,
        ),
        f"rm {GPU}",
        "/etc/containerd/conf.d",
    ),
    "removed-key": (
        Spec(
            "containerd-1.7",
            files={CONFIG: f'version = 2\n[{CRI}]\nsandbox_image = "own.test/p:1"\n'},
            host_vars=HTTP,
        ),
        f"sed -i /sandbox_image/d {CONFIG}",
        CONFIG,
    ),
    "outside-cri": (
        Spec("containerd-1.7", files=PLAIN, host_vars=HTTP),
        append(CONFIG, '[metrics]\naddress = "0.0.0.0:1338"'),
        CONFIG,
    ),
    "cri-down": (
        Spec("containerd-1.7", files={CONFIG: 'disabled_plugins = ["cri"]\n'}, host_vars=HTTP),
        append(CONFIG, 'root = "/srv/containerd"'),
        CONFIG,
    ),
    "proxy": (
        Spec("containerd-1.7", host_vars=HTTP),
        append(DROP_IN, "[Service]\nEnvironment=HTTPS_PROXY=http://down.test:5999")
        + "\nsystemctl daemon-reload",
        DROP_IN,
    ),
    "kubelet": (
        Spec("containerd-1.7", kubelet="1.34", workload=True, host_vars=MAX_PODS),
        MOVE_PODS,
        KUBELET_CONFIG,
    ),
    "bound-kubelet": (
        Spec(
            "containerd-1.7",
            kubelet="1.34",
            files={
                "/etc/systemd/system/kubelet.service.d/bound.conf": (
                    "[Unit]\nRequires=containerd.service\n"
                )
            },
            host_vars=HTTP,
        ),
        MOVE_PODS,
        KUBELET_CONFIG,
    ),
    "docker-restart": (
        Spec("docker-26", files=LIVE_RESTORE, host_vars=LOG_DRIVER),
        f"""echo '{{"live-restore": true, "icc": false}}' >{DAEMON_JSON}""",
        DAEMON_JSON,
    ),
    "docker-reload": (
        Spec("docker-20.10", files=LIVE_RESTORE, host_vars=HTTP),
        f"""echo '{{"live-restore": false}}' >{DAEMON_JSON}""",
        "live-restore",
    ),
    "k3s-stand-in": (
        rancher.spec("k3s-agent", host_vars=HTTP),
        append("/etc/rancher/k3s/config.yaml", "node-name: other"),
        "/etc/rancher/k3s/config.yaml",
    ),
    "crio-stand-in": (
        crio.spec(host_vars=HTTP),
        append(
            "/etc/containers/registries.conf.d/hub.conf",
            '[[registry]]\nlocation = "docker.io"\ninsecure = true',
        ),
        "hub.conf",
    ),
}
# Here the daemon can show that the file is in force, or does not take it up.
HARMLESS = {
    "touched-14": (Spec("containerd-1.4", setup=DEFAULTS, host_vars=HTTP), f"touch {CONFIG}"),
    "touched-16": (Spec("containerd-1.6", host_vars=HTTP), f"chmod 640 {CONFIG}"),
    "touched-17": (
        Spec("containerd-1.7", setup=DEFAULTS, host_vars=HTTP),
        append(CONFIG, "# A comment."),
    ),
    "touched-docker": (
        Spec("docker-28", files=LIVE_RESTORE, host_vars=LOG_DRIVER),
        f"touch {DAEMON_JSON}",
    ),
    "not-reloaded": (
        Spec("docker-28", host_vars=HTTP),
        f"""echo '{{"icc": false}}' >{DAEMON_JSON}""",
    ),
    "no-restart": (
        Spec("containerd-2.1", files={CONFIG: USES_HOSTS}, host_vars=HTTP),
        f"touch {CONFIG}",
    ),
}


@pytest.fixture(scope="module")
def edited(lab, start_for_module):
    cases = UNREAD | HARMLESS
    nodes = start_for_module({name: case[0] for name, case in cases.items()})
    each([nodes["k3s-stand-in"], nodes["crio-stand-in"]], lambda node: node.cri_ready(wait=30))
    each(nodes, lambda node: node.run(cases[node.name][1]))
    before = each(nodes, files_and_processes)
    return nodes, before, lab.playbook(APPLY, nodes, EVERY_NODE)


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_edit_is_not_taken_up_unasked(edited, name):
    nodes, before, run = edited
    result = run.report["nodes"][name]
    assert (result["status"], "disruption" in codes(result)) == ("refused", True)
    assert UNREAD[name][2] in errors(result)
    assert files_and_processes(nodes[name]) == before[name]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_newer_file_that_hides_nothing_needs_no_consent(edited, name):
    result = edited[2].report["nodes"][name]
    assert result["status"] == "changed", errors(result)


def test_our_own_write_does_not_launder_an_unread_edit(lab, edited):
    node = edited[0]["not-reloaded"]
    run = lab.playbook(APPLY, node, LOG_DRIVER)
    assert DAEMON_JSON in errors(run.report["nodes"][node.name])


def test_consent_is_needed_once_and_our_own_writes_need_none(lab, edited):
    nodes = [edited[0][name] for name in ("pause-image", "crio-stand-in")]
    assert lab.playbook(APPLY, nodes, {"nodemend_allow_disruption": True}).ok
    # containerd rejects this before any restart, so the file is put back with a new change time.
    rejected = lab.playbook(APPLY, nodes[0], {"nodemend_containerd_config": {"oom_score": "high"}})
    assert statuses(rejected) == {"pause-image": "restored"}
    more = {
        "nodemend_registries": [{"name": "many.test:6001", "transport": "http"}],
        "nodemend_containerd_config": {"oom_score": 1},
    }
    assert set(statuses(lab.playbook(APPLY, nodes, more)).values()) == {"changed"}
