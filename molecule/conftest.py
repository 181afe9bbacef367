"""Fixtures for every scenario. They work under Molecule and under plain pytest alike."""

import json
import os
from contextlib import ExitStack

import pytest

from lab import Lab
from lab.core import INHERITED
from lab.scenario import BEFORE, SCENARIOS, Scenario


def scenario_of(path):
    return Scenario(path.relative_to(SCENARIOS).parts[0])


def pytest_generate_tests(metafunc):
    if "fleet_node" in metafunc.fixturenames:
        metafunc.parametrize("fleet_node", scenario_of(metafunc.definition.path).specs, indirect=True)


@pytest.fixture(scope="session")
def lab(pytestconfig):
    with ExitStack() as stack:
        # Let the lab say that it is waiting its turn, or building an image.
        with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
            lab = stack.enter_context(Lab())
        yield lab


@pytest.fixture
def start(lab):
    """Start nodes that last for one test: start({"a": Spec(...)})."""
    with lab.scope() as start:
        yield start


@pytest.fixture
def start_node(start):
    """Start one node that lasts for one test."""
    return lambda spec, name="node": start({name: spec})[name]


@pytest.fixture(scope="module")
def start_for_module(lab):
    """Start nodes that last until the file's last test."""
    with lab.scope() as start:
        yield start


@pytest.fixture(scope="module")
def fleet(lab, request):
    """The scenario's nodes after converge.yml. Without Molecule, this runs the earlier steps itself."""
    scenario = scenario_of(request.path)
    if os.environ.get(INHERITED):
        yield scenario.nodes(lab)
        return
    scenario.create(lab)
    try:
        scenario.prepare(lab)
        scenario.converge(lab)
        yield scenario.nodes(lab)
    finally:
        lab.remove(scenario.nodes(lab))


@pytest.fixture
def fleet_node(fleet, request):
    """Each of the scenario's nodes in turn."""
    return fleet[request.param]


@pytest.fixture(scope="module")
def before(fleet):
    """What the scenario's prepare() returned."""
    return json.loads(BEFORE.read_text())
