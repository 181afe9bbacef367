"""A daemon that keeps ending, on a node that is too slow to be watched in time."""

import time

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils import _steadiness

from tests.unit.planning.fake_node import daemon


@pytest.mark.parametrize(("pid_now", "is_unsteady"), [(7, False), (8, True)])
def test_an_end_since_the_look_is_noticed(monkeypatch, pid_now, is_unsteady):
    kubelet = daemon("kubelet", "1.34.3")
    started = kubelet["process"]["started"] = time.time() - 15
    monkeypatch.setattr(_steadiness, "_automatic_restarts", lambda _unit: [started - 8, started])
    monkeypatch.setattr(_steadiness.systemd, "show_one", lambda _unit: {"pid": pid_now})

    assert ("kubelet.service" in _steadiness.unsteady_units([kubelet])) == is_unsteady
