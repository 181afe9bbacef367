import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import hpack
import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.cri import (
    CriClient,
    Status,
    Version,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.errors import (
    ClientError,
    DaemonError,
    NoAnswer,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.protobuf import Message, field
from hyperframe import frame

VERSION = field(2, "containerd") + field(3, "1.4.13")


class Runtime(grpc.GenericRpcHandler):
    """A stand-in runtime on the real gRPC library."""

    def __init__(self):
        self.api, self.replies, self.paths, self.requests = "v1", {}, [], []

    def service(self, details):
        self.paths.append(details.method)
        if not details.method.startswith(f"/runtime.{self.api}."):
            return None

        def answer(request, context):
            self.requests.append(request)
            reply = self.replies[details.method.split(".")[-1]]
            return context.abort(*reply) if isinstance(reply, tuple) else reply

        return grpc.unary_unary_rpc_method_handler(answer)


@pytest.fixture
def runtime(socket_path):
    handler = Runtime()
    server = grpc.server(ThreadPoolExecutor(4), [handler])
    server.add_insecure_port(f"unix:{socket_path}")
    server.start()
    handler.client = CriClient(socket_path)
    yield handler
    server.stop(0).wait(5)


def test_falls_back_to_the_old_api_and_remembers(runtime):
    runtime.api, runtime.replies["RuntimeService/Version"] = "v1alpha2", VERSION
    for _ in range(2):
        assert runtime.client.version() == Version("containerd", "1.4.13", "v1alpha2")
    assert [path.split(".")[1] for path in runtime.paths] == ["v1", "v1alpha2", "v1alpha2"]


def test_a_daemon_with_no_cri_is_an_error_and_is_not_remembered(runtime):
    runtime.api, runtime.replies["RuntimeService/Version"] = "none", VERSION
    with pytest.raises(DaemonError):
        runtime.client.version()
    runtime.api = "v1"
    assert runtime.client.version().api == "v1"


@pytest.mark.parametrize("ready", [True, False])
def test_status(runtime, ready):
    conditions = field(1, field(1, "RuntimeReady") + field(2, ready)) + field(
        1, field(1, "NetworkReady") + field(2, 1)
    )
    runtime.replies["RuntimeService/Status"] = field(1, conditions) + field(
        2, field(1, "config") + field(2, '{"a":1}')
    )
    assert runtime.client.status() == Status(ready, {"a": 1}, network_error="", cni={})
    assert runtime.requests == [b"\x08\x01"]


def test_images(runtime):
    runtime.replies = {"ImageService/ImageStatus": b"", "ImageService/RemoveImage": b""}
    assert runtime.client.image("a") is None
    runtime.replies["ImageService/ImageStatus"] = field(
        1, field(1, "sha256:1") + field(2, "a:1") + field(8, True)
    )
    assert runtime.client.image("a") == {
        "id": "sha256:1",
        "pinned": True,
        "tags": ["a:1"],
        "digests": [],
    }
    runtime.client.remove_image("a")
    assert runtime.requests == [b"\x0a\x03\x0a\x01a"] * 3


def test_messages_larger_than_a_window_pass_both_ways(runtime):
    runtime.replies["ImageService/PullImage"] = field(1, "r" * 3_000_000)
    assert (
        runtime.client.pull("a", {"username": "me", "password": "p" * 300_000}) == "r" * 3_000_000
    )
    auth = Message(runtime.requests[0]).message(2)
    assert (auth.text(1), auth.text(2)) == ("me", "p" * 300_000)


def test_errors_are_the_runtimes_own_text_from_many_threads(runtime):
    text = 'pull "é" 100%: http: server gave HTTP response to HTTPS client\n'
    runtime.replies["ImageService/PullImage"] = (grpc.StatusCode.UNKNOWN, text)
    with ThreadPoolExecutor(8) as pool:
        errors = [pool.submit(runtime.client.pull, "a") for _ in range(16)]
    assert {(isinstance(e.exception(), DaemonError), str(e.exception())) for e in errors} == {
        (True, text)
    }


def test_running_containers_are_counted(runtime):
    listing = field(1, field(1, "one")) + field(1, field(1, "two"))
    runtime.replies = {"RuntimeService/ListContainers": listing}
    assert runtime.client.running_containers() == 2
    assert runtime.requests == [b"\x0a\x04\x12\x02\x08\x01"]


def ornate_reply():
    encoder = hpack.Encoder()
    headers, trailers = encoder.encode([(":status", "200")]), encoder.encode([("grpc-status", "0")])
    body = b"\0" + len(VERSION).to_bytes(4, "big") + VERSION
    frames = [
        frame.SettingsFrame(settings={4: 100}),
        frame.PingFrame(opaque_data=b"12345678"),
        frame.GoAwayFrame(last_stream_id=2**31 - 1),
        frame.HeadersFrame(1, headers, flags=["END_HEADERS", "PADDED", "PRIORITY"], pad_length=3),
        frame.DataFrame(1, body[:7], flags=["PADDED"], pad_length=5),
        frame.DataFrame(1, body[7:]),
        frame.HeadersFrame(1, trailers[:3], flags=["END_STREAM"]),
        frame.ContinuationFrame(1, trailers[3:], flags=["END_HEADERS"]),
    ]
    return b"".join(each.serialize() for each in frames)


def say(connection, reply):
    connection.sendall(reply)
    connection.shutdown(socket.SHUT_WR)
    return b"".join(iter(lambda: connection.recv(65536), b""))


def test_padding_continuation_ping_and_a_graceful_stop(serve):
    heard = []
    client = CriClient(serve(lambda connection: heard.append(say(connection, ornate_reply()))))
    assert client.version() == client.version() == Version("containerd", "1.4.13", "v1")
    assert frame.PingFrame(opaque_data=b"12345678", flags=["ACK"]).serialize() in heard[0]
    assert frame.SettingsFrame(flags=["ACK"]).serialize() in heard[0]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (frame.RstStreamFrame(1, error_code=8).serialize(), "cancelled"),
        (frame.GoAwayFrame(last_stream_id=0).serialize(), "closing"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "no CRI socket"),
        (b"", "closed"),
        (frame.DataFrame(1, b"x" * 16384).serialize() * 1100, "longer than"),
    ],
    ids=["reset", "goaway", "http", "nothing", "endless"],
)
def test_a_broken_conversation_is_not_a_daemon_error(serve, reply, message):
    with pytest.raises(ClientError, match=message) as caught:
        CriClient(serve(lambda connection: say(connection, reply))).version()
    assert not isinstance(caught.value, DaemonError)


