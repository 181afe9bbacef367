"""Pull secrets are read and matched as the kubelet does it."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.pull_secrets import secret_from
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.keyrings import (
    keyring_for,
    repository_of,
)

from tests.unit.pods.support import PASSWORD, encoded, login, secret, secret_object


def passwords(image, *secrets):
    return [each.password for each in keyring_for(repository_of(image), secrets).logins]


def read(auths):
    return secret_from("shop/a", secret_object("a", auths))


@pytest.mark.parametrize(
    ("key", "image", "matches"),
    [
        ("r.test", "r.test/app", True),
        ("https://r.test/v2/", "r.test/app", True),
        ("http://r.test/v1/team", "r.test/team/app", True),
        ("https://r.test/v2", "r.test/app", False),
        ("r.test/team", "r.test/teams/app", True),
        ("r.test/team/", "r.test/teams/app", False),
        ("r.test/app:1", "r.test/app:1", False),
        ("r.test", "r.test:5000/app", False),
        ("r.test:443", "r.test/app", False),
        ("R.test", "r.test/app", False),
        ("r.test", "r.test.evil.test/app", False),
        ("*.test", "r.test/app", True),
        ("*.test", "a.r.test/app", False),
        ("r*.test:5000", "reg.test:5000/app", True),
        ("[fd00::1]:5000", "[fd00::1]:5000/app", True),
        ("[fd00::1]:5000", "[fd00::2]:5000/app", False),
        ("https://index.docker.io/v1/", "nginx", True),
        ("docker.io", "index.docker.io/team/app", True),
        ("docker.io/library", "nginx:1", True),
        ("registry-1.docker.io", "team/app", False),
        ("https://index.docker.io/v1/", "registry-1.docker.io/team/app", False),
        ("https://index.docker.io/v1/", "r.test/app", False),
    ],
)
def test_a_key_covers_an_image(key, image, matches):
    assert passwords(image, secret(key=key)) == ([PASSWORD] if matches else [])


def test_the_longer_path_comes_first_and_then_the_order_of_the_secrets():
    secrets = [
        secret("a", "1", "r.test"),
        secret("b", "2", "r.test/team"),
        secret("c", "3", "r.test"),
    ]

    assert passwords("r.test/team/app", *secrets) == ["2", "1", "3"]


def test_docker_hubs_old_key_serves_only_where_no_other_does():
    secrets = [secret("a", "1", "index.docker.io"), secret("b", "2", "docker.io")]

    assert passwords("nginx", *secrets) == ["2"]


@pytest.mark.parametrize(
    ("entry", "password"),
    [
        ({"auth": encoded("alice:a:b"), **login("other")}, "a:b"),
        ({"auth": encoded("alice:ab").rstrip("=")}, "ab"),
        ({"Username": "alice", "PASSWORD": "ab"}, "ab"),
    ],
)
def test_an_entry_gives_its_login(entry, password):
    assert passwords("r.test/app", read({"r.test": entry})) == [password]


def test_the_old_type_has_no_auths_around_its_entries():
    data = {".dockercfg": encoded(json.dumps({"r.test": login()}))}
    old = secret_from("shop/a", {"type": "kubernetes.io/dockercfg", "data": data})

    assert passwords("r.test/app", old) == [PASSWORD]


@pytest.mark.parametrize(
    ("found", "flaw"),
    [
        (None, "missing"),
        (secret_object("a", {"r.test": login()}) | {"type": "Opaque"}, "wrong-type"),
        (secret_object("a", {"r.test": {"auth": PASSWORD}}), "malformed"),
        (secret_object("a", {"r.test": login(), "b.test": {"auth": encoded("x")}}), "malformed"),
        (secret_object("a", {"r.test": PASSWORD}), "malformed"),
        (secret_object("a", [PASSWORD]), "malformed"),
        (
            secret_object("a", {}) | {"data": {".dockerconfigjson": encoded("[" * 9999)}},
            "malformed",
        ),
        (secret_object("a", {f"alice:{PASSWORD}@b.test": login()}), "other-host"),
        (secret_object("a", {"r.test": {"identitytoken": PASSWORD}}), "empty"),
        (secret_object("a", {f"r{n}.test": login() for n in range(1001)}), "unread"),
    ],
)
def test_a_secret_without_a_login_says_why_and_quotes_nothing(found, flaw):
    keyring = keyring_for("r.test/app", [secret_from("shop/a", found)])

    assert (keyring.logins, [each.flaw for each in keyring.unusable]) == ((), [flaw])
    assert PASSWORD not in str(keyring.unusable[0])


def test_logins_beyond_the_limit_leave_the_verdict_open():
    keyring = keyring_for("r.test/app", [secret(f"s{n}", f"p{n}", "r.test") for n in range(11)])

    assert len(keyring.logins) == 10
    assert keyring.with_flaw("unread")
