"""Advice for runtimes that lack something which the others have."""

from tests.unit.diagnosis.support import diagnose, fix_of, node, told
from tests.unit.planning.fake_node import daemon, stored_image
from tests.unit.planning.kubelets import kubelet


def test_a_containerd_without_tls_settings_is_sent_to_the_hosts_trust_store():
    result = diagnose(node(daemon("containerd", "1.2.5")), image="private.test/app:1")
    assert "fix_ca_trust.yml" in fix_of(result, "untrusted-ca")
    assert "nodemend_ca_service=containerd.service" in fix_of(result, "untrusted-ca")


def test_the_pause_image_of_cri_dockerd_is_not_called_unpinned():
    daemons = (
        daemon("docker", "28.5.2"),
        daemon("cri-dockerd", "0.4.3"),
        kubelet("1.34.3", "--container-runtime-endpoint=unix:///run/cri-dockerd.sock"),
    )
    assert "not pinned" not in told(diagnose(node(*daemons, copy=stored_image())), "pause-image")
