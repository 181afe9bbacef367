import pytest

from tests.unit.cluster.fleet import Fleet
from tests.unit.cluster.stand_in_api import StandInApi


@pytest.fixture
def api():
    with StandInApi() as stand_in:
        yield stand_in


@pytest.fixture
def fleet(api, tmp_path):
    return Fleet(api, tmp_path)
