"""Which pods count as stuck, and which belong to a workload."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils import _limits as limits
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.pull_secrets import read_secret
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.stuck_pods import Census
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.workloads import Scope
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput

from tests.unit.planning.fake_node import fields
from tests.unit.pods.support import IMAGE, event, pod

SANDBOX = "FailedCreatePodSandBox"


class Lists:
    """It ignores selectors, which only shorten what a server sends."""

    def __init__(self, **objects):
        self.objects = objects
        self.asked = []

    def items(self, path, **query):
        self.asked.append(path)
        *place, resource = path.split("/")
        found = self.objects.get(resource, [])
        return iter([x for x in found if place[-1] in ("v1", x["metadata"]["namespace"])])

    def find(self, path):
        self.asked.append(path)
        return {} if path.endswith("/shop") else None


def census(api, **variables):
    taken = Census.take(api, Scope.read(fields(variables, "nodemend_")))
    return [group for _node, groups in taken.by_node() for group in groups]


def waits(groups):
    return {name.removeprefix("shop/"): each.wait for each in groups for name in each.names}


def owner(name, by=None, namespace="shop"):
    metadata = {"name": name, "namespace": namespace, "uid": f"uid-{name}"}
    return {"metadata": metadata | {"ownerReferences": [{"uid": f"uid-{by}"}]}, "spec": {}}


@pytest.mark.parametrize("kind", ["container", "initContainer", "ephemeralContainer"])
@pytest.mark.parametrize(
    ("reason", "wait"),
    [
        ("ErrImagePull", "pull"),
        ("ImagePullBackOff", "pull"),
        ("ImageInspectError", "pull"),
        ("RegistryUnavailable", "pull"),
        ("illegal base64 data at input byte 4", "pull"),
        ("InvalidImageName", "invalid-name"),
        ("ErrImageNeverPull", "never-pull"),
    ],
)
def test_a_container_waits_for_the_image_of_its_spec(kind, reason, wait):
    [group] = census(Lists(pods=[pod("a", reason=reason, kind=kind, phase="Running")]))

    assert (group.wait, group.image) == (wait, IMAGE)


def test_pods_that_have_ended_or_are_going_are_not_stuck():
    going = pod("going")
    going["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"

    assert census(Lists(pods=[going, pod("ended", phase="Failed"), pod("up", reason=None)])) == []


def test_only_a_pods_own_latest_warning_tells_of_its_sandbox():
    names = ("held", "network", "reborn", "mounting", "expired", "past")
    pods = [pod(name, reason="ContainerCreating") for name in names]
    pods[-1]["status"]["conditions"] = [{"type": "PodReadyToStartContainers", "status": "True"}]
    events = [
        event("held", SANDBOX, "new words", 5),
        event("held", SANDBOX, "old words", 1),
        event("network", "NetworkNotReady", "no cni"),
        event("reborn", SANDBOX, "x", uid="uid-of-an-earlier-pod"),
        event("mounting", "FailedMount", "x", 5),
        event("mounting", SANDBOX, "x", 1),
        event("past", SANDBOX, "x"),
    ]

    groups = census(Lists(pods=pods, events=events))

    assert waits(groups) == {"held": "sandbox", "network": "sandbox"}
    assert {group.words for group in groups} == {"new words", "no cni"}


@pytest.mark.parametrize("state", [{"terminated": {}}, {"waiting": {"reason": "CrashLoopBackOff"}}])
def test_a_pod_that_has_run_and_lost_its_sandbox_is_stuck(state):
    pods = [pod("lost", phase="Running"), pod("between-restarts", phase="Running")]
    for each in pods:
        each["status"]["containerStatuses"][0]["state"] = state

    groups = census(Lists(pods=pods, events=[event("lost", SANDBOX, "no pause image")]))

    assert waits(groups) == {"lost": "sandbox"}


def test_an_event_has_the_cause_that_a_back_off_lacks():
    words = f'Failed to pull image "{IMAGE}": no space left on device'
    events = [event("a", "Failed", words), event("a", "Failed", "Error: ErrImagePull", 1)]

    [group] = census(Lists(pods=[pod("a", message="Back-off")], events=events))

    assert group.words == words


def test_many_pods_are_one_group_and_cost_no_request_of_their_own():
    api = Lists(pods=[pod(f"p{n}", secrets=["a"]) for n in range(500)] + [pod("b", secrets=["b"])])

    assert [len(group.names) for group in census(api)] == [500, 1]
    assert api.asked == ["/api/v1/pods", "/api/v1/events"]


def test_a_named_workload_keeps_the_pods_that_wait_for_something_else():
    pods = [
        pod("crashing", reason="CrashLoopBackOff", owner="db", phase="Running"),
        pod("unscheduled", node="", owner="db"),
        pod("of-another", owner="other"),
    ]
    api = Lists(pods=pods, statefulsets=[owner("db")])

    assert waits(census(api, workload="sts/db")) == {"crashing": "other", "unscheduled": "other"}
    assert waits(census(api)) == {"of-another": "pull"}


@pytest.mark.parametrize(
    ("word", "resource", "between"),
    [
        ("deploy", "deployments", "replicasets"),
        ("Deployments.apps", "deployments", "replicasets"),
        ("cj", "cronjobs", "jobs"),
    ],
)
def test_pods_are_found_through_their_owners_owner(word, resource, between):
    pods = [pod("mine", owner="web-1"), pod("alike", owner="web-2")]
    owners = {resource: [owner("web")], between: [owner("web-1", "web"), owner("web-2", "other")]}

    assert waits(census(Lists(pods=pods, **owners), workload=f"{word}/web")) == {"mine": "pull"}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"namespace": "absent"}, "no namespace absent"),
        ({"namespace": "../secrets"}, "is no namespace"),
        ({"workload": "web"}, "KIND/NAME"),
        ({"workload": "service/web"}, "KIND/NAME"),
        ({"workload": "job/a,b=c"}, "KIND/NAME"),
        ({"workload": "job/absent", "namespace": "shop"}, "no job/absent in the namespace shop"),
        ({"workload": "job/twice"}, "shop, other"),
    ],
)
def test_a_wrong_scope_is_refused(variables, words):
    with pytest.raises(BadInput, match=words):
        census(Lists(jobs=[owner("twice"), owner("twice", namespace="other")]), **variables)


def test_what_a_pods_author_chooses_is_bounded_and_leads_to_no_other_path():
    odd = pod(
        "a", image="x\x1b[2J" + "y" * 9999, secrets=["../../kube-system/a"], message="z" * 9999
    )
    api = Lists(pods=[odd])
    [group] = census(api)
    api.asked.clear()

    assert group.image.isprintable()
    assert len(group.image + group.words) < 3000
    assert (read_secret(api, group.secrets[0]).flaw, api.asked) == ("missing", [])


def test_too_many_stuck_pods_are_refused(monkeypatch):
    monkeypatch.setattr(limits.STUCK_PODS, "most", 2)

    with pytest.raises(BadInput, match="nodemend_namespace"):
        census(Lists(pods=[pod("a"), pod("b"), pod("c")]))
