"""`nodemend_exclusive` in `apply`, `diagnose` and `mend`."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._awx.job import Job
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fixes import RunPlaybook

from tests.unit.exporting.nodes import BY_HAND, containerd, login_table, plain_http
from tests.unit.exporting.support import apply, exported
from tests.unit.mending.support import diagnosis_of, messages, run_mend
from tests.unit.planning.fake_node import error_of
from tests.unit.planning.runtimes import CERTS

KEPT = {"name": "plain.test:5000", "transport": "http"}
WANTED = {"registries": [KEPT], "exclusive": True}


def directories(node):
    return sorted({path.split("/")[4] for path in node.files if path.startswith(CERTS)})


def drift_of(report):
    return [each for each in report["nodes"]["a"]["findings"] if each["code"] == "drift"]


@pytest.mark.parametrize("kind", BY_HAND)
def test_each_unlisted_registry_is_drift_and_goes(kind):
    node = BY_HAND[kind]()
    unlisted = ["basic.test", "docker.io", "lax.test", "private.test"]
    drift = drift_of(diagnosis_of({"a": node}, **WANTED))
    assert [each["message"].split()[5].rstrip(",") for each in drift] == unlisted
    assert drift[0]["remedy"]["variables"] == {"exclusive": True}

    result = apply(node, WANTED)
    assert (result["status"], len(messages(result, "unlisted"))) == ("changed", 4)
    if kind == "docker":
        node.daemons[0]["live"]["config"] |= {
            "insecure-registries": [KEPT["name"]],
            "registry-mirrors": [],
        }
    assert [each for each in exported(node)[0]["registries"] if "state" not in each] == [KEPT]
    assert apply(node, WANTED)["status"] == "ok"
    assert drift_of(diagnosis_of({"a": node}, **WANTED)) == []


def test_other_drift_is_told_too():
    report = diagnosis_of({"a": containerd(plain_http("other.test"))}, **WANTED)
    assert len(drift_of(report)) == 2


@pytest.mark.parametrize(
    "listed",
    [None, [], "", [{"name": "a.test", "state": "absent"}], [KEPT | {"runtimes": ["docker"]}]],
)
def test_a_list_that_keeps_nothing_wipes_nothing(listed):
    node = containerd(plain_http("a.test", "b.test"))
    result = apply(node, {"registries": listed, "exclusive": True}, allow_disruption=True)

    assert "nodemend_registries lists no registry for this node" in error_of(result)
    assert directories(node) == ["a.test", "b.test"]


def test_a_node_with_no_registries_needs_no_list():
    assert apply(containerd(), {"exclusive": True})["status"] == "skipped"


def test_spellings_mirrors_hosts_and_unmanaged_entries_stay():
    staying = ["A.test", "a.test:443", "b.test:80", "given.test", "index.docker.io", "mine.test"]
    files = plain_http(*staying, "a.test:5000", "Other.test", "other.test_81_")
    files[f"{CERTS}/docker.io/hosts.toml"] = '[host."https://found.test"]\n'
    node = containerd(files, login_table("found.test"))
    entries = [
        {"name": "a.test"},
        {"name": "b.test", "transport": "http"},
        {"name": "c.test", "mirrors": ["http://given.test"]},
        {"name": "registry-1.docker.io"},
        {"name": "mine.test", "state": "unmanaged"},
    ]
    result = apply(node, {"registries": entries, "exclusive": True})

    assert len(messages(result, "unlisted")) == 3
    assert directories(node) == sorted([*staying, "b.test", "c.test", "docker.io"])
    assert "found.test" in node.text("/etc/containerd/config.toml")


def test_a_registry_in_use_goes_only_with_consent():
    node = BY_HAND["hosts"]()
    node.probe = lambda spec: (
        "untrusted-ca" if "lax" in spec["url"] and "verify" not in spec else None
    )
    node.answers["running_images"] = lambda _: {"containerd.service": {"lax.test/app:1": ["web"]}}

    assert "lax.test/app:1, the image of web" in error_of(apply(node, WANTED))
    assert "lax.test" in directories(node)
    assert apply(node, WANTED, allow_disruption=True)["status"] == "changed"
    assert directories(node) == [KEPT["name"]]


def test_what_no_entry_could_bring_back_is_named():
    headers = {f"{CERTS}/a.test/hosts.toml": '[host."https://a.test".header]\nX = "y"\n'}
    findings = apply(containerd(headers), WANTED)["findings"]
    assert [each["evidence"] for each in findings if each["severity"] == "warning"] == [
        "HTTP headers"
    ]


def test_mend_removes_only_if_both_it_and_the_diagnosis_are_exclusive():
    node = containerd(plain_http("other.test"))
    report = diagnosis_of({"a": node}, **WANTED)
    lenient_report = diagnosis_of({"a": node}, registries=[KEPT])

    left = run_mend(node, report, registries=[KEPT])
    assert "`mend` needs nodemend_exclusive" in messages(left, "drift")[0]
    assert run_mend(node, lenient_report, **WANTED)["status"] == "changed"
    assert directories(node) == ["other.test", KEPT["name"]]

    assert run_mend(node, report, **WANTED)["left_to_do"] == []
    assert directories(node) == [KEPT["name"]]


def test_mend_does_not_call_drift_mended_beside_a_remedy_for_an_unlisted_registry():
    node = containerd(plain_http(KEPT["name"], "other.test"))
    node.probe = lambda spec: "http-registry" if spec["url"].startswith("https://new") else None
    report = diagnosis_of({"a": node}, registry="new.test", **WANTED)
    result = run_mend(node, report, **WANTED)

    assert "drift" in result["left_to_do"]
    assert "Another remedy sets up new.test" in error_of(result)


def test_a_fix_with_a_list_of_its_own_turns_exclusive_off():
    job = Job(None, (), may_be_a_slice=False)
    with_list = RunPlaybook("apply", {"registries": [KEPT]})
    of_inventory = RunPlaybook("apply", {"exclusive": True})

    assert str(with_list).endswith(" -e nodemend_exclusive=false")
    assert job.launch(with_list, ()).endswith("Take away other registries: false")
    assert str(of_inventory).endswith(" -e nodemend_exclusive=true")
