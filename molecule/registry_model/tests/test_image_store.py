"""A proof pulls through the runtime, and leaves its image store as it was."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import Spec, each, registry, wait_for

OPEN, SLOW = "registry.test:5000", "slow.test:5006"
CONTAINERD_STORE = {
    "/etc/docker/daemon.json": json.dumps({"features": {"containerd-snapshotter": True}})
}
PRIVATE = {
    "name": "basic.test",
    "image": "basic.test/app:2",
    "ca": str(registry.CA),
    "username": "alice",
    "password": registry.USERS["alice"],
}


def plain(image):
    return {"name": image.partition("/")[0], "transport": "http", "image": image}


def prove(lab, nodes, *entries, **options):
    return lab.module(nodes, "nodemend.k8s.registries", {"registries": entries, **options})


def outcomes(results):
    return {(result["status"], result["proof"]) for result in results.values()}


def store(node):
    """Every name in the image store, with what it stands for."""
    if node.via == "docker":
        columns = "{{.Repository}}:{{.Tag}} {{.Digest}} {{.ID}}"
        listing = f"docker images --all --digests --no-trunc --format '{columns}'"
    else:
        listing = "ctr --namespace k8s.io images list | awk 'NR > 1 {print $1, $3}'"
    return set(node.run(listing).stdout.splitlines())


def wait_for_image(node, repository):
    wait_for(
        lambda: any(line.startswith(repository) for line in store(node)),
        f"{repository} on {node.name}",
    )


@pytest.fixture(scope="module")
def nodes(start_for_module):
    """Each has a tag that the registry has since given to another image."""
    started = start_for_module(
        {
            "store-14": Spec("containerd-1.4"),
            "store-17": Spec("containerd-1.7"),
            "store-21": Spec("containerd-2.1"),
            "store-docker": Spec("docker-20.10"),
            "store-snapshotter": Spec("docker-28", files=CONTAINERD_STORE),
        }
    )
    each(started, lambda node: node.load_image(f"{OPEN}/app:1"))
    return started


@pytest.fixture(scope="module")
def pair(lab, nodes):
    """One node for each API, which can pull from both registries."""
    chosen = [nodes["store-17"], nodes["store-docker"]]
    prove(lab, chosen, *({"name": name, "transport": "http"} for name in (OPEN, SLOW)), prove=False)
    return chosen


def test_no_tag_moves_and_no_image_stays(lab, nodes):
    before = each(nodes, store)
    entries = [plain(f"{OPEN}/app:1"), PRIVATE]

    for status in ("changed", "ok"):
        since = time.time()
        assert outcomes(prove(lab, nodes, *entries)) == {(status, "pulled")}
        assert each(nodes, store) == before
        for node in nodes.values():
            asked = lab.registry_log("basic.test", node=node, since=since)
            assert any("/blobs/" in request.path and request.status == 200 for request in asked), (
                node.name
            )

    failing = prove(lab, nodes, *entries, plain("many.test:6000/no-layer:1"))
    assert outcomes(failing) == {("restored", "none")}
    assert each(nodes, store) == before


def test_an_image_that_the_node_had_stays_and_the_runtime_still_asks_for_a_tag(lab, nodes):
    image = f"{OPEN}/k8s/pause:3.10"
    prove(lab, nodes, {"name": OPEN, "transport": "http"})
    assert all(each(nodes, lambda node: node.pull(image)).values())
    before, since = each(nodes, store), time.time()

    assert outcomes(prove(lab, nodes, plain(image))) == {("ok", "pulled")}

    assert each(nodes, store) == before
    for node in nodes.values():
        asked = [
            request.path
            for request in lab.registry_log(OPEN, node=node, since=since)
            if request.agent != "nodemend"
        ]
        assert any("/manifests/" in path and "sha256" not in path for path in asked), node.name


def test_a_host_that_serves_only_digests_proves_no_tag(lab, nodes):
    node, name = nodes["store-21"], "many.test:6001"
    prove(lab, node, {"name": name, "transport": "http"})
    node.write(
        f"/etc/containerd/certs.d/{name}/hosts.toml",
        f'[host."http://{name}"]\ncapabilities = ["pull"]\n',
    )
    assert not node.pull(f"{name}/app:2")

    assert outcomes(prove(lab, node, {"name": name, "image": f"{name}/app:2"})) == {
        ("refused", "none")
    }


def test_a_ca_that_only_the_host_table_has_is_enough_for_a_proof(lab, nodes):
    """A missing tag goes on to `server`, which has no CA, and containerd 1 reports only that."""
    node, folder = nodes["store-17"], "/etc/containerd/certs.d/private.test"
    node.write(f"{folder}/root.pem", registry.CA.read_text())
    host_table = f'[host."https://private.test"]\nca = "{folder}/root.pem"\n'
    node.write(f"{folder}/hosts.toml", f'server = "https://private.test"\n{host_table}')
    assert "unknown authority" in node.pull("private.test/app:none").error

    assert outcomes(prove(lab, node, {"name": "private.test", "image": "private.test/app:1"})) == {
        ("ok", "pulled")
    }


def test_the_pause_image_arrives_and_its_tag_does_not_move(lab, nodes):
    image = f"{OPEN}/k8s/pause:3.9"
    lacking, having = nodes["store-21"], nodes["store-17"]
    having.load_image(image)
    before = store(having)

    results = lab.module(
        [lacking, having], "nodemend.k8s.pause_image", {"image": image, "transport": "http"}
    )

    assert outcomes(results) == {("changed", "pulled")}
    assert image in lacking.images()
    assert store(having) == before
    again = lab.module([lacking, having], "nodemend.k8s.pause_image", {"image": image})
    assert outcomes(again) == {("ok", "pulled")}
    for node in (lacking, having):
        assert (
            "pinned=pinned" in node.run(f"ctr --namespace k8s.io images list name=={image}").stdout
        )


def test_a_pause_image_that_cannot_be_pulled_is_pinned_all_the_same(lab, start_node):
    node, image = start_node(Spec("containerd-1.7")), "down.test:5999/k8s/pause:3.9"
    node.load_image(image)

    assert outcomes(lab.module(node, "nodemend.k8s.pause_image", {"image": image})) == {
        ("changed", "none")
    }
    assert "pinned=pinned" in node.run(f"ctr --namespace k8s.io images list name=={image}").stdout


def test_a_slow_pull_goes_on_and_an_image_that_comes_into_use_stays(lab, pair):
    containerd, docker = pair

    def use_it(node):
        wait_for_image(node, f"{OPEN}/app@" if node is containerd else f"{OPEN}/app:<none>")
        if node is containerd:
            assert node.pull(f"{OPEN}/app:2")
        else:
            [digest] = [
                line.split()[1] for line in store(node) if line.startswith(f"{OPEN}/app:<none>")
            ]
            node.run(f"docker create --name user {OPEN}/app@{digest}")

    with ThreadPoolExecutor() as pool:
        run = pool.submit(
            prove, lab, pair, plain(f"{OPEN}/app:2"), plain(f"{SLOW}/app:1"), timeout=3
        )
        each(pair, use_it)

    assert outcomes(run.result()) == {("ok", "pulled")}
    assert not any(SLOW in line for node in pair for line in store(node))
    assert f"{OPEN}/app:2" in containerd.images()
    docker.run("docker rmi $(docker inspect --format '{{.Image}}' user; docker rm user >/dev/null)")
    containerd.remove_image(f"{OPEN}/app:2")


def test_the_next_run_removes_what_a_killed_proof_left(lab, pair):
    before = each(pair, store)

    def kill_it(node):
        wait_for(lambda: store(node) != before[node.name], f"the first image on {node.name}")
        holder = node.run(
            "find /proc/[0-9]*/fd -lname '/var/lib/nodemend/pulled-*' 2>/dev/null || true"
        ).stdout
        node.run(f"kill -KILL {holder.split('/')[2]}")

    with ThreadPoolExecutor() as pool:
        run = pool.submit(prove, lab, pair, plain("many.test:6002/app:2"), plain(f"{SLOW}/app:1"))
        each(pair, kill_it)
    assert outcomes(run.result()) == {("failed", "none")}
    assert all(store(node) != before[node.name] for node in pair)

    prove(lab, pair, {"name": OPEN, "transport": "http"})

    assert each(pair, store) == before


def test_a_daemon_that_freezes_in_a_pull_ends_the_wait(lab, pair):
    pids = each(pair, lambda node: node.pid("docker" if node.via == "docker" else "containerd"))
    since = time.time()

    def freeze(node):
        wait_for(
            lambda: any(
                "sha256" in request.path
                for request in lab.registry_log(SLOW, node=node, since=since)
            ),
            f"{node.name} to start pulling",
        )
        node.run(f"kill -STOP {pids[node.name]}")

    with ThreadPoolExecutor() as pool:
        run = pool.submit(prove, lab, pair, plain(f"{SLOW}/app:1"), timeout=3)
        try:
            each(pair, freeze)
            results = run.result(timeout=45)
        finally:
            each(pair, lambda node: node.run(f"kill -CONT {pids[node.name]}"))

    assert outcomes(results) == {("refused", "none")}
    assert all("stopped answering" in result["msg"] for result in results.values())
