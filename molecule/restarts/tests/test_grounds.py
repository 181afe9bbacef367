"""A plan is carried out only while what it relied on holds, and a write is whole or not at all."""

import pytest

from lab import Spec, each
from molecule.insecure_registry.tests.sabotage import SABOTEUR, arm
from molecule.insecure_registry.tests.support import (
    CERTS,
    CONFIG,
    EVERY_NODE,
    PLAYBOOK,
    REGISTRY,
    errors,
)
from molecule.restarts.tests.support import TAKING_THE_LOCK

UNITS = "/etc/systemd/system/containerd.service.d"
# What happens between planning and applying, and what the refusal must name.
MEANWHILE = {
    "listing": (
        f"mkdir {CERTS}/selfsigned.test; "
        f"printf 'skip_verify = true\\n[host]\\n' >{CERTS}/selfsigned.test/hosts.toml",
        CERTS,
    ),
    "binary": (
        "cp /usr/bin/containerd /usr/bin/new; mv /usr/bin/new /usr/bin/containerd",
        "/usr/bin/containerd",
    ),
    "registry": ("iptables -I OUTPUT -p tcp --dport 5000 -j REJECT", REGISTRY),
    "drop-in": (
        f"mkdir {UNITS}; printf '[Service]\\nKillMode=mixed\\n' >{UNITS}/new.conf; "
        "systemctl daemon-reload",
        "containerd.service",
    ),
}


@pytest.fixture(scope="module")
def overtaken(lab, start_for_module):
    nodes = start_for_module(
        {name: Spec("containerd-1.7", files=SABOTEUR, setup=f"mkdir {CERTS}") for name in MEANWHILE}
    )
    each(nodes, lambda node: arm(node, [TAKING_THE_LOCK], MEANWHILE[node.name][0]))
    before = each(nodes, lambda node: (node.read(CONFIG), node.pid("containerd")))
    return (
        nodes,
        before,
        lab.playbook(PLAYBOOK, nodes, {"nodemend_registry": REGISTRY} | EVERY_NODE),
    )


@pytest.mark.parametrize("name", MEANWHILE)
def test_a_plan_whose_grounds_have_gone_is_refused(overtaken, name):
    nodes, before, run = overtaken
    result = run.report["nodes"][name]
    assert result["status"] == "refused"
    assert MEANWHILE[name][1] in errors(result)
    assert (nodes[name].read(CONFIG), nodes[name].pid("containerd")) == before[name]


def test_a_file_that_must_be_written_in_place_stays_whole_on_a_full_disk(lab, start):
    """The file ends just short of a block, so the edit needs one more."""
    text = "version = 2\n" + "#" * 4050 + "\n"
    small_disk = (
        "mkdir /srv/small; mount -t tmpfs -o size=16k none /srv/small; "
        f"cp {CONFIG} /srv/small/config.toml; "
    )
    fill = "; cat /dev/zero >/srv/small/filler || true"
    setups = {
        "mounted": f"mount --bind /srv/small/config.toml {CONFIG}",
        "linked": (
            "ln /srv/small/config.toml /srv/small/twin; "
            f"mount --bind /srv/small/config.toml {CONFIG}"
        ),
    }
    nodes = start(
        {
            name: Spec(
                "containerd-1.7", files={CONFIG: text}, setup=small_disk + setups[name] + fill
            )
            for name in setups
        }
    )
    run = lab.playbook(PLAYBOOK, nodes, {"nodemend_registry": REGISTRY} | EVERY_NODE)
    for name, result in run.report["nodes"].items():
        assert nodes[name].read(CONFIG) == text
        assert (result["status"], "No space left" in errors(result)) == ("restored", True)

    each(nodes, lambda node: node.run("rm /srv/small/filler"))
    assert lab.playbook(PLAYBOOK, nodes, {"nodemend_registry": REGISTRY}).ok
    assert "config_path" in nodes["linked"].read("/srv/small/twin")
