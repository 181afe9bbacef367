import base64
import json
import random
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.docker import DockerClient
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.errors import (
    ClientError,
    DaemonError,
)

DIGEST = "sha256:" + "a" * 64


def reply(status, body):
    data = json.dumps(body).encode()
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(data), data)


def progress(*events):
    data = b"".join(json.dumps(event).encode() + b"\r\n" for event in events)
    chunks = [data[start : start + 7] for start in range(0, len(data), 7)] + [b""]
    return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + b"".join(
        b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks
    )


IMAGE = reply(200, {"Id": "sha256:1", "RepoTags": None})


@pytest.fixture
def daemon(serve):
    def start(*replies):
        requests, pending = [], list(replies)

        def answer(connection):
            requests.append(connection.recv(65536).decode())
            connection.sendall(pending.pop(0))

        return DockerClient(serve(answer)), requests

    return start


@pytest.mark.parametrize(
    ("name", "repository", "tag", "address"),
    [
        ("registry.test:5000/app", "registry.test:5000/app", "latest", "registry.test:5000"),
        ("registry.test/a/b:1", "registry.test/a/b", "1", "registry.test"),
        (
            f"[2001:db8::1]:5000/app:1@{DIGEST}",
            "[2001:db8::1]:5000/app",
            DIGEST,
            "[2001:db8::1]:5000",
        ),
        ("team/app", "team/app", "latest", "https://index.docker.io/v1/"),
    ],
)
def test_pull_asks_for_one_image_with_its_login(daemon, name, repository, tag, address):
    client, requests = daemon(progress({"status": "Pulling"}), IMAGE)
    login = {"username": "robot$a", "password": "???>>>é"}
    assert client.pull(name, login) == "sha256:1"
    assert parse_qs(urlsplit(requests[0].split()[1]).query) == {
        "fromImage": [repository],
        "tag": [tag],
    }
    auth = requests[0].split("X-Registry-Auth: ")[1].split()[0]
    assert not set(auth) & set("+/")
    assert json.loads(base64.urlsafe_b64decode(auth)) == {**login, "serveraddress": address}


@pytest.mark.parametrize(
    "answer",
    [
        progress({"status": "Pulling"}, {"error": "denied"}),
        progress({"errorDetail": {"message": "denied"}}),
        reply(500, {"message": "denied"}),
        reply(404, {"message": "denied"}),
        b"HTTP/1.0 500 X\r\n\r\ndenied\n",
    ],
)
def test_pull_errors_are_the_daemons_own_text(daemon, answer):
    with pytest.raises(DaemonError, match=r"^denied$"):
        daemon(answer)[0].pull("a")


def test_a_pull_that_is_cut_off_does_not_pass(daemon):
    with pytest.raises(ClientError, match="closed before"):
        daemon(progress({"status": "Pulling"})[:-5], IMAGE)[0].pull("a")


def test_queries(daemon):
    absent = reply(404, {"message": "No such image"})
    client, requests = daemon(reply(200, {"ID": "x"}), IMAGE, absent, absent, reply(200, [{}, {}]))
    assert client.info() == {"ID": "x"}
    assert client.image("r.test/a:1") == {
        "id": "sha256:1",
        "pinned": False,
        "tags": [],
        "digests": [],
    }
    assert client.image("a b?") is None
    client.remove_image("a:1")
    assert client.running_containers() == 2
    assert [request.split(" HTTP/")[0] for request in requests] == [
        "GET /info",
        "GET /images/r.test/a:1/json",
        "GET /images/a%20b%3F/json",
        "DELETE /images/a:1",
        "GET /containers/json",
    ]


def test_the_deadline_covers_a_dripping_pull(serve):
    def drip(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            connection.sendall(b"{}\n")
            time.sleep(0.01)

    with pytest.raises(ClientError, match=r"within 0\.1 seconds"):
        DockerClient(serve(drip)).pull("a", timeout=0.1)


def test_damaged_replies_fail_clearly(daemon, mutate):
    source, failures = random.Random(4), set()
    client, _requests = daemon(
        *(mutate(source, source.choice([IMAGE, progress({"Id": "x"})])) for _ in range(1000))
    )
    for _ in range(1000):
        try:
            client.image("a")
        except ClientError as error:
            failures.add(str(error))
    assert len(failures) > 5
