"""Nodes whose unit is active while pulls fail, each for another reason. One run mends them all."""

import pytest

from lab import Spec, each
from molecule.insecure_registry.tests.support import (
    CERTS,
    CONFIG,
    CRI,
    EVERY_NODE,
    FIX,
    HOSTS,
    HTTP_HOSTS,
    IMAGE,
    PLAYBOOK,
    REGISTRY,
    USES_HOSTS,
    errors,
    mirror,
    statuses,
)

OWN_MIRROR = mirror(REGISTRY, f"http://{REGISTRY}")
DROP_IN = "/etc/containerd/conf.d/gpu.toml"
ALL = ("1.4", "1.6", "1.7", "2.1")
STATES = {
    "no-version": (ALL, {CONFIG: OWN_MIRROR}),
    "hosts-unread": (["1.4"], {CONFIG: USES_HOSTS, HOSTS: HTTP_HOSTS}),
    "beside-mirror": (
        ALL,
        {
            CONFIG: USES_HOSTS + mirror("docker.io", "http://mirror.test:5001/v2/hub"),
            HOSTS: HTTP_HOSTS,
        },
    ),
    "colon-list": (
        ["1.4", "2.1"],
        {CONFIG: USES_HOSTS.replace(CERTS, f"{CERTS}:/etc/docker/certs.d"), HOSTS: HTTP_HOSTS},
    ),
    "only-server": (
        ["1.4", "1.6", "1.7"],
        {CONFIG: USES_HOSTS, HOSTS: f'server = "http://{REGISTRY}"\n'},
    ),
    "old-names": (
        ["1.4", "2.1"],
        {CONFIG: USES_HOSTS.replace("version = 2", "version = 3"), HOSTS: HTTP_HOSTS},
    ),
    "no-file": (["2.1"], {CONFIG: None}),
    "cri-disabled": (["1.7"], {CONFIG: '# from the package\ndisabled_plugins = ["cri"]\n'}),
    "import-wins": (
        ["1.7"],
        {
            CONFIG: f'imports = ["{DROP_IN}"]\n{USES_HOSTS}',
            DROP_IN: f'[{CRI}]\n  sandbox_image = "mine.test/pause:1"\n',
        },
    ),
    "lone-slash": (["1.6"], {CONFIG: "version = 2\n" + mirror(REGISTRY, f"http://{REGISTRY}/")}),
    "no-resolve": (
        ["1.7"],
        {CONFIG: USES_HOSTS, HOSTS: f'[host."http://{REGISTRY}"]\n  capabilities = ["pull"]\n'},
    ),
    "hidden-directory": (
        ["1.6"],
        {CONFIG: USES_HOSTS, HOSTS: HTTP_HOSTS, f"{CERTS}/registry.test_5000_/README": ""},
    ),
}
SPECS = {
    f"{state}-{version.replace('.', '')}": Spec(f"containerd-{version}", files=files)
    for state, (versions, files) in STATES.items()
    for version in versions
} | {
    **{
        f"touched-{version.replace('.', '')}": Spec(
            f"containerd-{version}", setup=f"containerd config default >{CONFIG}"
        )
        for version in ("1.4", "1.6")
    },
    "never-restarted-17": Spec("containerd-1.7", files={CONFIG: "version = 2\n"}),
    # containerd 2 cannot show that nothing else was edited.
    "never-restarted-21": Spec(
        "containerd-2.1",
        files={CONFIG: "version = 2\n"},
        host_vars={"nodemend_allow_disruption": True},
    ),
    "elsewhere-17": Spec(
        "containerd-1.7",
        socket="/run/other/c.sock",
        files={
            "/opt/containerd/my.toml": 'version = 2\n[grpc]\n  address = "/run/other/c.sock"\n',
            "/etc/systemd/system/containerd.service.d/own.conf": (
                "[Service]\nExecStart=\nExecStart=/usr/bin/containerd -c /opt/containerd/my.toml\n"
            ),
        },
    ),
}


@pytest.fixture(scope="module")
def mended(lab, start_for_module):
    nodes = start_for_module(SPECS)
    for name in ("never-restarted-17", "never-restarted-21"):
        nodes[name].write(CONFIG, USES_HOSTS)
        nodes[name].write(HOSTS, HTTP_HOSTS)
    # A file that is newer than its daemon, and says the same, is no pending edit.
    each(
        [node for name, node in nodes.items() if "touched" in name],
        lambda node: node.run(f"touch {CONFIG}"),
    )
    faults = each(nodes, lambda node: (node.active("containerd"), node.pull(IMAGE).ok))
    return nodes, faults, lab.playbook(PLAYBOOK, nodes, FIX | EVERY_NODE)


@pytest.mark.parametrize("name", SPECS)
def test_a_silent_fault_is_mended(mended, name):
    nodes, faults, run = mended
    assert faults[name] == (True, False), "the unit must be active, and the pull must fail"
    result = run.report["nodes"][name]
    assert (result["status"], result["proof"]) == ("changed", "pulled"), errors(result)
    nodes[name].remove_image(IMAGE)
    assert nodes[name].pull(IMAGE).ok


def test_other_settings_stay_in_force(mended):
    nodes = mended[0]
    assert "mine.test/pause:1" in nodes["import-wins-17"].run("containerd config dump").stdout
    assert nodes["beside-mirror-17"].pull("docker.io/library/app:1").ok


def test_a_second_run_changes_nothing(lab, mended):
    run = lab.playbook(PLAYBOOK, mended[0], {"nodemend_registry": REGISTRY})
    assert set(statuses(run).values()) == {"ok"}
    assert not run.changed


def test_waking_an_unrelated_setting_is_asked_about_first(lab, start):
    weak = {
        CONFIG: "version = 2\n",
        f"{CERTS}/selfsigned.test/hosts.toml": "skip_verify = true\n[host]\n",
    }
    nodes = start(
        {
            "dormant": Spec(
                "containerd-1.6",
                files={CONFIG: OWN_MIRROR + mirror("other.test", "https://mirror.test")},
            ),
            "weak": Spec("containerd-2.1", files=weak),
            "pending": Spec("containerd-1.7", setup=f"containerd config default >{CONFIG}"),
        }
    )
    nodes["pending"].run(f"sed -i 's/SystemdCgroup = false/SystemdCgroup = true/' {CONFIG}")
    before = each(nodes, lambda node: (node.fingerprint(), node.pid("containerd")))

    run = lab.playbook(PLAYBOOK, nodes, FIX)
    refusals = {name: errors(result) for name, result in run.report["nodes"].items()}
    assert "other.test would go" in refusals["dormant"]
    assert "selfsigned.test would go from [https] to [unverified]" in refusals["weak"]
    assert refusals["pending"].endswith(
        "an earlier edit of containerd.runtimes.runc.options.SystemdCgroup"
    )
    assert each(nodes, lambda node: (node.fingerprint(), node.pid("containerd"))) == before

    assert lab.playbook(PLAYBOOK, nodes, FIX | {"nodemend_allow_disruption": "yes"}).ok
    assert all(each(nodes, lambda node: node.pull(IMAGE).ok).values())
