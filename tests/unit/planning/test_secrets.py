"""A diff shows the edit and what is known to be harmless.

No secret is shown, whether given or in the file already.
"""

import base64
import json
import time

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.catalogue import Code
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Refusal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.secrets import MASK, given_secrets
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.docker_daemon import (
    DockerDaemon,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.kubelet_args.change import (
    KubeletArgs,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._planning.requests import Change
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.formats.support import seeded
from tests.unit.planning.fake_node import FakeNode, daemon
from tests.unit.planning.kubelets import kubelet
from tests.unit.planning.routes import CA, PAIR, applied

TOML, HOSTS = "/etc/containerd/config.toml", "/etc/containerd/certs.d/a.test/hosts.toml"
JSON, LOGINS = "/etc/docker/daemon.json", "/root/.docker/config.json"
YAML, K3S = "/etc/rancher/k3s/registries.yaml", "/etc/rancher/k3s/config.yaml"
ENV, UNIT = "/etc/default/kubelet", "/etc/systemd/system/kubelet.service.d/20-site.conf"
ARGS, KEY = "/var/snap/microk8s/current/args/kubelet", "/etc/docker/certs.d/a.test/client.key"
CRI = 'plugins."io.containerd.grpc.v1.cri"'


class Write(Change):
    """As a rollback does: new content, and nothing that was given."""

    def __init__(self, path, text):
        self.path, self.text = path, text

    def edit(self, plan):
        plan.files.write(self.path, self.text)


def diff_of(path, old, new):
    [diff] = FakeNode(files={} if old is None else {path: old}).run(
        Write(path, new), check_mode=True
    )["diff"]
    return diff


def shown(path, text):
    return diff_of(path, text, "")["before"]


# A plain word, so that only its place can give it away.
STORED = [
    (TOML, 'password = "zebra" # rotated'),
    (TOML, "password = 'a\"zebra'"),
    (TOML, 'password = "a\\"zebra"'),
    (TOML, 'password = """\nroot = "zebra"\n"""'),
    (TOML, "password = '''\n[zebra]\n'''"),
    (TOML, 'password = "unclosed zebra\nroot = "/a"'),
    (TOML, "password = a=zebra"),
    (TOML, 'auth = { username = "a", password = "zebra" }'),
    (TOML, 'configs."a.test".auth.identitytoken = "zebra"'),
    (TOML, 'never_heard_of = "zebra"'),
    (TOML, 'never_heard_of = [\n  "a", # zebra\n  "zebra",\n]'),
    (TOML, 'env = ["SITE=zebra"]'),
    (TOML, 'args = ["--site", "zebra"]'),
    (TOML, '# password = "zebra"'),
    (TOML, "# the old one was zebra"),
    (TOML, "zebra"),
    (TOML, 'endpoint = ["https://zebra@m.test"]'),
    (TOML, 'endpoint = ["https://bob:a/b?zebra#@m.test"]'),
    (TOML, 'endpoint = ["https://m.test/v2?sig=zebra"]'),
    (TOML, 'endpoint = ["https://m.test/zebra7Qx81LmN0pRs5T/v2"]'),
    ("/srv/containerd.cfg", 'version = 2\n[grpc]\nsite = "zebra"'),
    (HOSTS, '[host."https://m.test".header]\nX-JFrog-Art-Api = "zebra"'),
    (HOSTS, '[header]\ntag = ["zebra"]'),
    (HOSTS, 'header = { Path = "/etc/zebra" }'),
    (HOSTS, '[host."https://bob:zebra@m.test"]'),
    (HOSTS, '[host."https://bob:a zebra@m.test"]'),
    (JSON, '{"log-opts":{"nr-license-key":"zebra"},"debug":true}'),
    (JSON, '{"log-opts": {"sumo-url": "https://logs.test/receiver/zebra"}}'),
    (JSON, '{"proxies": {"http-proxy": "http://bob@corp.test:zebra@proxy.test"}}'),
    (JSON, '{"proxies": {"http-proxy": "http://bob:it\'s-zebra@proxy.test"}}'),
    (JSON, '{"proxies": {"https-proxy": "bob:zebra@proxy.test:3128"}}'),
    (JSON, '{"labels": ["site=zebra", "zebra"],} // zebra'),
    (
        LOGINS,
        '{"auths":{"a.test":{"auth":"zebra","email":"zebra@a.test"}},'
        '"HttpHeaders":{"Tag":"zebra"}}',
    ),
    (K3S, 'vpn-auth: "name=tailscale,joinKey=zebra"'),
    (K3S, "datastore-endpoint: mysql://k3s:zebra@tcp(db.test:3306)/k3s"),
    (K3S, "kubelet-arg:\n  - site=zebra\n"),
    (YAML, "configs:\n  a.test:\n    auth:\n      password:\n        zebra\n"),
    (YAML, "password: a zebra\r\n"),
    (YAML, "password: a\n  zebra\n"),
    (YAML, "password: |\n  zebra: true\n"),
    (YAML, "password: !zebra\n"),
    (YAML, "auth: {password: a,zebra}\n"),
    (YAML, "site: &a zebra\npassword: *a # zebra\n"),
    (YAML, "password: a: zebra: b\n"),
    ("/srv/registries", "configs:\n  a.test: {auth: {password: zebra}}\n"),
    (ENV, "HTTPS_PROXY=http://alice:p@zebra@proxy.test:3128"),
    (ENV, "A=it's\nexport SITE='a\nzebra=b'\n"),
    (ENV, "SITE=a zebra=b"),
    (ENV, "export NO_PROXY=a.test SITE=zebra"),
    (ENV, "NO_PROXY=a.test # zebra"),
    (ENV, 'KUBELET_EXTRA_ARGS="--v=2 --site zebra= --other=\\"a zebra\\"" # zebra'),
    (ENV, "KUBELET_EXTRA_ARGS=--node-labels=a=b,token=zebra"),
    (
        UNIT,
        "[Service]\n"
        'Environment="A=1" "HTTP_PROXY=http://bob:a zebra@proxy.test" SITE=zebra\n; zebra',
    ),
    (
        UNIT,
        "[Service]\nExecStart=/usr/bin/k3s server \\\n# zebra\n"
        "  '--token' \\\n  '-zebra' -t zebra -pzebra",
    ),
    (
        UNIT,
        "[Service]\nExecStartPre=/bin/sh -c 'echo zebra | docker login -u bob --password-stdin'",
    ),
    (UNIT, "[Service]\nSetCredential=site:zebra"),
    (ARGS, "--site zebra\n--other='a zebra'\n"),
    (KEY, "-----BEGIN EC PRIVATE KEY-----\nzebra\n-----END EC PRIVATE KEY-----"),
    (KEY, "zebra="),
    (KEY, "-----BEGIN CERTIFICATE-----\nzebra\n-----END PRIVATE KEY-----"),
    ("/etc/pki/both", f"{CA}passphrase zebra\n-----BEGIN PRIVATE KEY-----\nzebra=\n"),
]


@pytest.mark.parametrize(("path", "text"), STORED)
def test_a_stored_secret_is_hidden_when_it_stays_goes_or_comes_back(path, text):
    for old, new in ((text, f"{text}\n"), (text, ""), (None, text)):
        diff = diff_of(path, old, new)
        assert "zebra" not in json.dumps(diff)
        assert MASK in diff["before"] + diff["after"]


@seeded
@given(st.text(" \"'\\#;=:,@/?[]{}$-ab", max_size=8), st.text(" \"'\\#;=:,@/?[]{}$-ab", max_size=8))
def test_no_character_lets_a_password_out_of_its_quotes(head, tail):
    quoted = json.dumps(f"{head}zebra{tail}")
    url = json.dumps(f"http://bob:{head}zebra{tail}@proxy.test")
    for path, text in (
        (TOML, f"site = {quoted}\nendpoint = [{url}]\n[host.{url}]"),
        (JSON, f'{{"site": {quoted}, "http-proxy": {url}}}'),
        (YAML, f"site: {quoted}\nendpoint: [{url}]"),
        (ENV, f"SITE={quoted}\nHTTP_PROXY={url}"),
        (
            UNIT,
            f'Environment="SITE={quoted[1:]} "HTTP_PROXY={url[1:]}\n'
            f"ExecStart=/bin/a --site={quoted} --b {quoted}",
        ),
    ):
        assert "zebra" not in shown(path, text), text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            TOML,
            f"version = 2\n[{CRI}]\n"
            f'  sandbox_image = "a.test:5000/pause:3.10@sha256:{"0f" * 32}"\n',
        ),
        (TOML, 'token_file = "/etc/a"\npassword = ""\nSystemdCgroup = true\ntimeout = "4h0m0s"\n'),
        (
            TOML,
            f"[{CRI}.registry.mirrors.'auth.test']\nendpoint = ['http://[fd00::1]:5000/v2/hub']\n",
        ),
        (
            HOSTS,
            '[host."https://m.test"]\ncapabilities = ["pull", "resolve"]\n'
            'client = [["a.cert", "a.key"]]\n',
        ),
        (
            JSON,
            '{"exec-opts":["native.cgroupdriver=systemd"],'
            '"log-opts":{"max-size":"100m"},"tlskey":"/etc/a.pem"}',
        ),
        (
            JSON,
            '{"insecure-registries": ["10.0.0.0/8", "a.test:5000"], '
            '"proxies": {"no-proxy": "*.test,localhost"}}',
        ),
        (
            YAML,
            'mirrors:\n  "*":\n    endpoint:\n      - https://m.test\n  a.test: {}\n  b.test:\n',
        ),
        (K3S, "pause-image: a.test/pause:3.10\nkubelet-arg: [max-pods=110]\n"),
        (
            ENV,
            'KUBELET_EXTRA_ARGS="--authorization-mode=Webhook '
            '--feature-gates=RotateKubeletServerCertificate=true"',
        ),
        (
            UNIT,
            '[Service]\nEnvironment="A_ARGS=--node-ip=10.0.0.1 --v 2"\n'
            "ExecStart=\nExecStart=/usr/bin/a $A_ARGS\n",
        ),
        (
            ARGS,
            "--cert-dir=${SNAP_DATA}/certs\n--anonymous-auth=false\n"
            '--eviction-hard="memory.available<100Mi"\n',
        ),
        (
            "/etc/sysctl.d/zz-nodemend.conf",
            "# Pod traffic needs these. Written by nodemend.\nnet.ipv4.ip_forward = 1\n",
        ),
        (
            "/etc/iptables/rules.v4",
            "*filter\n-A FORWARD -s 10.1.0.0/16 -m comment --comment nodemend -j ACCEPT\n",
        ),
        ("/etc/docker/certs.d/a.test/ca.crt", CA),
    ],
)
def test_what_is_known_to_be_harmless_is_shown_without_being_given(path, text):
    assert diff_of(path, None, text)["after"] == text


