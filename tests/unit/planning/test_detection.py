import pytest

from tests.unit.planning.fake_node import FakeNode, daemon, error_of

NAME = "registry.test"
HOSTS = f"/etc/containerd/certs.d/{NAME}/hosts.toml"
CONFIG = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/etc/containerd/certs.d"
"""
STORED_LOGIN = f"""\
[plugins."io.containerd.grpc.v1.cri".registry.configs."{NAME}".auth]
username = "u"
password = "p"
"""
OVER_HTTP = f'server = "http://{NAME}"\n[host]\n'
LOGIN = {"username": "robot", "password": "sesame-42"}


def speaks(verified, unverified=None, http="unreachable"):
    def probe(spec):
        if spec["url"].startswith("http:"):
            return http
        return verified if spec.get("verify", True) else unverified

    return probe


def detect(probe, hosts=None, config=CONFIG, **entry):
    files = {"/etc/containerd/config.toml": config} | ({HOSTS: hosts} if hosts else {})
    node = FakeNode(daemon("containerd", "1.7.24"), files=files, probe=probe)
    return node, node.registries({"name": NAME, "transport": "detect", **entry})


@pytest.mark.parametrize(
    ("probe", "route"),
    [
        (speaks(None), "https"),
        (speaks("http-registry", http=None), "http"),
        (speaks("unreachable", http=None), "http"),
    ],
)
def test_the_narrowest_transport_is_taken_at_the_first_look(probe, route):
    node, result = detect(probe)
    assert result["registries"][NAME] == route
    assert node.executions <= 2


@pytest.mark.parametrize("code", [None, "untrusted-ca", "certificate-name", "certificate-dates"])
def test_a_setting_that_works_is_kept(code):
    _node, result = detect(speaks(code), hosts="skip_verify = true\n[host]\n")
    assert (result["status"], result["changed"]) == ("ok", False)


def test_working_http_is_kept_whatever_answers_on_port_443():
    _node, result = detect(speaks("untrusted-ca", http=None), hosts=OVER_HTTP)
    assert (result["status"], result["changed"]) == ("ok", False)


def test_http_is_raised_when_the_registry_has_moved_to_https():
    _node, result = detect(speaks(None), hosts=OVER_HTTP)
    assert (result["status"], result["registries"][NAME]) == ("changed", "https")


@pytest.mark.parametrize(
    "code", ["untrusted-ca", "certificate-name", "certificate-dates", "dns", "unreachable"]
)
def test_no_other_fault_lowers_security(code):
    node, result = detect(speaks(code))
    assert error_of(result).startswith(code)
    assert "unverified" not in error_of(result)
    assert node.work is None


@pytest.mark.parametrize("probe", [speaks("http-registry", http=None), speaks("untrusted-ca")])
@pytest.mark.parametrize("login", [LOGIN, {"config": CONFIG + STORED_LOGIN}])
def test_a_login_is_never_exposed_unasked(probe, login):
    node, result = detect(probe, **login)
    assert result["status"] == "refused"
    assert error_of(result).startswith(("http-registry", "untrusted-ca"))
    assert all(
        spec["url"].startswith("https:") and "verify" not in spec
        for spec in node.probed
        if "password" in spec
    )


def test_a_wrong_tag_is_refused_before_any_write():
    node, result = detect(speaks("http-registry", http="image-not-found"), image=f"{NAME}/app:nope")
    assert error_of(result).startswith("image-not-found")
    assert node.executions == 1
