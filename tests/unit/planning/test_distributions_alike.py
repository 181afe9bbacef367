"""What the support table calls "plan only" on MicroK8s and k3s, judged by the files written."""

import tomllib

from tests.unit.planning.routes import applied
from tests.unit.planning.test_microk8s import ARGS, microk8s
from tests.unit.planning.test_rancher import HUB_MIRROR, NO_FALLBACK, k3s, written

IPV6 = "[2001:db8::1]:5000"
WITH_LOGIN = {"name": "a.test", "transport": "http", "username": "me", "password": "pw"}


def hosts_toml(node, folder):
    return tomllib.loads(node.text(f"{ARGS}/certs.d/{folder}/hosts.toml"))


def test_microk8s_takes_an_ipv6_address():
    node = microk8s()
    applied(node, {"name": IPV6, "transport": "http"})
    assert hosts_toml(node, IPV6) == {"server": f"http://{IPV6}", "host": {}}


def test_k3s_takes_an_ipv6_address():
    node = k3s()
    applied(node, {"name": IPV6, "transport": "http"})
    assert written(node) == {"mirrors": {IPV6: {"endpoint": [f"http://{IPV6}"]}}}


def test_microk8s_mirrors_every_other_registry():
    node = microk8s()
    applied(node, {"name": "*", "mirrors": ["http://mirror.test/v2/hub"]})
    mirror = {"capabilities": ["pull", "resolve"], "override_path": True}
    assert hosts_toml(node, "_default") == {"host": {"http://mirror.test/v2/hub": mirror}}


def test_k3s_with_no_default_endpoint_lists_the_registry_only_where_it_is_a_fallback():
    node = k3s(files=NO_FALLBACK)
    with_fallback = {"name": "quay.test", "mirrors": ["https://mirror.test"]}
    applied(node, HUB_MIRROR | {"fallback": False}, with_fallback)
    assert written(node)["mirrors"] == {
        "docker.io": {"endpoint": ["https://mirror.test/v2/hub"]},
        "quay.test": {"endpoint": ["https://mirror.test", "https://quay.test"]},
    }


def test_baking_microk8s_only_writes_files():
    node = microk8s()
    result = applied(node, WITH_LOGIN, activate=False)
    assert (result["status"], result["actions"]) == ("pending", [])
    assert hosts_toml(node, "a.test") == {"server": "http://a.test", "host": {}}


def test_baking_k3s_only_writes_files():
    node = k3s()
    result = applied(node, WITH_LOGIN, activate=False)
    assert (result["status"], result["actions"]) == ("pending", [])
    assert written(node) == {
        "mirrors": {"a.test": {"endpoint": ["http://a.test"]}},
        "configs": {"a.test": {"auth": {"username": "me", "password": "pw"}}},
    }
