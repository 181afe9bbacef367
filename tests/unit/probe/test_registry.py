import base64
import hashlib
import random
import socket
import threading
import time

import pytest

from tests.unit.probe.pki import LEAF, ROOT
from tests.unit.probe.servers import OK, ask, http, reply

IMAGE = {"repository": "team/app", "reference": "1"}
LOGIN = {"username": "robot$a", "password": "sésame"}
BASIC = "Basic " + base64.b64encode("robot$a:sésame".encode()).decode()
FOUND = reply(200, Content_Type="application/vnd.oci.image.manifest.v1+json")


def url(port, path="/v2"):
    return f"http://registry.test:{port}{path}"


def guarded(authorization, challenge, log=None):
    return http(
        lambda request: (
            FOUND if authorization in request else reply(401, WWW_Authenticate=challenge)
        ),
        log,
    )


@pytest.mark.parametrize(
    ("answer", "path", "spec", "code"),
    [
        (reply(200, {}), "/v2", {}, None),
        (reply(401), "/v2", {}, None),
        (reply(401), "/v2", LOGIN, "unauthorized"),
        (reply(404), "/v2", {}, "unreachable"),
        (reply(404), "/v2/hub", {}, None),
        (reply(200, b"<html>", Content_Type="text/html"), "/v2", {}, "unreachable"),
        (reply(200, b"<html>", Content_Type="text/html"), "/v2", IMAGE, "unreachable"),
        (reply(503), "/v2", {}, "unreachable"),
        (reply(429), "/v2", IMAGE, "rate-limited"),
        (reply(404), "/v2", IMAGE, "image-not-found"),
        (reply(400, {"errors": [{"code": "NAME_INVALID"}]}), "/v2", IMAGE, "image-not-found"),
        (reply(403), "/v2", IMAGE, "unauthorized"),
        (reply(302, Location="/again"), "/v2", {}, "unreachable"),
        (reply(302, Location="file:///x"), "/v2", {}, "unreachable"),
    ],
)
def test_answers(serve, answer, path, spec, code):
    result = ask(url(serve(http(answer)), path), **spec)
    assert (result["code"], result["status"]) == (code, int(answer[9:12]))


def test_a_manifest_costs_one_head_request(serve):
    log = []
    result = ask(
        url(serve(http(FOUND, log)), "/v2/hub/"),
        **IMAGE,
        namespace="docker.io",
        headers={"X-Team": "a"},
    )
    assert result["code"] is None
    (request,) = log
    assert request.startswith("HEAD /v2/hub/team/app/manifests/1?ns=docker.io HTTP/1.1\r\n")
    assert "\r\nX-Team: a\r\n" in request


def test_a_digest_is_taken_from_the_header_or_else_computed(serve):
    stated, manifest = "sha256:" + "7" * 64, b'{"schemaVersion": 2}'
    stating = reply(
        200, Content_Type="application/vnd.oci.image.manifest.v1+json", Docker_Content_Digest=stated
    )
    silent = reply(200, manifest, Content_Type="application/vnd.oci.image.manifest.v1+json")
    found = [
        ask(url(serve(http(answer))), **IMAGE, needs_digest=True)["digest"]
        for answer in (stating, silent)
    ]
    assert found == [stated, "sha256:" + hashlib.sha256(manifest).hexdigest()]


def test_platforms(serve):
    entries = [
        {"platform": {"os": os, "architecture": cpu}}
        for os, cpu in [("linux", "arm64"), ("windows", "amd64")]
    ]
    index = reply(
        200,
        {"schemaVersion": 2, "manifests": entries},
        Content_Type="application/vnd.oci.image.index.v1+json",
    )
    address = url(serve(http(index)))
    assert ask(address, **IMAGE, platform="arm64")["code"] is None
    result = ask(address, **IMAGE, platform="amd64")
    assert (result["code"], result["step"]) == ("wrong-platform", "platform")
    assert "linux/arm64, windows/amd64" in result["detail"]


@pytest.mark.parametrize("spec", [{}, IMAGE])
def test_basic_login(serve, spec):
    address = url(serve(guarded(BASIC, 'basic realm="a, Bearer b"')))
    assert ask(address, **spec, **LOGIN)["code"] is None
    result = ask(address, **spec, username="robot$a", password="mistaken")
    assert (result["code"], result["step"]) == ("unauthorized", "login")
    assert "mistaken" not in str(result)


def test_bearer_login_and_anonymous_tokens(serve):
    def tokens(request):
        if "Authorization" not in request:
            return reply(200, {"token": "guest"})
        return reply(200, {"access_token": "member"}) if BASIC in request else reply(401)

    log = []
    realm = f"http://auth.test:{serve(http(tokens, log))}/token?a=b"
    challenge = f'Bearer realm="{realm}",service="my registry"'
    private, public = (
        url(serve(guarded(f"Bearer {token}", challenge))) for token in ("member", "guest")
    )
    assert ask(private, **IMAGE, **LOGIN, headers={"X-Key": "k"})["code"] is None
    assert log[0].startswith(
        "GET /token?a=b&service=my%20registry&scope=repository%3Ateam%2Fapp%3Apull "
    )
    assert "X-Key" not in log[0]
    assert ask(public, **IMAGE)["code"] is None
    assert ask(private, **IMAGE)["code"] == "unauthorized"
    assert ask(private, username="robot$a", password="no")["code"] == "unauthorized"


