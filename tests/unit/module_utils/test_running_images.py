"""Which images count as in use, from each runtime's own listings."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils import _running_images
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.cri import CriClient
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.docker import DockerClient
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.protobuf import Message, field

POD = "io.kubernetes.pod.name"
IS_UP = {"web": True, "crash": True, "edited": True, "done": False}
# Each has its pod, its image, when it was made, and whether it runs.
CONTAINERS = [
    ("web", "a.test/web:1", 10, True),
    ("crash", "a.test/crash:1", 30, False),
    ("edited", "a.test/edited:2", 15, False),
    ("edited", "a.test/edited:1", 5, False),
    ("done", "a.test/done:1", 30, False),
]


def cri(containers):
    def call(method, request):
        if method.endswith("ListPodSandbox"):
            listed = [field(1, pod) + field(3, int(not is_up)) for pod, is_up in IS_UP.items()]
        else:
            listed = [
                field(2, pod)
                + field(3, field(1, "main"))
                + field(4, field(1, image))
                + field(7, created * 10**9)
                + field(8, field(1, POD) + field(2, pod))
                for pod, image, created, runs in containers
                if runs or not request
            ]
        return Message(b"".join(field(1, each) for each in listed))

    client = CriClient("unused")
    client.call = call
    return client


def docker(containers):
    def listed(name, image, created, labels):
        return {"Id": name, "Image": image, "ImageID": "", "Created": created, "Labels": labels}

    def get(target, _shape):
        everything = [(listed("by-hand", "a.test/stopped:1", 30, None), False)]
        for pod, is_up in IS_UP.items():
            labels = {POD: pod, "io.kubernetes.docker.type": "podsandbox"}
            everything.append((listed(pod, "a.test/pause:1", 1, labels), is_up))
        for pod, image, created, runs in containers:
            labels = {POD: pod, "io.kubernetes.sandbox.id": pod}
            everything.append((listed(image, image, created, labels), runs))
        return [each for each, runs in everything if runs or "all=1" in target]

    client = DockerClient("unused")
    client.get = get
    return client


def in_use(monkeypatch, client, since=0):
    monkeypatch.setattr(_running_images.live, "client", lambda _runtime: client)
    return _running_images.running_images({}, since)


@pytest.mark.parametrize("runtime", [cri, docker])
def test_a_pod_between_restarts_counts_and_one_that_has_ended_does_not(monkeypatch, runtime):
    assert in_use(monkeypatch, runtime(CONTAINERS)) == {
        "a.test/web:1": ["default/web"],
        "a.test/crash:1": ["default/crash"],
        "a.test/edited:2": ["default/edited"],
    }
    assert list(in_use(monkeypatch, runtime(CONTAINERS), since=20)) == ["a.test/crash:1"]


def test_a_name_that_the_runtime_cannot_vouch_for_is_marked(monkeypatch):
    client = cri([("web", "sha256:" + "a" * 64, 10, True)])
    client.image = lambda _id: {"tags": ["a.test/app:1", "b.test/app:1"]}

    users = ["default/web (perhaps under another name)"]
    assert in_use(monkeypatch, client) == {"a.test/app:1": users, "b.test/app:1": users}
