"""No password is shown: not one that we were given, nor one that the file had."""

import base64
import json
import time

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils import _secrets as secrets

from tests.unit.planning.fake_node import FakeNode, daemon
from tests.unit.planning.routes import PAIR, applied


@pytest.mark.parametrize(
    "text",
    [
        'password = "Zebra7" # rotated',
        "password = 'a\"Zebra7'",
        'password = "a\\"Zebra7"',
        'password = """\nZebra7\n"""',
        'auth = { username = "a", password = "Zebra7" }',
        'configs."a.test".auth.identitytoken = "Zebra7"',
        '# password = "Zebra7"',
        'Authorization = [\n  "Bearer Zebra7",\n]',
        '"X-Api-Key" = "Zebra7"',
        '{"auths":{"a.test":{"auth":"Zebra7"}}}',
        "password: a Zebra7\r\n",
        "password: |\n  Zebra7\n",
        "HTTPS_PROXY=http://alice:p@Zebra7@proxy.test:3128",
        "-----BEGIN EC PRIVATE KEY-----\nZebra7\n-----END EC PRIVATE KEY-----",
    ],
)
def test_a_secret_is_masked_in_any_format(text):
    assert "Zebra7" not in secrets.redact(text)


@pytest.mark.parametrize(
    "text",
    [
        'global_auth_file = "/etc/a.json"',
        'token_file = "/a"',
        'password = ""',
        "http://a.test:5000/v2",
        "ARGS=--authorization-mode=Webhook --authentication-token-webhook=true --max-pods=5",
    ],
)
def test_what_is_no_secret_is_left(text):
    assert secrets.redact(text) == text


@pytest.mark.parametrize("quoted", ['a "Zebra7"', 'a \\"Zebra7\\"', "a%20%22Zebra7%22", "YSAiWmVicmE3Ig"])
def test_a_daemon_may_quote_a_secret_in_any_form(quoted):
    assert secrets.scrub(f"cannot use {quoted}", ['a "Zebra7"']) == f"cannot use {secrets.MASK}"


@pytest.mark.parametrize("word", ["a.", "token", "://a:"])
def test_a_long_odd_file_is_masked_quickly(word):
    started = time.process_time()
    secrets.redact(word * 20000)
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    "runtime", [("containerd", "1.4.13"), ("containerd", "2.1.9"), ("docker", "28"), ("crio", "1.33")]
)
def test_a_result_shows_that_a_password_changed_and_no_more(runtime):
    node = FakeNode(daemon(runtime[0], f"{runtime[1]}.0"))
    first = applied(node, {"name": "a.test", "username": "alice", "password": "old-Heron4", **PAIR})
    second = applied(node, {"name": "a.test", "password": "new-Zebra7"})
    shown = json.dumps([first, second])
    hidden = [f"{user}{word}" for user in ("", "alice:") for word in ("old-Heron4", "new-Zebra7")]
    hidden += [base64.b64encode(each.encode()).decode()[:12] for each in hidden] + [PAIR["client_key"].split()[3]]
    assert [each for each in hidden if each in shown] == []
    assert f"{secrets.MASK} (new)" in second["diff"][0]["after"]
    assert set(second["files"]) <= node.secret_files
