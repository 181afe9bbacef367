"""Fixtures for every scenario. They work under Molecule and under plain pytest alike."""

import json
from contextlib import ExitStack

import pytest

from lab import Lab, LabError, slots
from lab.scenario import BEFORE, SCENARIOS, MoleculeLab, Scenario

MOLECULE_SCENARIO = slots.molecule_scenario()


def scenario_of(path):
    name = path.relative_to(SCENARIOS).parts[0]
    return Scenario(SCENARIOS / name)


def pytest_generate_tests(metafunc):
    if "fleet_node" in metafunc.fixturenames:
        names = list(scenario_of(metafunc.definition.path).specs)
        metafunc.parametrize("fleet_node", names, indirect=True)


def pytest_sessionfinish(session, exitstatus):
    """Fail a scenario in which no test passed, as when all were skipped."""
    terminal = session.config.pluginmanager.getplugin("terminalreporter")
    nothing_failed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if MOLECULE_SCENARIO and nothing_failed and not terminal.stats.get("passed"):
        terminal.write_line(f"\nThe scenario {MOLECULE_SCENARIO.name} ran no test.", red=True)
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED


@pytest.fixture(scope="session")
def lab(pytestconfig):
    manager = MoleculeLab(MOLECULE_SCENARIO).attach() if MOLECULE_SCENARIO else Lab()
    capture = pytestconfig.pluginmanager.getplugin("capturemanager")
    with ExitStack() as stack:
        try:
            # Let the lab say that it is waiting its turn, or building an image.
            with capture.global_and_fixture_disabled():
                lab = stack.enter_context(manager)
        except LabError as error:
            pytest.exit(str(error), pytest.ExitCode.TESTS_FAILED)
        yield lab


@pytest.fixture
def start(lab):
    """Start nodes that last for one test: start({"a": Spec(...)})."""
    with lab.scope() as start:
        yield start


@pytest.fixture
def start_node(start):
    """Start one node that lasts for one test."""

    def start_node(spec, name="node"):
        return start({name: spec})[name]

    return start_node


@pytest.fixture(scope="module")
def start_for_module(lab):
    """Start nodes that last until the file's last test."""
    with lab.scope() as start:
        yield start


@pytest.fixture(scope="module")
def fleet(lab, request):
    """The scenario's nodes after converge.yml. Without Molecule, this runs the earlier steps."""
    scenario = scenario_of(request.path)
    if MOLECULE_SCENARIO:
        yield scenario.nodes(lab)
        return
    with lab.scope() as start:
        nodes = start(scenario.specs)
        scenario.prepare(lab)
        scenario.converge(lab)
        yield nodes


@pytest.fixture
def fleet_node(fleet, request):
    """Each of the scenario's nodes in turn."""
    return fleet[request.param]


@pytest.fixture(scope="module")
def before(fleet):
    """What the scenario's prepare() returned."""
    return json.loads(BEFORE.read_text())
