"""Certificates, logins and mirrors, and lists that must mean the same on every runtime."""

import base64
import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.registry import Login

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of
from tests.unit.planning.routes import CA, NEW_CA, PAIR, applied, route, urls

CONFIG, CERTS = "/etc/containerd/config.toml", "/etc/containerd/certs.d"
REGISTRY_TABLE = '[plugins."io.containerd.grpc.v1.cri".registry]'
PUSH_ONLY = 'server = "https://a.test"\ncapabilities = ["push"]\n[host]\n'
USES_HOSTS = {CONFIG: f'version = 2\n{REGISTRY_TABLE}\nconfig_path = "{CERTS}"\n'}
RUNTIMES = {
    "legacy": ("containerd", "1.4.13"),
    "hosts": ("containerd", "1.7.24"),
    "docker": ("docker", "28.0.0"),
    "crio": ("crio", "1.33.0"),
}
WITH_MIRRORS = ["legacy", "hosts", "crio"]
ALICE = {"username": "alice", "password": "old"}
IPV6 = "[2001:db8::1]:5000"


def node_with(runtime, files=None, *others, **options):
    return FakeNode(daemon(*RUNTIMES[runtime]), *others, files=files, **options)


def hosts(files):
    return node_with(
        "hosts", USES_HOSTS | {f"{CERTS}/{path}": text for path, text in files.items()}
    )


def encoded(login):
    return base64.b64encode(login.encode()).decode()


def auths(login):
    return json.dumps({"auths": {"a.test": {"auth": encoded(login)}}})


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_ca_that_leaves_the_bundle_is_no_longer_trusted(runtime):
    node = node_with(runtime)
    applied(node, {"name": "a.test", "ca": CA + NEW_CA})
    applied(node, {"name": "a.test", "ca": NEW_CA})
    assert route(node, "a.test")[0].ca == NEW_CA


def test_a_bundle_elsewhere_is_never_written():
    node = hosts({"a.test/hosts.toml": 'ca = "/etc/ssl/bundle.pem"\n[host]\n'})
    node.files["/etc/ssl/bundle.pem"] = (CA + CA).encode()
    assert applied(node, {"name": "a.test", "ca": CA})["files"] == []
    assert "/etc/ssl/bundle.pem" not in applied(node, {"name": "a.test", "ca": NEW_CA})["files"]


def test_a_file_that_a_mirror_shares_is_not_overwritten():
    node = hosts(
        {
            "a.test/hosts.toml": 'ca = "ca.crt"\n[host."https://m.test"]\nca = "ca.crt"\n',
            "a.test/ca.crt": CA,
        }
    )
    applied(node, {"name": "a.test", "ca": NEW_CA})
    assert [each.ca for each in route(node, "a.test")] == [CA, NEW_CA]


@pytest.mark.parametrize("runtime", WITH_MIRRORS)
@pytest.mark.parametrize("in_one_run", [True, False])
def test_a_mirror_has_the_certificates_and_login_of_its_host(runtime, in_one_run):
    node = node_with(runtime)
    own = {"name": "harbor.test", "ca": CA, **PAIR, **ALICE}
    hub = {"name": "docker.io", "mirrors": ["https://harbor.test/v2/hub"]}
    for entries in [(hub, own)] if in_one_run else [(own,), (hub,)]:
        applied(node, *entries)
    mirror = route(node, "docker.io")[0]
    assert (mirror.ca, mirror.client, mirror.login) == (
        CA,
        "".join(PAIR.values()),
        Login("alice", "old"),
    )

    applied(node, {"name": "harbor.test", "ca": NEW_CA})
    assert route(node, "docker.io")[0].ca == NEW_CA


def test_a_login_survives_a_later_entry_that_mentions_its_host():
    node = node_with("hosts")
    applied(
        node,
        {"name": "m.test", **ALICE},
        {"name": "a.test", "mirrors": [{"url": "m.test", "ca": CA}]},
    )
    assert route(node, "m.test")[0].login == Login("alice", "old")


