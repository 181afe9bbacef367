"""All tests share one cluster, so each must leave it as it was."""

import secrets
from pathlib import Path

import pytest

from lab import slots
from lab.cluster import Cluster
from lab.scenario import Scenario


@pytest.fixture(scope="session")
def fleet(lab):
    """As in every scenario, but for all files at once."""
    scenario = Scenario(Path(__file__).parents[1])
    if not slots.molecule_scenario():
        lab.start(scenario.specs)
        scenario.prepare(lab)
    return scenario.nodes(lab)


@pytest.fixture(scope="session")
def cluster(fleet):
    return Cluster(fleet)


@pytest.fixture
def relay(cluster):
    with cluster.relay() as relay:
        yield relay


@pytest.fixture
def kubeconfig(cluster, relay, tmp_path):
    """The path of the administrator's kubeconfig."""
    return cluster.admin_kubeconfig(tmp_path / "admin.kubeconfig", relay)


@pytest.fixture
def namespace(cluster):
    with cluster.namespace(f"test-{secrets.token_hex(3)}") as name:
        yield name
