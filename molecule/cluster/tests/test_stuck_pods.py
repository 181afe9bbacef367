"""From stuck pods to their causes, with exactly the roles of docs/rbac."""

import base64
import json
import secrets
import shlex
from contextlib import contextmanager

import pytest

from lab import Spec, registry
from lab.cluster import IMAGE, manifests
from lab.cluster.api import is_ready
from molecule.cluster.tests.support import CONFIG, documented_roles, fragile
from tests.thoroughness import thorough

PRIVATE = "basic.test/app:1"
PASSWORD = registry.USERS["alice"]
WRONG = "wrong-Heron4-basalt"
SECRETS = ["regcred", "wrong", "absent", "opaque", "elsewhere", "garbled", "legacy", "glob"]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(name, kind, key, content):
    data = {key: encoded(json.dumps(content))}
    metadata = {"name": name}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": kind, "data": data}


def config_json(name, auths):
    return secret(name, "kubernetes.io/dockerconfigjson", ".dockerconfigjson", {"auths": auths})


def all_secrets():
    login = {"username": "alice", "password": PASSWORD}
    return [
        manifests.pull_secret("regcred", "basic.test"),
        manifests.pull_secret("unlisted", "basic.test", password=WRONG),
        manifests.pull_secret("wrong", "basic.test", password=WRONG),
        manifests.pull_secret("elsewhere", "basic.test:443"),
        secret("opaque", "Opaque", ".dockerconfigjson", {"auths": {"basic.test": login}}),
        config_json("garbled", {"basic.test": {"auth": encoded("no colon")}}),
        secret(
            "legacy", "kubernetes.io/dockercfg", ".dockercfg", {"https://basic.test/v1/": login}
        ),
        config_json("glob", {"*.test/ap": login}),
    ]