def test_the_edit_shows_in_a_file_of_one_line():
    text = (
        '{"log-opts":{"splunk-token":"zebra"},'
        '"proxies":{"http-proxy":"http://bob:zebra@proxy.test:3128"}}'
    )
    node = FakeNode(daemon("docker", "26.1.5"), files={JSON: text})
    [diff] = applied(node, {"name": "a.test:5000", "transport": "http"})["diff"]
    assert diff["before"] == text.replace("bob:zebra", MASK).replace("zebra", MASK)
    assert diff["after"].startswith(diff["before"][:-1])
    assert json.loads(diff["after"])["insecure-registries"] == ["a.test:5000"]


def after(request, running):
    result = FakeNode(running).run(request, check_mode=True)
    return "".join(diff["after"] for diff in result["diff"])


def test_a_requested_value_is_shown_under_any_key_and_the_one_that_it_replaces_is_not():
    node = FakeNode(
        daemon("docker", "26.1.5"),
        files={JSON: '{"site": "zebra", "other": "zebra", "labels": []}'},
    )
    [diff] = node.run(
        DockerDaemon({"site": "north-2", "labels": ["rack=left"]}, [], {}), check_mode=True
    )["diff"]
    assert json.loads(diff["before"]) == {"site": MASK, "other": MASK, "labels": []}
    assert json.loads(diff["after"]) == {"site": "north-2", "other": MASK, "labels": ["rack=left"]}
    request = ContainerdConfig({f"{CRI}.cni.ip_pref": "cni"}, [])
    assert 'ip_pref = "cni"' in after(request, daemon("containerd", "1.7.24"))
    request = KubeletArgs({"provider-id": "rack-7"}, are_known=True)
    assert "--provider-id=rack-7" in after(request, kubelet("1.34.3"))