def test_a_registry_keeps_what_it_inherited_when_the_star_goes():
    node = node_with("hosts")
    applied(node, {"name": "*", "mirrors": [{"url": "m.test", "ca": CA, **PAIR}]})
    applied(node, {"name": "a.test", "transport": "http"})
    inherited = route(node, "a.test")
    applied(node, {"name": "*", "state": "absent"})
    assert route(node, "a.test") == inherited
    assert f"{CERTS}/a.test/m.test-client.key" in node.secret_files


def test_a_mirror_that_is_dropped_takes_its_key_along():
    node = node_with("hosts")
    applied(node, {"name": "a.test", "mirrors": [{"url": "m.test", "ca": CA, **PAIR}]})
    applied(node, {"name": "a.test", "mirrors": []})
    assert [path for path in node.files if path.startswith(CERTS)] == [f"{CERTS}/a.test/hosts.toml"]


def test_removing_a_file_that_another_registry_needs_is_a_disruption():
    node = hosts(
        {
            "m.test/ca.crt": CA,
            "a.test/hosts.toml": f'[host."https://m.test"]\nca = "{CERTS}/m.test/ca.crt"\n',
        }
    )
    assert "a.test would go" in error_of(node.registries({"name": "m.test", "state": "absent"}))


def test_a_mirror_that_is_also_the_server_keeps_its_settings():
    text = 'server = "https://m.test"\n[host."https://m.test"]\nskip_verify = true\n'
    node = hosts({"a.test/hosts.toml": text})
    applied(node, {"name": "a.test", "mirrors": ["m.test"], "fallback": True})
    assert [each.transport for each in route(node, "a.test")] == ["unverified", "https"]


def test_a_password_in_a_header_is_rotated_there_with_no_restart():
    header = f'[host."https://a.test".header]\nAuthorization = "Basic {encoded("alice:old")}"\n'
    node = hosts({"a.test/hosts.toml": header})
    result = applied(node, {"name": "a.test", "password": "new"})
    assert (result["files"], result["actions"]) == ([f"{CERTS}/a.test/hosts.toml"], [])
    assert encoded("alice:new") in node.text(result["files"][0])


def beside_dockershim(files):
    return node_with("docker", files, daemon("kubelet", "1.23.0"))


def test_a_password_is_rotated_in_every_file_that_has_that_user():
    copies = ["/var/lib/kubelet/config.json", "/.docker/config.json", "/root/.docker/config.json"]
    node = beside_dockershim(
        dict.fromkeys(copies, auths("alice:old")) | {"/config.json": auths("bob:his")}
    )
    assert applied(node, {"name": "a.test", "password": "new"})["files"] == copies
    assert {node.text(path) for path in copies} == {auths("alice:new")}


def test_a_new_login_joins_the_file_that_works():
    node = beside_dockershim({"/.dockercfg": json.dumps({"a.test": {"auth": encoded("bob:his")}})})
    assert applied(node, {"name": "b.test", **ALICE})["files"] == ["/.dockercfg"]


@pytest.mark.parametrize(
    ("runtime", "files", "entry", "words"),
    [
        (
            "docker",
            {"/root/.docker/config.json": '{"credsStore": "pass"}'},
            ALICE,
            "credential helper",
        ),
        (
            "docker",
            {"/root/.docker/config.json": '{"auths": {"b": {"auth": "?"}}}'},
            ALICE,
            "cannot be decoded",
        ),
        ("docker", {}, {"name": "docker.io", "ca": CA}, "fix_ca_trust"),
        ("docker", {}, {"mirrors": ["m.test"]}, "only for docker.io"),
        ("hosts", {}, {"password": "alone"}, "Give the `username` too"),
        (
            "hosts",
            USES_HOSTS | {f"{CERTS}/a.test/hosts.toml": PUSH_ONLY},
            {},
            "lacks the capability",
        ),
        ("legacy", {}, {"name": IPV6, "transport": "http"}, "an IPv6 address"),
        ("legacy", {}, {"mirrors": ["m.test"], "fallback": False}, "`fallback: false`"),
    ],
)
def test_refusals(runtime, files, entry, words):
    assert words in error_of(node_with(runtime, files).registries({"name": "a.test", **entry}))


