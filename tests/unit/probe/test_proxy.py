import select
import socket

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._probe.address import Address
from ansible_collections.nodemend.k8s.plugins.module_utils._probe.proxy import choose_proxy

from tests.unit.probe.pki import LEAF, ROOT
from tests.unit.probe.servers import OK, ask, http, reply

EXEMPTIONS = [
    ("", "a.test", False),
    ("", "localhost:5000", True),
    ("", "127.9.9.9", True),
    ("", "[::1]", True),
    ("x.test, *", "a.test", True),
    ("A.test", "a.test:5000", True),
    ("a.test", "b.a.test", True),
    ("a.test", "ba.test", False),
    (".a.test", "a.test", False),
    (".a.test", "b.a.test", True),
    ("*.a.test", "a.test", False),
    ("*.a.test", "b.a.test", True),
    ("a.test:443", "a.test", True),
    ("a.test:443", "a.test:5000", False),
    ("https://a.test", "a.test", False),
    ("x.test a.test", "a.test", False),
    ("192.0.2.7/24", "192.0.2.1:5000", True),
    ("192.0.2.0/24", "198.51.100.1", False),
    ("192.0.2.0/24", "a.test", False),
    ("192.0.2.*", "192.0.2.1", False),
    ("192.0.2.1:5000", "192.0.2.1:5000", True),
    ("192.0.2.1:5000", "192.0.2.1", False),
    ("2001:db8::/32", "[2001:db8::1]", True),
    ("2001:db8::/32", "192.0.2.1", False),
    ("2001:db8:0::1", "[2001:db8::1]:5000", True),
    ("[2001:db8::1]:5000", "[2001:db8::1]:5000", True),
    ("[2001:db8::1]", "[2001:db8::1]", False),
]


@pytest.mark.parametrize(("no_proxy", "host", "direct"), EXEMPTIONS)
def test_no_proxy(no_proxy, host, direct):
    proxy = choose_proxy(
        Address(f"https://{host}/"), {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": no_proxy}
    )
    assert (proxy is None) == direct


def test_which_variable_counts():
    plain, secure = Address("http://a.test"), Address("https://a.test")
    assert (
        choose_proxy(plain, {"HTTP_PROXY": "upper.test", "http_proxy": "lower.test"}).host
        == "upper.test"
    )
    assert choose_proxy(plain, {"HTTP_PROXY": "", "http_proxy": "lower.test"}).host == "lower.test"
    assert choose_proxy(secure, {"HTTP_PROXY": "upper.test", "ALL_PROXY": "all.test"}) is None


def relay(client, port):
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            for source in select.select([client, server], [], [])[0]:
                data = source.recv(65536)
                if not data:
                    return
                (server if source is client else client).sendall(data)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_tunnel_with_a_login(serve, scheme):
    log = []
    registry = serve(http(reply(200), log), LEAF)

    def proxy(connection):
        request = connection.recv(65536)
        admitted = (
            request.startswith(b"CONNECT registry.test:443 ")
            and b"Authorization: Basic bWU6cEBzcw==" in request
        )
        connection.sendall(reply(200 if admitted else 407))
        if admitted:
            relay(connection, registry)

    where = f"127.0.0.1:{serve(proxy, *([LEAF] if scheme == 'https' else []))}"
    result = ask(
        "https://registry.test/v2", {"HTTPS_PROXY": f"{scheme}://me:p%40ss@{where}"}, ca=ROOT.pem
    )
    assert (result["code"], result["proxy"]) == (None, f"{scheme}://{where}")
    assert "Proxy-Authorization" not in log[0]
    result = ask(
        "https://registry.test/v2", {"HTTPS_PROXY": f"{scheme}://me:mistaken@{where}"}, ca=ROOT.pem
    )
    assert (result["code"], result["step"]) == ("proxy", "proxy")
    assert "mistaken" not in str(result)


def test_socks(serve):
    registry, heard = serve(OK), []

    def proxy(connection):
        for answer in (b"\x05\x02", b"\x01\x00", b"\x05\x00\x00\x01" + bytes(6)):
            heard.append(connection.recv(512))
            connection.sendall(answer)
        relay(connection, registry)

    assert (
        ask("http://a.test/v2", {"HTTP_PROXY": f"socks5://me:pw@127.0.0.1:{serve(proxy)}"})["code"]
        is None
    )
    assert heard == [
        b"\x05\x02\x00\x02",
        b"\x01\x02me\x02pw",
        b"\x05\x01\x00\x03\x06a.test\x00\x50",
    ]


def test_plain_http_is_forwarded_and_the_node_resolves_nothing(serve):
    log = []
    assert (
        ask(
            "http://r.invalid:5000/v2", {"http_proxy": f"127.0.0.1:{serve(http(reply(200), log))}"}
        )["code"]
        is None
    )
    assert log[0].startswith("GET http://r.invalid:5000/v2/ HTTP/1.1\r\nHost: r.invalid:5000\r\n")


def test_a_proxy_at_fault(serve, closed_port):
    for proxy in (
        f"127.0.0.1:{closed_port}",
        "proxy.invalid",
        "http://[",
        f"127.0.0.1:{serve(http(reply(502)))}",
    ):
        for scheme in ("http", "https"):
            assert ask(f"{scheme}://r.invalid/v2", {f"{scheme}_proxy": proxy})["code"] == "proxy"