@pytest.mark.parametrize(
    "settings",
    [
        {"log-opts": {"nr-license-key": "zebra"}},
        {"log-opts": {"never-heard-of": "zebra"}},
        {"never-heard-of": "zebra7Qx81"},
        {"never-heard-of": "a-zebra!"},
        {"never-heard-of": "name=x,joinKey=zebra"},
        {"never-heard-of": "bob:zebra@proxy.test"},
        {"labels": ["apiKey=zebra"]},
        {"runtimes": {"a": {"runtimeArgs": ["--token", "zebra"]}}},
    ],
)
def test_a_secret_that_the_request_sets_is_hidden(settings):
    text = after(DockerDaemon(settings, [], {}), daemon("docker", "26.1.5"))
    assert "zebra" not in text
    assert f"{MASK} (new)" in text


def test_a_plain_word_that_replaces_a_password_is_hidden():
    node = FakeNode(daemon("docker", "26.1.5"), files={JSON: '{"site": "heron4Qx!"}'})
    [diff] = node.run(DockerDaemon({"site": "zebra"}, [], {}), check_mode=True)["diff"]
    assert (diff["before"], diff["after"]) == (
        f'{{"site": "{MASK}"}}',
        f'{{"site": "{MASK} (new)"}}',
    )


def test_a_route_shows_no_login_that_was_written_into_a_url():
    config = f'version = 2\n[{CRI}.registry]\nconfig_path = "/etc/containerd/certs.d"\n'
    hosts = '[host."https://bob:12/zebra@m.test"]\n[host."https://n.test/v2?sig=zebra"]\n'
    node = FakeNode(daemon("containerd", "1.7.24"), files={TOML: config, HOSTS: hosts})
    route = applied(node, {"name": "b.test", "transport": "http"})["registries"]["a.test"]
    assert "zebra" not in route
    assert "m.test" in route


