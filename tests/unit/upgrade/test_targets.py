"""`nodemend_upgrade_to` takes what people type, and refuses the rest."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.upgrade_targets import (
    read_targets,
    spelt,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.variables import (
    reject_misspelt,
)

BOTH = "containerd=2.1,kubelet=1.30"


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (BOTH, BOTH),
        (" kubelet = 1.30 ,  containerd = 2.1 ", BOTH),
        ("containerd=2.1 kubelet=1.30", BOTH),
        ("Containerd 2.1; Kubernetes v1.30.x", BOTH),
        ("containerd-2.1\nk8s@1.30", BOTH),
        ("containerd: 2.1\nkubelet: 1.30\n", BOTH),
        ("- containerd=2.1\n- kubelet=1.30", BOTH),
        ('{"containerd": "2.1", "kubelet": 1.30}', BOTH),
        ({"containerd": 2.1, "kubelet": 1.3}, BOTH),
        (["containerd=2.1", {"kubelet": 1.3}], BOTH),
        ({"containerd": 2.0, "kubelet": 1.35}, "containerd=2.0,kubelet=1.35"),
        ("kubelet=v1.35.0", "kubelet=1.35.0"),
        ("kubelet=1.35.2-1.1,containerd.io=2.1.4-1~debian.12", "containerd=2.1.4,kubelet=1.35.2"),
        ("kubelet=1.30,kubelet=1.30", "kubelet=1.30"),
        (None, ""),
        ([], ""),
    ],
)
def test_it_takes_what_people_type(given, read):
    assert spelt(read_targets(given, "it")) == read


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("2.1", "not a program with its version"),
        (2.1, "not a program with its version"),
        (True, "not a program with its version"),
        ("containerd", "not a program with its version"),
        ("containerd=latest", "not a program with its version"),
        ("containerd=2", "two parts or three"),
        ("containerd=2.1.3.4", "two parts or three"),
        ("containerd=\u0662.\u0661", "two parts or three"),
        ({"kubelet": None}, "two parts or three"),
        ({"kubelet": "{{ 1.30 }}"}, "two parts or three"),
        ("kubelet=1.3", "oldest that can be judged is 1.20"),
        ("kublet=1.30", "Did you mean kubelet"),
        ("docker=28", "only containerd and the kubelet"),
        ("kubelet=1.30,k8s=1.31", "two versions for kubelet"),
        ("kubelet=1.30," * 20, "limit is 200"),
    ],
)
def test_it_refuses_the_rest(given, words):
    with pytest.raises(BadInput, match=words):
        read_targets(given, "it")


def test_the_half_that_ansible_cuts_off_at_a_space_is_missed():
    with pytest.raises(BadInput, match="has a space in it"):
        reject_misspelt({"nodemend_upgrade_to": "containerd=2.1,", "kubelet": "1.35"})

    reject_misspelt({"nodemend_upgrade_to": "containerd=2.1", "kubelet": {"port": 1}})
    reject_misspelt({"nodemend_upgrade_to": BOTH, "kubelet": "1.35"})
