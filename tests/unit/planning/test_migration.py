"""Legacy tables to hosts.toml. The lab shows that real daemons then ask the same endpoints."""

import pytest
import tomllib
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.migrate_containerd import (
    MigrateContainerd,
)

from tests.unit.planning.fake_node import FakeNode, daemon, error_of
from tests.unit.planning.routes import CA, applied

CONFIG, CERTS = "/etc/containerd/config.toml", "/etc/containerd/certs.d"
REGISTRY = 'plugins."io.containerd.grpc.v1.cri".registry'
PULL = {"capabilities": ["pull", "resolve"]}


def mirror(name, *endpoints):
    return f'[{REGISTRY}.mirrors."{name}"]\nendpoint = {list(endpoints)}\n'


def legacy(*tables, version="1.7.24", files=None):
    return FakeNode(
        daemon("containerd", version),
        files={CONFIG: "version = 2\n" + "".join(tables), **(files or {})},
    )


def migrated(node):
    result = node.run(MigrateContainerd())
    assert result["status"] == "changed", result["findings"]
    assert node.run(MigrateContainerd())["status"] == "ok"
    return result


def hosts(node, directory):
    return tomllib.loads(node.text(f"{CERTS}/{directory}/hosts.toml"))


@pytest.mark.parametrize(
    ("endpoints", "expected"),
    [
        (["https://z.test", "m.test"], {"host": {"https://z.test": PULL, "https://m.test": PULL}}),
        (
            ["https://m.test/v2/hub"],
            {"host": {"https://m.test/v2/hub": {**PULL, "override_path": True}}},
        ),
        (
            ["http://a.test", "https://m.test"],
            {"server": "https://m.test", **PULL, "host": {"http://a.test": PULL}},
        ),
        (["localhost:5000"], {"host": {"http://localhost:5000": PULL}}),
    ],
)
def test_endpoints_keep_their_order_scheme_and_path(endpoints, expected):
    node = legacy(mirror("a.test", *endpoints))
    assert migrated(node)["actions"] == ["restart containerd.service"]
    assert (hosts(node, "a.test"), list(hosts(node, "a.test")["host"])) == (
        expected,
        list(expected["host"]),
    )


def test_tls_follows_its_host_and_the_login_stays():
    tls = f'[{REGISTRY}.configs."a.test".tls]\nca_file = "/etc/ca.crt"\n'
    auth = f'[{REGISTRY}.configs."a.test".auth]\nusername = "alice"\npassword = "kept"\n'
    node = legacy(
        mirror("*", "https://m.test"),
        mirror("b.test", "a.test"),
        tls,
        auth,
        files={"/etc/ca.crt": CA},
    )
    migrated(node)
    assert hosts(node, "a.test") == {"ca": "/etc/ca.crt", "host": {"https://m.test": PULL}}
    assert hosts(node, "b.test") == {"host": {"https://a.test": {**PULL, "ca": "/etc/ca.crt"}}}
    assert auth in node.text(CONFIG)


def test_tls_that_2_x_ignores_is_not_brought_to_life():
    node = legacy(
        mirror("b.test", "a.test"),
        f'[{REGISTRY}.configs."a.test".tls]\ninsecure_skip_verify = true\n',
        version="2.1.9",
    )
    migrated(node)
    assert hosts(node, "b.test") == {"host": {"https://a.test": PULL}}


def test_an_entry_that_matches_no_image_is_dropped_with_a_note():
    result = migrated(
        legacy(mirror("https://a.test", "m.test"), mirror("b.test", "https://m.test"))
    )
    notes = {each["evidence"]: each["severity"] for each in result["findings"]}
    assert notes["https://a.test"] == "note"


def test_a_mirror_that_a_lone_slash_has_killed_is_rewritten_when_it_is_wanted():
    node = legacy(mirror("a.test", "https://m.test/"))
    applied(node, {"name": "a.test", "mirrors": ["m.test"]})
    assert '["https://m.test"]' in node.text(CONFIG).replace("'", '"')


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (legacy(mirror("*", "m.test"), version="1.6.16"), "before containerd 1.6.17"),
        (
            legacy(mirror("a.test", "https://m.test/hub"), version="1.5.18"),
            "before containerd 1.6.",
        ),
        (legacy(mirror("a.test", "m.test"), version="1.4.13"), "cannot read hosts.toml"),
        (
            legacy(
                mirror("a.test", "m.test"),
                files={f"{CERTS}/b.test/hosts.toml": "skip_verify = true\n[host]\n"},
            ),
            "b.test would go",
        ),
    ],
)
def test_refusals(node, words):
    assert words in error_of(node.run(MigrateContainerd()))
