"""A registry that only an older Go puts up with never leaves a node ready."""

import base64

import pytest

from tests.unit.diagnosis.support import CERTS, CRI, USES_HOSTS, mirror
from tests.unit.probe.pki import LEAF, ROOT, issue
from tests.unit.upgrade.support import containerd, faults, judged, verdict

HOST = "old.test"
WITH_SETTINGS = f'version = 2\n[{CRI}.registry.configs."{HOST}".auth]\nusername = "alice"\n'


def wrong_name(certificate):
    der = base64.b64encode(certificate.der).decode()
    return {"code": "certificate-name", "certificates": [der]}


COMMON_NAME = wrong_name(issue(HOST, ROOT))
OLD_TLS = {"code": "unreachable", "step": "tls", "is_doubtful": True}


def node(outcome, reach="answered", config=WITH_SETTINGS, version="1.4.13", files=None):
    def probe(spec):
        if HOST not in spec["url"]:
            return None
        return outcome if spec["url"].startswith("https") else "unreachable"

    return containerd(config, files, version, probe=probe, reach=reach)


@pytest.mark.parametrize(
    ("outcome", "to", "expected", "words"),
    [
        (COMMON_NAME, "1.7", "will_break", "Common Name"),
        (COMMON_NAME, "1.5", "not_judged", "Common Name"),
        (wrong_name(LEAF), "1.7", "not_judged", "own probe"),
        (OLD_TLS, "1.7", "not_judged", "own probe"),
        ("untrusted-ca", "1.7", "not_judged", "own probe"),
        ({"code": None, "outdated": ["sha1"]}, "1.7", "not_judged", "SHA-1"),
        ({"code": None, "outdated": ["negative-serial"]}, "1.7", "not_judged", "negative serial"),
        ({"code": None, "outdated": ["key-exchange"]}, "1.7", "not_judged", "ECDHE"),
    ],
)
def test_a_registry_with_settings(outcome, to, expected, words):
    entry = judged(node(outcome), f"containerd={to}")

    assert verdict(entry) == expected
    (finding,) = faults(entry) + faults(entry, "warning")
    assert HOST in finding["message"]
    assert words in finding["message"]


def test_a_registry_that_only_a_running_image_names():
    fake = node(COMMON_NAME, config="version = 2\n")
    assert verdict(judged(fake, "containerd=1.6")) == "ready"

    fake.answers["running_images"] = lambda _: {"containerd.service": {f"{HOST}/app:1": ["app"]}}
    assert verdict(judged(fake, "containerd=1.6")) == "will_break"


@pytest.mark.parametrize("outcome", [COMMON_NAME, OLD_TLS])
def test_without_the_daemons_word_it_is_a_doubt(outcome):
    as_mirror = "version = 2\n" + mirror("quay.io", f"https://{HOST}")

    assert verdict(judged(node(outcome, None), "containerd=1.7")) == "not_judged"
    assert verdict(judged(node(outcome, "dns", as_mirror), "containerd=1.7")) == "not_judged"


@pytest.mark.parametrize(("outcome", "reach"), [(COMMON_NAME, "certificate-name"), ("dns", "dns")])
def test_a_registry_that_the_daemon_does_not_reach_either_is_no_loss(outcome, reach):
    assert verdict(judged(node(outcome, reach), "containerd=1.7")) == "ready"


def test_registries_past_the_limit_are_a_doubt():
    files = {f"{CERTS}/r{number}.test/hosts.toml": "[host]\n" for number in range(51)}
    entry = judged(containerd(USES_HOSTS, files), "containerd=2.1")

    assert verdict(entry) == "not_judged"
    assert "past the first 50" in faults(entry, "warning")[0]["message"]
