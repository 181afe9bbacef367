"""The verdict on an upgrade, held against what happens when the node really gets those programs."""

import json

import pytest

from lab import LabError, Spec, each, registry, upgrades
from lab.node import PRELOADED_APP
from molecule.verdicts.tests.upgrade_cases import (
    CA,
    CASES,
    CERT,
    CONFIG,
    HTTP,
    KEY,
    MENDED,
    kubelet_files,
)
from tests.thoroughness import RUNS_ALL, thorough

FLEET_SIZE = 4
SECONDS_FOR_A_POD = 25
PAUSE_TAGS = {"1.6": "3.6", "1.7": "3.8", "2.1": "3.10"}


def versions_of(case):
    """The lab knows its programs by two parts."""
    return {program: ".".join(number.split(".")[:2]) for program, number in case.to.items()}


def spec_of(case):
    first = {"containerd": case.containerd, "kubelet": case.kubelet}
    programs = {*first.items(), *versions_of(case).items()}
    return Spec(
        upgrades.SYSTEM,
        files={
            CONFIG: case.config,
            CA: registry.CA.read_text(),
            CERT: registry.CLIENT_CERT.read_text(),
            KEY: registry.CLIENT_KEY.read_text(),
            **kubelet_files(case),
            **case.files,
        },
        setup="\n".join([*(upgrades.installing(*pair) for pair in first.items()), case.setup]),
        kubelet="1.34",
        volumes=[upgrades.volume(*pair) for pair in programs],
        host_vars={"nodemend_upgrade_to": dict(case.to)},
    )


def failure_on(node, pod):
    """Return what does not work: CRI, a real pull, or a new pod of the kubelet's."""
    if not node.cri_ready(wait=8):
        return "CRI is down: " + node.journal("containerd")[-600:]
    for name in CASES[node.name].pulls:
        node.remove_image(f"{name}/app:2")
        pull = node.pull(f"{name}/app:2")
        if not pull.ok:
            return f"No pull: {pull.error}"
    node.run("rm -f /etc/kubernetes/manifests/*.yaml")
    try:
        node.add_pod(pod)
        node.wait_for_pod(pod, SECONDS_FOR_A_POD if pod != "first" else 90)
    except LabError as error:
        errors = [line for line in str(error).splitlines() if " E0" in line or "rror" in line]
        return f"No pod: {errors[-2:] or str(error)[-600:]}"
    return ""


def prepare(node):
    case = CASES[node.name]
    if not node.exists(CONFIG):  # containerd then dumps nothing
        node.load_image(f"registry.k8s.io/pause:{PAUSE_TAGS[case.containerd]}")
    elif f"{HTTP}/k8s/pause" not in str(case.config):
        node.load_pause_image()
    if case.has_new_pause_image and "containerd" in case.to:
        tag = PAUSE_TAGS[versions_of(case)["containerd"]]
        node.load_image(f"registry.k8s.io/pause:{tag}")
    return failure_on(node, "first")


def upgraded(node):
    upgrades.upgrade(node, versions_of(CASES[node.name]))
    return failure_on(node, "after")


def diagnosed_fleet(lab, start, names):
    nodes = start({name: spec_of(CASES[name]) for name in names})
    failures = {name: failure for name, failure in each(nodes, prepare).items() if failure}
    assert not failures, "These do not work even before the upgrade."
    return nodes, lab.playbook("playbooks/diagnose.yml", nodes, quiet=True)


def upgrade_errors(entry):
    findings = entry["findings"]
    return [each for each in findings if (each["code"], each["severity"]) == ("upgrade", "error")]


def upgrade_fleet(lab, names):
    with lab.scope() as start:
        nodes, diagnosis = diagnosed_fleet(lab, start, names)
        failures = each(nodes, upgraded)
    return {name: (diagnosis.report["nodes"][name], failures[name]) for name in names}


def mend_and_upgrade_fleet(lab, names):
    with lab.scope() as start:
        nodes, diagnosis = diagnosed_fleet(lab, start, names)
        variables = {
            "nodemend_diagnosis": diagnosis.report_dir / "report.json",
            "nodemend_max_failures": len(names),
            "nodemend_serial": len(names),
        }
        run = lab.playbook("playbooks/mend.yml", nodes, variables, quiet=True)
        before = each(nodes, lambda node: failure_on(node, "mended"))
        after = each(nodes, upgraded)
    return {name: (run.report["nodes"][name], before[name], after[name]) for name in names}


