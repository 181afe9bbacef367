"""What the support table calls "plan only" on MicroK8s and k3s."""

import pytest

from tests.unit.planning.routes import applied, urls
from tests.unit.planning.test_microk8s import microk8s
from tests.unit.planning.test_rancher import k3s

pytestmark = pytest.mark.parametrize("make_node", [microk8s, k3s])


def test_an_ipv6_address_is_a_name(make_node):
    node, name = make_node(), "[2001:db8::1]:5000"
    applied(node, {"name": name, "transport": "http"})
    assert urls(node, name)[0] == f"http://{name}/v2"


def test_a_star_mirrors_every_other_registry(make_node):
    node = make_node()
    applied(node, {"name": "*", "mirrors": ["http://mirror.test/v2/hub"]})
    assert urls(node, "other.test") == ["http://mirror.test/v2/hub", "https://other.test/v2"]


def test_baking_only_writes_files(make_node):
    node = make_node()
    result = applied(
        node,
        {"name": "a.test", "transport": "http", "username": "me", "password": "pw"},
        activate=False,
    )
    assert (result["status"], result["actions"]) == ("pending", [])
    assert urls(node, "a.test")[0] == "http://a.test/v2"