def test_the_deadline_covers_a_daemon_that_only_pings(serve):
    def ping(connection):
        while True:
            connection.sendall(frame.PingFrame().serialize())
            time.sleep(0.01)

    with pytest.raises(ClientError, match=r"within 0\.1 seconds"):
        CriClient(serve(ping), timeout=0.1).version()


def test_a_missing_socket_is_named(socket_path):
    with pytest.raises(ClientError, match=f"{socket_path}: No such file"):
        CriClient(socket_path).version()


def test_damaged_replies_fail_clearly_and_at_once(serve, mutate):
    source, reply, failures = random.Random(3), ornate_reply(), []
    client = CriClient(serve(lambda connection: say(connection, mutate(source, reply))))
    for _ in range(1000):
        try:
            client.version()
        except ClientError as error:
            failures.append(str(error))
    assert len(set(failures)) > 10
    assert not any("did not answer" in failure for failure in failures)


def test_a_pull_ends_soon_after_the_runtime_falls_silent(socket_path):
    with socket.socket(socket.AF_UNIX) as frozen:
        frozen.bind(socket_path)
        frozen.listen()
        with pytest.raises(NoAnswer, match=r"within 0\.2 seconds"):
            CriClient(socket_path, timeout=0.2).pull("a", timeout=30)
