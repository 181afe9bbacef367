import base64
import random
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._probe import tls, trust, x509
from cryptography.x509 import ExtendedKeyUsageOID

from tests.unit.probe.pki import CLIENT, INTERMEDIATE, LEAF, ROOT, issue
from tests.unit.probe.servers import OK, ask, http, reply

NAME = ["registry.test"]
both_versions = pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])


def url(port, host="registry.test"):
    return f"https://{host}:{port}/v2"


@both_versions
def test_an_unknown_issuer_and_each_way_to_trust_it(serve, version):
    leaf = issue("leaf", INTERMEDIATE, dns=NAME)
    address = url(serve(OK, leaf, INTERMEDIATE, version=version))
    result = ask(address)
    assert (result["code"], result["step"], result["status"]) == ("untrusted-ca", "tls", None)
    assert list(map(base64.b64decode, result["certificates"])) == [leaf.der, INTERMEDIATE.der]
    for spec in ({"ca": ROOT.pem}, {"ca": INTERMEDIATE.pem}, {"ca": leaf.pem}, {"verify": False}):
        assert ask(address, **spec)["code"] is None
    assert ask(address, ca=issue("Test Root", ca=True).pem)["code"] == "untrusted-ca"


@both_versions
@pytest.mark.parametrize("ca", [ROOT.pem, None], ids=["trusted", "untrusted"])
@pytest.mark.parametrize(
    ("fields", "host", "code"),
    [
        ({}, "registry.test", "certificate-name"),
        ({"dns": ["other.test"]}, "registry.test", "certificate-name"),
        ({"dns": ["127.0.0.1"]}, "127.0.0.1", "certificate-name"),
        ({"dns": ["*.apps.test"]}, "a.b.apps.test", "certificate-name"),
        ({"dns": ["reg*.test"]}, "registry.test", "certificate-name"),
        ({"dns": NAME, "days": (-3, -2)}, "registry.test", "certificate-dates"),
        ({"dns": NAME, "days": (2, 3)}, "registry.test", "certificate-dates"),
        ({"dns": NAME, "purpose": ExtendedKeyUsageOID.CLIENT_AUTH}, "registry.test", "unreachable"),
    ],
)
def test_other_faults_are_never_called_an_unknown_issuer(serve, version, ca, fields, host, code):
    result = ask(url(serve(OK, issue(host, ROOT, **fields), version=version), host), ca=ca)
    assert (result["code"], len(result["certificates"])) == (code, 1)


def test_an_expired_ca(serve):
    expired = issue("Old", ca=True, days=(-3, -2))
    leaf = issue("leaf", expired, dns=NAME)
    assert ask(url(serve(OK, leaf)), ca=expired.pem)["code"] == "certificate-dates"
    assert ask(url(serve(OK, leaf, expired)))["code"] == "certificate-dates"


@pytest.mark.parametrize("host", ["REGISTRY.test", "a.apps.test", "127.0.0.1"])
def test_names_that_match(serve, host):
    assert ask(url(serve(OK, LEAF), host), ca=ROOT.pem)["code"] is None


def test_ipv6(serve):
    try:
        port = serve(OK, LEAF, host="::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert ask(url(port, "[::1]"), ca=ROOT.pem)["code"] is None


@both_versions
@pytest.mark.parametrize("handshake_only", [False, True])
def test_client_certificates(serve, version, handshake_only):
    address, stranger = url(serve(OK, LEAF, version=version, demand_client=True)), issue("stranger")
    clients = [
        None,
        stranger.pem + stranger.key_pem,
        CLIENT.pem + stranger.key_pem,
        CLIENT.pem + CLIENT.key_pem,
    ]
    codes = [
        ask(address, ca=ROOT.pem, client=client, handshake_only=handshake_only)["code"]
        for client in clients
    ]
    assert codes == ["client-certificate"] * 3 + [None]
    assert ask(address)["code"] == "untrusted-ca"


def test_system_roots_are_found_as_go_finds_them(serve, tmp_path):
    address, folder = url(serve(OK, LEAF)), tmp_path / "roots"
    folder.mkdir()
    (folder / "a-broken").write_text(
        "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    )
    (folder / "any-name").write_text(f"# é\n{ROOT.pem}")
    (tmp_path / "der").write_bytes(ROOT.der)
    assert ask(address, {"SSL_CERT_DIR": f"/nonexistent:{folder}"})["code"] is None
    assert (
        ask(address, {"SSL_CERT_FILE": f"{folder}/any-name"}, ca=issue("other").pem)["code"] is None
    )
    assert ask(address, {"SSL_CERT_FILE": f"{tmp_path}/der"})["code"] == "untrusted-ca"


def test_roots_load_once_and_only_when_needed(serve, monkeypatch, tmp_path, closed_port):
    loads, env = [], {"SSL_CERT_DIR": str(tmp_path)}
    monkeypatch.setattr(trust, "_read_roots", lambda places: loads.append(places) or [ROOT.der])
    address = url(serve(OK, LEAF))
    codes = [ask(url(serve(OK)), env), ask(url(closed_port), env), ask(address, env, ca=ROOT.pem)]
    assert ([result["code"] for result in codes], loads) == (
        ["http-registry", "unreachable", None],
        [],
    )
    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(lambda _: ask(address, env)["code"], range(48))) == {None}
    assert len(loads) == 1


def test_the_wrong_scheme(serve):
    bare_page = http(
        lambda request: reply(200) if request.startswith("HEAD") else b"<html>Bad request</html>"
    )
    assert ask(url(serve(bare_page)))["code"] == "http-registry"
    assert ask(url(serve(http(b"SSH-2.0-OpenSSH\r\n"))))["code"] == "unreachable"
    go = http(b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n")
    nginx = http(reply(400, b"<center>The plain HTTP request was sent to HTTPS port</center>"))
    for port in (serve(OK, LEAF), serve(go), serve(nginx)):
        for spec in ({}, {"repository": "app", "reference": "1"}):
            assert ask(f"http://registry.test:{port}/v2", **spec)["code"] == "https-registry"


def test_damaged_certificates_raise_only_value_error():
    source, refused = random.Random(5), 0
    for _ in range(3000):
        der = bytearray(LEAF.der)
        der[source.randrange(len(der))] = source.randrange(256)
        try:
            x509.Certificate(bytes(der))
        except ValueError:
            refused += 1
    assert 100 < refused < 3000


def test_a_python_that_hides_tls_1_3_chains_still_sees_an_expired_ca(serve, monkeypatch):
    monkeypatch.setattr(tls, "pem_certificates", lambda text: [])
    expired = issue("Old", ca=True, days=(-3, -2))
    result = ask(url(serve(OK, issue("leaf", expired, dns=NAME), expired, demand_client=True)))
    assert (result["code"], len(result["certificates"])) == ("certificate-dates", 2)