def test_a_header_that_the_request_sets_is_hidden():
    settings = {f"{CRI}.registry.headers.X-Site": ["zebra"]}
    assert f'X-Site = ["{MASK} (new)"]' in after(
        ContainerdConfig(settings, []), daemon("containerd", "1.7.24")
    )
    assert list(given_secrets({"settings": json.dumps(settings)})) == ["zebra"]


def test_a_secret_that_is_copied_into_a_new_file_is_hidden():
    text = after(
        KubeletArgs({"v": "4"}, are_known=True), kubelet("1.34.3", "--v=2", "--site=zebra")
    )
    assert "--v=4" in text
    assert f"--site={MASK}" in text


@pytest.mark.parametrize(
    "quoted",
    ['a "Zebra7"', 'a \\"Zebra7\\"', "a%20%22Zebra7%22", "YSAiWmVicmE3Ig", "heron!4", "proxied"],
)
def test_a_daemon_may_quote_a_stored_secret_in_any_form(quoted):
    text = (
        "password = 'a \"Zebra7\"'\nsite = 'heron!4'\n"
        "proxy = 'http://bob:proxied@p.test'\nname = 'cannot'\n"
    )
    node = FakeNode(files={TOML: text})
    failure = {"code": "containerd-config", "message": "No.", "evidence": f"cannot use {quoted}"}
    node.apply = lambda request: {"status": "restored", "failure": failure}
    [finding] = node.run(Write(TOML, ""))["findings"]
    assert finding["evidence"] == f"cannot use {MASK}"


@pytest.mark.parametrize(
    "leak",
    [
        "http://bob@corp.test:zebra@proxy.test",
        "HTTP_PROXY=bob:it's-zebra@proxy.test",
        "https://zebra@a.test",
        "https://blobs.test/x?X-Amz-Signature=zebra",
        "Authorization: Bearer zebra77",
        '{"nr-license-key": "zebra"}',
        "name=x,joinKey=zebra",
        "--agent-token zebra",
        "-----BEGIN PRIVATE KEY----- zebra -----END PRIVATE KEY-----",
    ],
)
def test_evidence_loses_a_secret_that_is_in_no_file(leak):
    class Refused(Write):
        def edit(self, plan):
            raise Refusal(Code.PROXY, "No.", "", f"it said {leak} and stopped")

    [finding] = FakeNode().run(Refused(TOML, ""))["findings"]
    assert "zebra" not in finding["evidence"]
    assert finding["evidence"].endswith(" and stopped")


@pytest.mark.parametrize("path", [TOML, YAML, UNIT, KEY])
@pytest.mark.parametrize(
    "unit",
    [
        "''",
        "a.",
        "token",
        "://a:",
        "@",
        "[",
        '{"a":',
        '="\\',
        ' \\"',
        "a='",
        " ",
        "\\\n",
        "Aaa",
        "k='pw-{}!'\n",
    ],
)
def test_a_long_odd_file_is_masked_in_linear_time(path, unit):
    # Quadratic work on this much text would take minutes.
    repeated = "".join(unit.replace("{}", str(number)) for number in range(60_000 // len(unit)))
    started = time.process_time()
    assert "token = [" not in shown(path, f"# token = [{repeated}\npath = {repeated}")
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    "runtime",
    [("containerd", "1.4.13"), ("containerd", "2.1.9"), ("docker", "28"), ("crio", "1.33")],
)
def test_a_result_shows_that_a_password_changed_and_no_more(runtime):
    node = FakeNode(daemon(runtime[0], f"{runtime[1]}.0"))
    first = applied(node, {"name": "a.test", "username": "alice", "password": "old-Heron4", **PAIR})
    second = applied(node, {"name": "a.test", "password": "new-Zebra7"})
    output = json.dumps([first, second])
    logins = ["old-Heron4", "new-Zebra7", "alice:old-Heron4", "alice:new-Zebra7"]
    encoded_logins = [base64.b64encode(login.encode()).decode()[:12] for login in logins]
    line_of_key = PAIR["client_key"].split()[3]
    secrets = [*logins, *encoded_logins, line_of_key]
    assert [secret for secret in secrets if secret in output] == []
    assert f"{MASK} (new)" in second["diff"][0]["after"]
    assert set(second["files"]) <= node.secret_files
