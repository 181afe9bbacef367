"""The kubelet's rules for whose login covers an image, and for a provider's answer."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._logins import key_matches, logins_to_try

API = "credentialprovider.kubelet.k8s.io/v1"


@pytest.mark.parametrize(
    ("key", "image", "matches"),
    [
        ("*.example.test", "a.example.test/app", True),
        ("*.example.test", "a.b.example.test/app", False),
        ("*.example.test", "example.test/app", False),
        ("*.dkr.ecr.*.cloud.test", "123.dkr.ecr.north.cloud.test/app", True),
        ("app*.test", "apps.test/x", True),
        ("*.test", "a.test:5000/app", False),
        ("https://a.test:5000/team", "a.test:5000/team/app", True),
        ("a.test/team", "a.test/other/app", False),
        ("https://a.test/v2/", "a.test/app", True),
    ],
)
def test_a_key_covers_an_image(key, image, matches):
    assert key_matches(key, image) is matches


def asking(script):
    call = {"argv": ["/bin/sh", "-c", script], "env": {}, "api_version": API, "image": "a.test/app"}
    return logins_to_try(None, {"stored": [], "providers": [call]})


def test_only_the_entries_for_the_image_are_tried():
    auth = {"*.test": {"username": "u", "password": "p"}, "b.test": {"username": "x"}}
    response = {"kind": "CredentialProviderResponse", "apiVersion": API, "auth": auth}

    assert asking(f"echo '{json.dumps(response)}'") == ([{"username": "u", "password": "p"}], [])


@pytest.mark.parametrize(
    ("script", "words"),
    [("echo expired >&2; exit 3", "exit code 3: expired"), ("echo hunter2", "prints no")],
)
def test_a_provider_that_fails_leaves_the_pull_anonymous_and_its_output_unquoted(script, words):
    to_try, [complaint] = asking(script)

    assert to_try == [None]
    assert words in complaint
    assert "hunter2" not in complaint
