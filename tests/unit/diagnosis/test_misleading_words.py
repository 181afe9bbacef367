"""Findings that must not tell of something that the node does not have."""

import pytest

from tests.unit.diagnosis.support import CONFIG, CRI, containerd, diagnose, faults, told
from tests.unit.upgrade.support import with_kubelet

RUNC = f"{CRI}.containerd.runtimes.runc"


@pytest.mark.parametrize("value", ['"false"', '"true"', "0"])
def test_a_cgroup_option_that_is_no_boolean_is_no_driver(value):
    node = with_kubelet("1.30.0")
    node.files[CONFIG] = (
        f'version = 2\n[{RUNC}]\nruntime_type = "io.containerd.runc.v2"\n'
        f"[{RUNC}.options]\nSystemdCgroup = {value}\n"
    ).encode()

    result = diagnose(node)

    assert "cgroup-driver" not in faults(result)
    assert "`SystemdCgroup` is not a boolean" in told(result, "containerd-config")


@pytest.mark.parametrize(("status", "is_sent_on"), [(400, False), (401, True), (307, True)])
def test_a_front_end_that_wants_a_certificate_sends_nobody_on(status, is_sent_on):
    node = containerd(probe=lambda _: {"code": "client-certificate", "status": status})

    words = told(diagnose(node, image="mtls.test/app:1"), "client-certificate")

    assert "wants a client certificate" in words
    assert ("sends the node on" in words) == is_sent_on