@pytest.mark.parametrize(
    ("own", "as_mirror", "what"),
    [
        ({"ca": CA}, {"ca": NEW_CA}, "ca"),
        (ALICE, {**ALICE, "password": "other"}, "login"),
        ({"remove": ["login"]}, ALICE, "login"),
        ({"state": "absent"}, {"ca": CA}, "ca"),
        ({"transport": "https"}, {"transport": "unverified"}, "transport"),
    ],
)
def test_a_list_that_contradicts_itself_is_refused(own, as_mirror, what):
    entries = [
        {"name": "m.test", **own},
        {"name": "a.test", "mirrors": [{"url": "m.test", **as_mirror}]},
    ]
    with pytest.raises(BadInput, match=f"about the {what} of m.test"):
        node_with("hosts").registries(*entries)
    applied(
        node_with("hosts"),
        {**entries[0], "runtimes": ["docker"]},
        {**entries[1], "runtimes": ["containerd"]},
    )


def test_ipv6_literals_keep_their_brackets():
    on_containerd, on_docker = node_with("hosts"), node_with("docker")
    applied(on_containerd, {"name": IPV6, "transport": "http", "mirrors": ["http://[2001:db8::2]"]})
    applied(on_docker, {"name": IPV6, "transport": "http"})
    assert f"{CERTS}/{IPV6}/hosts.toml" in on_containerd.files
    assert urls(on_containerd, IPV6) == ["http://[2001:db8::2]/v2", f"http://{IPV6}/v2"]
    assert json.loads(on_docker.text("/etc/docker/daemon.json")) == {"insecure-registries": [IPV6]}


@pytest.mark.parametrize(
    "alias", ["docker.io", "registry-1.docker.io", "https://index.docker.io/v1/"]
)
@pytest.mark.parametrize(
    ("runtime", "key"),
    [
        ("hosts", '"registry-1.docker.io".auth]'),
        ("docker", "https://index.docker.io/v1/"),
        ("crio", "index.docker.io"),
    ],
)
def test_a_docker_hub_login_is_stored_under_the_key_that_is_read(runtime, key, alias):
    node = node_with(runtime)
    [path] = applied(node, {"name": alias, **ALICE})["files"]
    assert key in node.text(path)


@pytest.mark.parametrize("runtime", WITH_MIRRORS)
def test_only_the_dead_mirror_is_reported_and_only_once(runtime):
    def probe(spec):
        if "dead" in spec["url"]:
            return "unreachable"
        return "http-registry" if spec["url"].startswith("https://live") else None

    node = node_with(runtime, probe=probe)
    applied(node, {"name": "a.test", "mirrors": ["http://dead.test", "http://live.test"]})
    findings = node.registries({"name": "a.test"}, check_mode=True)["findings"]
    [warning] = [each["message"] for each in findings if each["severity"] == "warning"]
    assert "dead.test" in warning


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_ca_for_a_host_that_stays_unverified_draws_a_warning(runtime):
    node = node_with(runtime)
    applied(node, {"name": "a.test", "transport": "unverified"})
    assert "ignored-config" in codes(applied(node, {"name": "a.test", "ca": CA}))
    assert "ignored-config" not in codes(
        applied(node, {"name": "a.test", "ca": CA, "transport": "https"})
    )


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_many_registries_cost_two_executions(runtime):
    node = node_with(runtime)
    applied(node, *({"name": f"r{number}.test", "ca": CA, **ALICE} for number in range(8)))
    assert node.executions == 2