def test_a_login_is_judged_at_the_real_root_when_a_prefix_refuses_everyone(serve):
    def answer(request):
        return reply(
            200 if request.startswith("GET /v2/ ") and BASIC in request else 401,
            WWW_Authenticate="Basic",
        )

    address = url(serve(http(answer)), "/v2/hub")
    assert [ask(address, **login)["code"] for login in (LOGIN, {"username": "a"})] == [
        None,
        "unauthorized",
    ]


def test_a_login_never_goes_down_to_http_or_to_another_host(serve):
    log = []
    elsewhere = serve(guarded("Basic", "Basic", log))

    def redirect(request):
        return (
            reply(307, Location=url(elsewhere))
            if BASIC in request
            else reply(401, WWW_Authenticate="Basic")
        )

    for handler in (
        http(redirect),
        http(reply(307, Location=url(elsewhere))),
        guarded("Bearer x", f'Bearer realm="{url(elsewhere)}"'),
    ):
        result = ask(
            f"https://registry.test:{serve(handler, LEAF)}/v2", ca=ROOT.pem, **IMAGE, **LOGIN
        )
        assert result["code"] == "unauthorized"
    assert len(log) == 2
    assert "Authorization" not in "".join(log)


def test_a_login_follows_an_upgrade_to_https(serve):
    secure = f"https://registry.test:{serve(guarded(BASIC, 'Basic'), LEAF)}/v2/"
    assert ask(url(serve(http(reply(301, Location=secure)))), ca=ROOT.pem, **LOGIN)["code"] is None


def test_another_servers_scheme_is_not_blamed_on_the_registry(serve):
    port = serve(http(reply(307, Location=f"https://other.test:{serve(OK)}/")), LEAF)
    assert ask(f"https://registry.test:{port}/v2", ca=ROOT.pem)["code"] == "unreachable"


def test_names_and_ports(closed_port):
    assert ask("https://registry.invalid/v2")["code"] == "dns"
    result = ask(f"http://me:secret@registry.test:{closed_port}/v2")
    assert (result["code"], result["step"], result["url"]) == (
        "unreachable",
        "tcp",
        url(closed_port),
    )


@pytest.mark.parametrize(
    "address", ["", "registry.test", "https://[", "https://a b/", "https://a.test:99999/"]
)
def test_unusable_urls(address):
    assert "not a usable URL" in ask(address)["detail"]


def test_a_header_cannot_add_lines(serve):
    assert "forbidden character" in ask(url(serve(OK)), headers={"A": "b\r\nC: d"})["detail"]


def test_a_resolver_that_hangs(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: released.wait(5) and [])
    result = ask("https://registry.test/v2", timeout=0.05)
    released.set()
    assert (result["code"], result["detail"]) == ("dns", "Looking up registry.test timed out.")


@pytest.mark.parametrize(
    ("scheme", "start", "piece", "pause", "expected"),
    [
        ("https", b"", b"", 0.01, "timed out"),
        ("https", b"\x16\x03\x03\x10\x00", b"a", 0.01, "timed out"),
        ("http", b"HTTP/1.1 200 OK\r\nA: ", b"a", 0.01, "timed out"),
        ("http", b"HTTP/1.1 200 OK\r\n\r\n", b"a", 0.01, "timed out"),
        ("http", b"HTTP/1.1 200 OK\r\n\r\n", b"a" * 65536, 0, "longer than"),
        ("http", b"HTTP/1.1 200 OK\r\n", b"A: b\r\n" * 99, 0, "too many headers"),
    ],
    ids=["stall", "tls-drip", "header-drip", "body-drip", "endless-body", "endless-headers"],
)
def test_a_server_that_never_finishes(serve, scheme, start, piece, pause, expected):
    def endless(connection):
        connection.sendall(start)
        for _ in range(300):
            connection.sendall(piece)
            time.sleep(pause)

    began = time.monotonic()
    result = ask(f"{scheme}://127.0.0.1:{serve(endless)}/v2", timeout=0.1 if pause else 2)
    assert (result["code"], expected in result["detail"]) == ("unreachable", True)
    assert time.monotonic() - began < 2


def test_damaged_replies_always_give_a_verdict(serve):
    source = random.Random(6)
    samples = [
        reply(401, WWW_Authenticate='Bearer realm="http://auth.invalid/t",service="s",scope="a b"'),
        reply(307, Location="//other.invalid/v2/?a=b"),
        reply(
            200,
            {
                "schemaVersion": 2,
                "manifests": [{"platform": {"os": "linux", "architecture": "arm"}}],
            },
        ),
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
    ]
    current = []
    address, codes = url(serve(http(lambda request: current[-1]))), set()
    for _ in range(400):
        data = bytearray(source.choice(samples))
        data[source.randrange(len(data))] = source.randrange(256)
        current.append(bytes(data))
        codes.add(ask(address, **IMAGE, **LOGIN, platform="amd64")["code"])
    assert codes >= {None, "dns", "unauthorized", "unreachable", "wrong-platform"}