@pytest.fixture(scope="module")
def outcome_of(lab, request):
    """Start only the nodes whose tests were selected, a fleet at a time."""
    outcomes = {}

    def outcome_of(test, go_through):
        name = test.callspec.params["name"]
        if (go_through, name) not in outcomes:
            items = [item for item in request.session.items if item.function is test.function]
            names = [item.callspec.params["name"] for item in items[items.index(test) :]]
            for other, outcome in go_through(lab, names[:FLEET_SIZE]).items():
                outcomes[go_through, other] = outcome
        return outcomes[go_through, name]

    return outcome_of


@pytest.mark.parametrize("name", CASES if RUNS_ALL else [])
def test_the_verdict_is_what_the_upgrade_really_does(outcome_of, request, name):
    diagnosed, failure = outcome_of(request.node, upgrade_fleet)
    findings = [each for each in diagnosed["findings"] if each["severity"] != "note"]
    print("VERDICT", json.dumps([name, diagnosed["upgrade"], failure, findings]))

    assert diagnosed["upgrade"]["verdict"] == ("will_break" if failure else "ready")
    if failure and CASES[name].can_be_mended:
        assert all("remedy" in each for each in upgrade_errors(diagnosed))


@pytest.mark.parametrize("name", MENDED if RUNS_ALL else ["tls_table"])
def test_a_mended_node_works_before_the_upgrade_and_after_it(outcome_of, request, name):
    mended, failure_before, failure_after = outcome_of(request.node, mend_and_upgrade_fleet)
    print("MENDED", json.dumps([name, failure_before, failure_after, mended]))

    assert (mended["status"], failure_before, failure_after) == ("changed", "", "")
    assert "upgrade" in mended["mended"]
    assert not upgrade_errors(mended)
    assert mended["upgrade"]["verdict"] == "ready"


@thorough
def test_the_remedies_for_1_35_suit_the_kubelet_before_it(lab, start_node):
    """The lab has no 1.35, so only this half can be shown."""
    flag = "KUBELET_EXTRA_ARGS=--pod-infra-container-image=registry.k8s.io/pause:3.8\n"
    files = {CONFIG: "version = 2\n", "/etc/default/kubelet": flag}
    node = start_node(Spec("containerd-1.7", kubelet="1.34", workload=True, files=files))
    containers = node.running_containers()

    args = ["-e", "nodemend_upgrade_to=containerd=1.7,kubelet=v1.35.0"]
    diagnosis = lab.playbook("playbooks/diagnose.yml", node, args=args)
    variables = {"nodemend_diagnosis": diagnosis.report_dir / "report.json"}
    mend = lab.playbook("playbooks/mend.yml", node, variables)
    result = lab.module(node, "nodemend.k8s.diagnose", {"upgrade_to": {"kubelet": 1.35}})["node"]

    assert "1 node: will break: node. The node has containerd 1.7 already." in diagnosis.output
    assert "Mended: [upgrade] With kubelet 1.35.0" in mend.output
    assert "pod-infra" not in node.read(f"/proc/{node.pid('kubelet')}/cmdline")
    assert result["upgrade"] == {"to": "kubelet=1.35", "verdict": "ready", "reason": ""}
    assert node.running_containers() == containers


@thorough
def test_a_running_image_with_the_label_of_schema_1_is_found(lab, start_node):
    """The label stands in for a real conversion, since no registry here has such an image."""
    node = start_node(Spec("containerd-1.7", kubelet="1.34", workload=True))
    label = "io.containerd.image/converted-docker-schema1=sha256:1"
    node.run(f"ctr --namespace k8s.io images label {PRELOADED_APP} {label}")

    result = lab.module(node, "nodemend.k8s.diagnose", {"upgrade_to": "containerd=2.1"})["node"]

    assert PRELOADED_APP in [each["evidence"] for each in upgrade_errors(result)]
