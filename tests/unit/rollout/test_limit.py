"""The printed --limit, read back by a shell's rules and by Ansible's own inventory."""

import shlex

import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fixes import RunPlaybook
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.host_patterns import (
    limit_argument,
)

NAMES = [
    "edge",
    "edge 1",
    " edge",
    "edge,1",
    "aws:i-0abc",
    "fe80::1",
    "!edge",
    "&edge",
    "~edge",
    "@edge",
    "-edge",
    "e*",
    "e?ge",
    "edge[0]",
    "[e]dge",
    "n;id",
    "it's",
    "$(id)",
    "{{ 1 }}",
    "line\nbreak",
    "nœud",
    "a\\b",
    "1",
]


def selected(names, everyone, temporary_directory):
    inventory = InventoryManager(DataLoader(), parse=False)
    inventory.add_group("edge")
    for name in everyone:
        inventory.add_host(name, "edge")
    inventory.reconcile_inventory()
    printed = RunPlaybook("apply").worded(
        ["inventory"], None, limit_argument(names, temporary_directory)
    )
    inventory.subset(shlex.split(printed)[-1])
    return [host.name for host in inventory.get_hosts("all")], printed


@pytest.mark.parametrize("names", [*([name] for name in NAMES), NAMES[1:]], ids=repr)
def test_it_selects_exactly_those_hosts(names, tmp_path):
    found, printed = selected(names, NAMES, tmp_path / "removed at exit")
    assert (found, printed.isprintable()) == (names, True)


def test_a_long_list_goes_to_a_file(tmp_path):
    names = [*NAMES[1:], *(f"worker-{number}.example.test" for number in range(5000))]

    found, printed = selected(names, ["edge", *names], tmp_path / "removed at exit")

    assert found == names
    assert f"--limit @{tmp_path}/nodemend-" in printed
    assert len(printed) < 300