def pod(name, node, image, *names, **spec):
    spec = {
        "nodeName": node,
        "containers": [{"name": "app", "image": image}],
        "imagePullSecrets": [{"name": each} for each in names],
        "terminationGracePeriodSeconds": 1,
        **spec,
    }
    metadata = {"name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def states(cluster, namespace):
    """Return why each pod waits, or `running`."""
    found = {}
    for each in cluster.get("pods", "--namespace", namespace):
        status = each["status"]
        containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        reasons = [c["state"]["waiting"]["reason"] for c in containers if "waiting" in c["state"]]
        found[each["metadata"]["name"]] = reasons[0] if reasons else containers and "running"
    return found


def settled(cluster, namespace, count):
    def have_all_tried():
        found = states(cluster, namespace)
        tried = [state for state in found.values() if state and state != "ContainerCreating"]
        return found if len(tried) == count and "PodInitializing" not in tried else None

    return cluster.wait_until(have_all_tried, f"{count} pods to try their images")


def verdicts(run):
    """Return each pod's verdict, and then the codes of its causes."""
    return {
        name.partition("/")[2]: (entry["verdict"], *(cause["code"] for cause in entry["causes"]))
        for entry in run.report["pods"]
        for name in entry["names"]
    }


def messages(run, name):
    [entry] = [each for each in run.report["pods"] if f'/{name}"' in json.dumps(each["names"])]
    return " ".join(cause["message"] for cause in entry["causes"])


def assert_no_secret(run, nodes):
    written = "".join(path.read_text() for path in run.report_dir.iterdir())
    assert_no_secret_in(run.output + written, nodes)


def assert_no_secret_in(shown, nodes):
    spellings = [text for each in (PASSWORD, WRONG) for text in (each, encoded(f"alice:{each}"))]
    assert not [text for text in spellings if text in shown]
    patterns = "\n".join(spellings)
    for node in nodes:
        places = "/etc /run /tmp /root /var/lib/nodemend /var/lib/kubelet /var/log /var/tmp"
        # The lab shares its own compiled code with the nodes, and that has its passwords.
        search = f"grep -rlsF -D skip --exclude-dir=rootfs --exclude-dir=nodemend-lab -f - {places}"
        assert node.run(search, stdin=patterns.encode(), check=False).stdout == ""
        assert not [text for text in spellings if text in node.journal()]


@pytest.fixture
def account(cluster, relay, namespace, tmp_path):
    """Give the documented account these roles, with the test's namespace and secrets in them."""
    granted = []

    def with_roles(*names):
        text = documented_roles(*names).replace("namespace: shop", f"namespace: {namespace}")
        granted.append(text.replace("[regcred]", json.dumps(SECRETS)))
        roles = documented_roles("nodes") + granted[-1]
        return str(cluster.kubeconfig_for(roles, tmp_path / "kubeconfig", relay))

    yield with_roles
    for text in granted:
        cluster.kubectl("delete", "--filename=-", input=text)


@pytest.fixture
def worker(cluster):
    return cluster.nodes["worker21"]


@contextmanager
def undone(lab, nodes):
    """Yield the id for a change, which is rolled back."""
    change = {"nodemend_change": f"pods-{secrets.token_hex(3)}"}
    try:
        yield change
    finally:
        consent = {"nodemend_allow_disruption": True}
        lab.playbook("playbooks/rollback.yml", nodes, change | consent, quiet=True)
        for node in nodes:
            node.run("ctr -n k8s.io images ls -q | grep -v '^sha256' | grep '^[a-z]*\\.test' "
                     "| grep -E '^(basic|private)' | xargs -r ctr -n k8s.io images rm")  # fmt: skip


def diagnose(lab, nodes, kubeconfig, *args, **variables):
    given = {f"nodemend_{name}": value for name, value in variables.items()}
    return lab.playbook(
        "playbooks/diagnose.yml", nodes, {"nodemend_kubeconfig": kubeconfig, **given}, args
    )


def test_a_nodes_fault_is_told_with_the_pods_faults_behind_it(
    lab, cluster, namespace, account, worker
):
    here, there = cluster.name_of(worker), cluster.name_of("worker16")
    pods = [
        pod("right", here, PRIVATE, "regcred"),
        pod("absent", here, PRIVATE, "absent"),
        pod("none", here, PRIVATE),
        pod("tag", here, "private.test/app:never"),
        pod("invalid", here, "{{ 6 * 7 }}/App:1"),
        pod("far", there, PRIVATE, "regcred"),
    ]
    cluster.apply([*all_secrets(), *pods], namespace)
    kubeconfig = account("pods", "pull-secret")
    settled(cluster, namespace, len(pods))
    images = worker.images()

    run = diagnose(lab, [worker], kubeconfig, "-vvvv")

    assert verdicts(run) == {
        "right": ("node", "untrusted-ca"),
        "absent": ("node", "untrusted-ca", "pull-secret"),
        "none": ("node", "untrusted-ca", "pull-secret"),
        "tag": ("node", "untrusted-ca", "image-not-found"),
        "invalid": ("pod", "pod-spec"),
        "far": ("not_examined",),
    }
    assert f"{namespace}/right" in run.output.rpartition("Stuck pods of the cluster: 6")[2]
    assert "{{ 6 * 7 }}/App:1" in run.output
    assert worker.images() == images
    assert_no_secret(run, [worker])


@thorough
def test_each_secret_is_judged_as_the_kubelet_judges_it(lab, cluster, namespace, account, worker):
    here = cluster.name_of(worker)
    always = {"containers": [{"name": "app", "image": PRIVATE, "imagePullPolicy": "Always"}]}
    lists = {name: [name] for name in [*SECRETS, "unlisted"]}
    lists |= {"none": [], "second": ["wrong", "regcred"], "spoilt": ["regcred", "garbled"]}
    pods = [pod(name, here, PRIVATE, *names, **always) for name, names in lists.items()]
    pods += [
        pod("tag", here, "basic.test/app:never", "regcred"),
        pod("init", here, IMAGE, initContainers=[{"name": "i", "image": "basic.test/arm-only:1"}],
            imagePullSecrets=[{"name": "regcred"}]),
        pod("never", here, "", containers=[
            {"name": "app", "image": "local.test/built:1", "imagePullPolicy": "Never"}]),
    ]  # fmt: skip
    kubeconfig = account("pods", "pull-secret")
    trust = {"nodemend_registry": "basic.test", "nodemend_ca": str(registry.CA)}
    with undone(lab, [worker]) as change:
        assert lab.playbook("playbooks/fix_insecure_registry.yml", [worker], trust | change).ok
        cluster.apply([*all_secrets(), *pods], namespace)
        found = settled(cluster, namespace, len(pods))
        run = diagnose(lab, [worker], kubeconfig, "-vvvv", namespace=namespace)

    running = {name for name, state in found.items() if state == "running"}
    assert running == {"regcred", "legacy", "glob", "second"}
    of_secrets = ("wrong", "absent", "opaque", "elsewhere", "garbled", "spoilt", "none")
    assert verdicts(run) == dict.fromkeys(of_secrets, ("pod", "pull-secret")) | {
        "unlisted": ("unknown",),
        "tag": ("pod", "image-not-found"),
        "init": ("pod", "wrong-platform"),
        "never": ("pod", "pod-spec"),
    }
    assert "refuses the login in the pull secret" in messages(run, "wrong")
    assert "does not exist" in messages(run, "absent")
    assert "has the type Opaque" in messages(run, "opaque")
    assert "only for basic.test:443" in messages(run, "elsewhere")
    assert "is malformed" in messages(run, "spoilt")
    assert not [cause for cause in run.report["causes"] if "remedy" in cause]
    assert_no_secret(run, [worker])


@thorough
@pytest.mark.parametrize("with_cluster", [True, False])
def test_the_printed_mend_command_makes_a_deployment_run(
    lab, cluster, namespace, account, with_cluster
):
    workers = list(cluster.workers.values())
    web = manifests.deployment("web", PRIVATE, 2, imagePullSecrets=[{"name": "regcred"}])
    other = pod("other", cluster.name_of("worker21"), "registry.test:5000/app:2")
    cluster.apply([*all_secrets(), web, other], namespace)
    kubeconfig = account("changes", "pods", "pull-secret")
    settled(cluster, namespace, 3)

    run = diagnose(lab, workers, kubeconfig, workload="deploy/web")
    assert list(verdicts(run).values()) == [("node", "untrusted-ca")] * 2
    [printed] = [line for line in run.output.splitlines() if "playbooks/mend.yml" in line]
    words = shlex.split(printed)
    options = words[words.index("playbooks/mend.yml") + 1 :]
    if not with_cluster:
        options = options[:2]

    with undone(lab, workers) as change:
        given = {"nodemend_ca": str(registry.CA), **change}
        mended = lab.playbook("playbooks/mend.yml", workers, given, [*options, "-vvvv"])
        assert mended.ok
        for node in mended.report["nodes"].values():
            assert node["proof"] == ("pulled" if with_cluster else "reached")
            assert node["mended"] == ["untrusted-ca"]
            # Without the cluster, the other pods' failures are found in the journal.
            assert not {"unauthorized", "pull-secret"} & set(node["left_to_do"])
            assert not (with_cluster and node["left_to_do"])
        cluster.wait_for_pods(namespace, "web", 2)
        assert_no_secret(mended, workers)
        cluster.kubectl("delete", "deployment,pods", "--all", "--force", "--namespace", namespace)


@thorough
def test_a_pods_own_fault_does_not_undo_the_fix_of_its_node(
    lab, cluster, namespace, account, worker
):
    cluster.apply([*all_secrets(), pod("a", cluster.name_of(worker), PRIVATE, "wrong")], namespace)
    kubeconfig = account("changes", "pods", "pull-secret")
    settled(cluster, namespace, 1)
    report = diagnose(lab, [worker], kubeconfig).report_dir / "report.json"

    with undone(lab, [worker]) as change:
        given = {"diagnosis": str(report), "kubeconfig": kubeconfig, "ca": str(registry.CA)}
        given = {f"nodemend_{name}": value for name, value in given.items()}
        node = lab.playbook("playbooks/mend.yml", [worker], given | change).report["nodes"]

    assert node[worker.name]["status"] == "changed"
    assert node[worker.name]["mended"] == ["untrusted-ca"]
    assert node[worker.name]["left_to_do"] == ["pull-secret"]


@thorough
def test_a_pull_secret_proves_a_fix_and_is_stored_nowhere(lab, cluster, namespace, account, worker):
    cluster.apply(all_secrets(), namespace)
    kubeconfig = account("changes", "pull-secret")
    images = worker.images()

    def fix(name, change):
        given = {"kubeconfig": kubeconfig, "image": PRIVATE, "ca": str(registry.CA)}
        given |= {"pull_secret": f"{namespace}/{name}"}
        given = {f"nodemend_{name}": value for name, value in given.items()} | change
        return lab.playbook("playbooks/fix_insecure_registry.yml", [worker], given, ["-vvvv"])

    with undone(lab, [worker]) as change:
        for name, words in {
            "wrong": "does not grant this",
            "absent": "does not exist",
            "elsewhere": "has no login for basic.test",
            "unlisted": "may not get it",
        }.items():
            refused = fix(name, change)
            assert refused.report["nodes"][worker.name]["status"] == "refused"
            assert words in refused.output
        run = fix("regcred", change)
        assert run.report["nodes"][worker.name]["proof"] == "pulled"
        assert worker.images() == images
        assert not worker.pull(PRIVATE).ok
        assert_no_secret(run, [worker])

        secret_name = f"{namespace}/regcred"
        run = diagnose(lab, [worker], kubeconfig, image=PRIVATE, pull_secret=secret_name, pull=True)
        assert f"has just pulled {PRIVATE}" in run.output
        assert "pods were not read" in run.output
        assert worker.images() == images


@thorough
def test_docker_gets_the_secret_with_its_request(lab, cluster, namespace, account, start_node):
    builder = start_node(Spec("docker-26"), "builder")
    cluster.apply(all_secrets(), namespace)
    given = {"image": PRIVATE, "ca": str(registry.CA), "pull_secret": f"{namespace}/regcred"}
    given = {f"nodemend_{name}": value for name, value in given.items()}
    given["nodemend_kubeconfig"] = account("changes", "pull-secret")
    nodes = [builder, cluster.nodes["worker16"]]
    images = builder.images()

    with undone(lab, nodes[1:]) as change:
        run = lab.playbook("playbooks/fix_insecure_registry.yml", nodes, given | change, ["-vvvv"])

    assert [node["proof"] for node in run.report["nodes"].values()] == ["pulled", "pulled"]
    assert builder.images() == images
    assert not builder.pull(PRIVATE).ok
    assert_no_secret(run, nodes)


@thorough
def test_pods_without_a_sandbox_get_the_nodes_cause(lab, cluster, namespace, account, worker):
    here = cluster.name_of(worker)
    unmounted = {"volumes": [{"name": "v", "configMap": {"name": "absent"}}]}
    unmounted["containers"] = [
        {"name": "app", "image": IMAGE, "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    ]
    kubeconfig = account("pods")

    def have_both_failed():
        events = cluster.get("events", "--namespace", namespace)
        return {"FailedCreatePodSandBox", "FailedMount"} <= {each["reason"] for each in events}

    plugin = worker.run("ls /opt/cni/bin/ptp /usr/lib/cni/ptp", check=False).stdout.split()[0]
    worker.run(f"mv {plugin} /root/ptp")
    try:
        cluster.apply([pod("a", here, IMAGE), pod("b", here, IMAGE, **unmounted)], namespace)
        cluster.wait_until(have_both_failed, "a sandbox and a mount to fail")
        run = diagnose(lab, [worker], kubeconfig, namespace=namespace)
        of_mount = diagnose(lab, [worker], kubeconfig, workload="pod/b")
    finally:
        worker.run(f"mv /root/ptp {plugin}")

    assert verdicts(run) == {"a": ("node", "pod-start")}
    assert "ptp" in messages(run, "a")
    assert verdicts(of_mount) == {"b": ("other",)}
    assert "(FailedMount)" in of_mount.output


@thorough
def test_what_does_not_exist_is_an_error_and_health_is_said(lab, cluster, account, worker):
    kubeconfig = account("pods")

    assert "There are no stuck pods among" in diagnose(lab, [worker], kubeconfig).output
    of_proxy = diagnose(lab, [worker], kubeconfig, workload="ds/kube-proxy")
    assert (
        "among the 3 pods of daemonset/kube-proxy in the namespace kube-system" in of_proxy.output
    )
    for variables, words in [
        ({"namespace": "absent"}, "has no namespace absent"),
        ({"workload": "cj/absent", "namespace": "default"}, "There is no cronjob/absent"),
    ]:
        run = diagnose(lab, [worker], kubeconfig, **variables)
        assert not run.ok
        assert words in run.output


@thorough
def test_a_pod_that_has_run_and_lost_its_sandbox_is_held_up_by_the_pause_image(
    lab, cluster, namespace, account
):
    with fragile(cluster.nodes["worker16"]) as node:
        cluster.apply([pod("cart", cluster.name_of(node), IMAGE)], namespace)
        cluster.wait_for_pods(namespace, "cart", 1)
        setting = (
            '[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "down.test:5999/pause:1"\n'
        )
        node.write(CONFIG, node.read(CONFIG) + setting)
        node.restart("containerd")
        failures = ("events", "--field-selector=reason=FailedCreatePodSandBox", "-n", namespace)
        cluster.wait_until(lambda: cluster.get(*failures), "the sandbox to fail")
        cluster.wait_until(
            lambda: not is_ready(cluster.get("pod", "cart", "-n", namespace)), "the pod's status"
        )

        run = diagnose(lab, [node], account("pods"), namespace=namespace)

    assert verdicts(run)["cart"][:2] == ("node", "pause-image")
