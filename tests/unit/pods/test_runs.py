"""Whole runs against the stand-in for an API server, with the roles of docs/rbac."""

import shlex

import pytest

from tests.unit.cluster.stand_in_api import StandInApi, documented_rules, kube_node
from tests.unit.pods.support import PASSWORD, login, pod, secret_object
from tests.unit.rollout.support import node, run

PLAIN = "registry.test:5000"
IMAGE = f"{PLAIN}/app:1"
HOSTS = {"a": node(meets_plain_http=True), "b": node(meets_plain_http=True)}


@pytest.fixture
def api():
    with StandInApi(documented_rules("nodes", "changes", "pods", "pull-secret")) as api:
        api.put("nodes", *(kube_node(f"node-{name}", name) for name in "abc"))
        api.put("secrets", secret_object("regcred", {PLAIN: login()}))
        yield api


def diagnose(api, folder, *arguments, **variables):
    kubeconfig = api.kubeconfig(folder / "kubeconfig")
    variables = {"kubeconfig": kubeconfig, "registries": [], **variables}
    return run(folder, "playbooks/diagnose.yml", HOSTS, *arguments, **variables)


def test_every_stuck_pod_is_accounted_for(api, tmp_path):
    api.put(
        "pods", *(pod(f"web-{n}", "node-a", image=IMAGE, secrets=["regcred"]) for n in range(7))
    )
    api.put(
        "pods",
        pod("web-b", "node-b", image=IMAGE, secrets=["regcred"]),
        pod("far", "node-c", image=IMAGE, secrets=["of-far"]),
        pod("odd", "node-b", "InvalidImageName", "<b>{{ 6 * 7 }}\x1b[2J"),
        pod("up", "node-a", None),
    )

    result = diagnose(api, tmp_path, "-vvvv", namespace="shop", context="stand-in")

    found = [(x["node"], x["kubernetes_name"], x["verdict"]) for x in result.report["pods"]]
    assert sorted(found, key=str) == [
        ("a", "node-a", "node"),
        ("b", "node-b", "node"),
        ("b", "node-b", "pod"),
        (None, "node-c", "not_examined"),
    ]
    assert "Stuck pods of the namespace shop: 10 of 11" in result.output
    assert "8 pods: the node's fault [http-registry]" in result.output
    assert [name for _verb, kind, name in api.requests if kind == "secrets"] == ["regcred"]

    html = (tmp_path / "report/report.html").read_text()
    assert "shop/far" in html
    assert "&lt;b&gt;{{ 6 * 7 }}" in html
    assert "\x1b[2J" not in result.output
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]

    [printed] = [line for line in result.output.splitlines() if "playbooks/mend.yml" in line]
    assert shlex.split(printed)[-5::2] == [
        f"nodemend_kubeconfig={tmp_path}/kubeconfig",
        "nodemend_context=stand-in",
        "nodemend_namespace=shop",
    ]


def test_no_stuck_pods_is_said(api, tmp_path):
    api.put("pods", pod("up", "node-a", None))

    result = diagnose(api, tmp_path)

    assert result.report["pods"] == []
    assert "There are no stuck pods among the 1 pod of the cluster." in result.output


@pytest.mark.parametrize(("variables", "status"), [({}, "refused"), ({"image": IMAGE}, "ok")])
def test_pods_that_may_not_be_listed_stop_only_a_diagnosis_of_them(
    api, tmp_path, variables, status
):
    api.rules = documented_rules("nodes")

    result = diagnose(api, tmp_path, **variables)

    assert set(result.statuses.values()) == {status}
    assert "cannot list pods" in result.output
    assert "pods" not in result.report


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"pull_secret": "shop/regcred", "kubeconfig": ""}, "needs a cluster"),
        ({"pull_secret": f'{{"auths": "{PASSWORD}"}}'}, "NAMESPACE/NAME"),
        ({"pull_secret": "shop/other"}, "may not get it"),
    ],
)
def test_a_pull_secret_that_cannot_be_had_changes_no_node(api, tmp_path, variables, words):
    variables = {"kubeconfig": api.kubeconfig(tmp_path / "kubeconfig"), **variables}

    result = run(tmp_path, "playbooks/apply.yml", HOSTS, **variables)

    assert (result.touched, set(result.statuses.values())) == ([], {"refused"})
    assert words in result.output
    assert PASSWORD not in result.output
