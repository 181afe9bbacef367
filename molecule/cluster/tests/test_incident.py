"""One incident from end to end, with exactly the documented roles and the guide's own commands."""

import json

import pytest

from lab import REPOSITORY
from lab import cluster as clusters
from lab.cluster import manifests
from molecule.cluster.tests.support import (
    account_with,
    cordoned,
    fragile,
    marks,
    registries_put_back,
)
from molecule.cluster.tests.test_stuck_pods import assert_no_secret_in, settled
from molecule.docs.tests.examples import examples_by_source
from molecule.docs.tests.reader import Reader, matches

ROLES = ("nodes", "pods", "pull-secret", "changes", "drain")


@pytest.fixture
def shop(cluster):
    """`web` is stuck on every node. `cart` runs on the workers, and a restart would stop one."""
    with (
        registries_put_back(cluster.nodes),
        fragile(cluster.nodes["worker16"]),
        cluster.namespace("shop") as namespace,
    ):
        pod = {"imagePullSecrets": [{"name": "regcred"}], **manifests.ON_EVERY_NODE}
        objects = [
            manifests.pull_secret("regcred", "basic.test"),
            manifests.deployment("web", "basic.test/app:1", 3, **pod),
            manifests.deployment("cart", clusters.IMAGE, 2),
            manifests.disruption_budget("cart", 1),
        ]
        cluster.apply(objects, namespace)
        cluster.wait_for_pods(namespace, "cart", 2)
        settled(cluster, namespace, 5)
        yield namespace
    for node in cluster.nodes.values():
        node.run("ctr -n k8s.io images ls -q | grep ^basic | xargs -r ctr -n k8s.io images rm")


def changed_at(node):
    newest = node.run("ls /var/lib/nodemend/changes/*.json | tail -1").stdout.strip()
    return float(node.run(f"stat -c %.6Y {newest}").stdout)


def test_a_stuck_deployment_is_diagnosed_from_the_kubeconfig_and_then_runs(
    cluster, relay, shop, tmp_path
):
    reader = Reader(tmp_path, list(cluster.nodes), REPOSITORY / "collections")
    _install, diagnose, mend = examples_by_source()["docs/guides/cluster.md"]

    with account_with(cluster, relay, tmp_path, *ROLES):
        [diagnosed] = reader.follow([diagnose])
        diagnosis = json.loads((tmp_path / "out/report.json").read_text())
        [mended] = reader.follow([mend])
    for outcome in (diagnosed, mended):
        print(outcome.output)

    assert (diagnosed.rc, diagnosed.changed, diagnosed.error_codes) == (0, False, {"untrusted-ca"})
    assert [(pods["verdict"], len(pods["names"])) for pods in diagnosis["pods"]] == [
        ("node", 1)
    ] * 3
    assert {name: node["kubernetes_name"] for name, node in diagnosis["nodes"].items()} == {
        name: cluster.name_of(name) for name in cluster.nodes
    }
    assert mended.rc == 0
    assert matches(diagnose.shown_output, diagnosed.output)
    assert matches(mend.shown_output, mended.output)

    cluster.wait_for_pods(shop, "web", 3)
    cluster.wait_for_pods(shop, "cart", 2)
    assert max(cluster.nodes.values(), key=changed_at) is cluster.control_plane
    events = cluster.get("events", "--field-selector=reason=Killing", f"--namespace={shop}")
    assert {event["source"]["host"] for event in events} == {cluster.name_of("worker16")}
    assert (cordoned(cluster), marks(cluster)) == ([], [])
    written = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert_no_secret_in(diagnosed.output + mended.output + written, cluster.nodes.values())
