"""What counts as an answer, from servers on loopback."""

import itertools
import socket
import threading

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._network import answers, socket_tables


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(answers, "_TIMEOUT", 1)
    monkeypatch.setattr(answers, "_TLS_TIMEOUT", 1)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def far_listener(listener, monkeypatch):
    monkeypatch.setattr(socket_tables, "has_peer", lambda address, port: False)
    return listener


def reply_once(listener, reply):
    def serve():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(reply)

    threading.Thread(target=serve, daemon=True).start()


def test_a_connection_that_ends_in_its_own_namespace_is_noticed(listener):
    with pytest.raises(answers.Intercepted):
        answers.greet(*listener.getsockname())


@pytest.mark.parametrize(("reply", "is_tls"), [(b"\x16\x03", True), (b"HTTP/1.1 503", False)])
def test_an_answer_is_told_by_its_kind(far_listener, reply, is_tls):
    reply_once(far_listener, reply)

    assert answers.greet(*far_listener.getsockname()) == is_tls


def test_silence_is_no_answer(far_listener):
    with pytest.raises(OSError, match="got no answer"):
        answers.greet(*far_listener.getsockname())


def test_closing_is_no_answer(far_listener):
    reply_once(far_listener, b"")

    with pytest.raises(OSError, match="closed with no answer"):
        answers.greet(*far_listener.getsockname())


def error_of_look_up(replies, **more):
    """`replies` make a reply from each query in turn."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))

        def serve():
            for reply in replies:
                query, client = server.recvfrom(512)
                server.sendto(reply(query), client)

        threading.Thread(target=serve, daemon=True).start()
        address, port = server.getsockname()
        try:
            answers.look_up({"address": address, "port": port, "query": "a.test", **more})
        except OSError as error:
            return str(error)
    return ""


def with_code(code):
    return lambda query: query[:2] + bytes([0x81, code]) + query[4:]


def echo(query):
    return query


def test_only_a_reply_to_the_query_is_an_answer():
    assert error_of_look_up([with_code(0)]) == ""
    assert error_of_look_up([echo, lambda query: b"\xff" * 20]) == "timed out"


def test_a_server_that_fails_is_reached_but_does_not_resolve():
    assert error_of_look_up([with_code(2)]) == ""
    assert "SERVFAIL" in error_of_look_up([with_code(2)] * 2, must_resolve=True)


def test_a_service_with_several_servers_is_asked_until_one_answers():
    replies = [*itertools.repeat(echo, 5), with_code(0)]

    assert error_of_look_up(replies, servers=["10.244.0.2", "10.244.1.2"]) == ""
