"""Whose fault holds a pod up, where its login goes, and what `mend` makes of it."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.cluster_facts import ClusterFacts
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.settings import Settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._mending.diagnosis import read_nodes
from ansible_collections.nodemend.k8s.plugins.plugin_utils._mending.supplies import Demand
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    apply,
    diagnose,
    fix_insecure_registry,
    mend,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report import report as reports
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.commands import Commands

from tests.unit.diagnosis.support import CERTS, CONFIG, CRI, USES_HOSTS, faults, severities_of, told
from tests.unit.planning.fake_node import error_of, fields
from tests.unit.pods.support import (
    CA,
    IMAGE,
    PASSWORD,
    TRUSTING,
    cluster,
    encoded,
    flawed,
    node,
    passwords_in,
    secret,
    stuck,
)

WRONG = secret("wrong", "wrong-password")
PLAIN = "plain.test:5000"
AUTHS = {name: {"auth": encoded(f"alice:{PASSWORD}")} for name in ("basic.test", PLAIN)}
KUBELETS_LOGIN = {"/var/lib/kubelet/config.json": json.dumps({"auths": AUTHS})}
REFUSED = f'E0101 PullImage "{IMAGE}" failed: failed to pull image "{IMAGE}": 401 Unauthorized'


def run(playbook, fake, facts, check_mode=False, **variables):
    requests = playbook.requests(fields(variables, "nodemend_"))
    result = fake.run(*requests, cluster=facts, check_mode=check_mode)
    assert PASSWORD not in json.dumps(result)
    return result


def verdicts(result):
    return {
        entry["names"][0].removeprefix("shop/"): (
            entry["verdict"],
            *(cause["code"] for cause in entry["causes"]),
        )
        for entry in result["pods"]
    }


def remedies(result):
    return [each["remedy"] for each in result["findings"] if "remedy" in each]


def pulls(fake):
    return [check for check in fake.work["proofs"] if check["type"] == "pull"]


def with_secret(given):
    return ClusterFacts("node-1", pull_secret=given)


def mended(fake, diagnosed_with, facts, **variables):
    result = flow.prepare(
        fake, Settings("d", cluster=diagnosed_with), diagnose.requests(fields({})), []
    ).result
    commands = Commands(["inventory"], "playbooks", ["a"], Path("unused"))
    document = reports.build("diagnose", "d", False, {"a": result}, commands).document
    [diagnosis] = read_nodes(json.loads(json.dumps(reports.statistics(document)))).values()
    mending = mend.read_mending(
        fields(variables, "nodemend_"), diagnosis, Demand.of(diagnosis.runs)
    )
    prepare = partial(mending.prepare, fake, Settings("test", cluster=facts), [])
    return flow.carry_out(fake, prepare(), prepare).as_dict()


def test_pods_of_one_image_are_judged_by_their_own_secrets():
    facts = cluster(
        stuck("right", secret()),
        stuck("second", WRONG, secret()),
        stuck("wrong", WRONG),
        stuck("none"),
        stuck("absent", flawed("missing")),
        stuck("elsewhere", secret(key="other.test")),
        stuck("spoilt", secret(), flawed("malformed")),
        stuck("forbidden", WRONG, flawed("unread")),
        stuck("tag", secret(), image="basic.test/app:never"),
        stuck("public", flawed("missing"), image="open.test/app:1"),
    )
    fake = node(log=[REFUSED])

    result = run(diagnose, fake, facts)

    of_secrets = ("wrong", "none", "absent", "elsewhere", "spoilt")
    assert verdicts(result) == dict.fromkeys(of_secrets, ("pod", "pull-secret")) | {
        "right": ("works",),
        "second": ("works",),
        "public": ("works",),
        "forbidden": ("unknown",),
        "tag": ("pod", "image-not-found"),
    }
    assert (remedies(result), fake.executions) == ([], 2)


def test_the_kubelets_own_login_is_tried_after_the_pods():
    result = run(diagnose, node(TRUSTING | KUBELETS_LOGIN), cluster(stuck("a", WRONG)))

    assert verdicts(result) == {"a": ("works",)}


def test_the_runtimes_own_login_does_not_serve_a_pod_that_brings_one():
    auth = f'[{CRI}.registry.configs."basic.test".auth]\nusername = "a"\npassword = "{PASSWORD}"\n'
    fake = node(TRUSTING | {CONFIG: USES_HOSTS + auth})

    result = run(diagnose, fake, cluster(stuck("wrong", WRONG), stuck("none")))

    assert verdicts(result) == {"wrong": ("pod", "pull-secret"), "none": ("works",)}


@pytest.mark.parametrize("image", [IMAGE, f"{PLAIN}/app:1"])
def test_a_login_that_lies_on_the_node_is_never_offered_for_a_pods_fault(image):
    fake = node(TRUSTING | {"/home/ops/.docker/config.json": json.dumps({"auths": AUTHS})})
    fake.files["/root/.docker/config.json"] = json.dumps({"auths": AUTHS}).encode()

    result = run(diagnose, fake, cluster(stuck("a", flawed("missing"), image=image)))

    assert "pull-secret" in faults(result)
    assert not [each for each in remedies(result) if "login" in json.dumps(each)]


def test_a_nodes_fault_is_told_with_what_it_hides():
    facts = cluster(stuck("right", secret()), stuck("absent", flawed("missing")), stuck("none"))

    result = run(diagnose, node({}), facts)

    assert verdicts(result) == {
        "right": ("node", "untrusted-ca"),
        "absent": ("node", "untrusted-ca", "pull-secret"),
        "none": ("node", "untrusted-ca", "pull-secret"),
    }
    assert "shop/regcred was not tried" in told(result, "not-checked")


def test_no_probe_takes_a_login_to_plain_http_a_mirror_or_an_unverified_server():
    mirrored = {f"{CERTS}/basic.test/hosts.toml": '[host."https://mirror.test"]\n'}
    plain = stuck("b", secret(key=PLAIN), image=f"{PLAIN}/app:1")
    fake = node(mirrored)

    run(diagnose, fake, cluster(stuck("a", secret()), plain))

    with_login = {(each["url"], each.get("verify")) for each in fake.probed if passwords_in(each)}
    assert with_login == {("https://basic.test/v2", None), (f"https://{PLAIN}/v2", None)}
    assert {"https://mirror.test/v2", f"http://{PLAIN}/v2"} <= {x["url"] for x in fake.probed}


def test_the_same_login_in_many_namespaces_is_one_try_and_other_images_have_a_limit():
    same = [stuck(f"same{n}", replace(secret(), name=f"team{n}/regcred")) for n in range(50)]
    others = [stuck(f"other{n}", image=f"open.test/app:{n}") for n in range(21)]
    fake = node()
    reach, asked = fake.answers["reach"], set()
    fake.answers["reach"] = lambda question: asked.add(json.dumps(question)) or reach(question)

    result = run(diagnose, fake, cluster(*same, *others))

    assert len([each for each in asked if "basic.test" in each]) == 1
    left_out = [name for name, verdict in verdicts(result).items() if verdict != ("works",)]
    assert left_out == ["other19", "other20"]
    assert "not examined" in told(result, "not-checked")


def test_a_failure_in_the_layers_is_known_from_the_pods_words():
    words = f'failed to pull and unpack image "{IMAGE}": write /var/lib/x: no space left on device'

    result = run(diagnose, node(), cluster(stuck("a", secret(), words=words)))

    assert verdicts(result) == {"a": ("node", "disk-full")}


def test_a_logged_pull_that_no_pod_waits_for_is_only_a_note():
    line = REFUSED.replace("401 Unauthorized", "x509: certificate signed by unknown authority")

    def severities(facts):
        return severities_of(run(diagnose, node({}, [line]), facts), "untrusted-ca")

    assert severities(None) == ["error"]
    assert severities(cluster()) == ["note"]
    assert severities(cluster(is_narrowed=True)) == []


@pytest.mark.parametrize(
    ("facts", "proof", "left"),
    [
        (cluster(stuck("a", secret())), "pulled", []),
        (with_secret(secret()), "pulled", []),
        (cluster(stuck("a", WRONG)), "reached", ["pull-secret"]),
        (cluster(), "reached", []),
        (None, "reached", []),
    ],
)
def test_mend_proves_with_a_secret_that_works_and_stores_none(facts, proof, left):
    fake = node({})

    result = mended(fake, cluster(stuck("a", secret())), facts, ca=CA)

    assert (result["mended"], result["proof"]) == (["untrusted-ca"], proof)
    assert result["left_to_do"] == left
    assert not [path for path, content in fake.files.items() if b"alice" in content]


def test_mend_sees_that_a_secret_has_been_made_since():
    before = cluster(stuck("a", flawed("missing")))

    assert mended(node({}), before, cluster(stuck("a", secret())), ca=CA)["left_to_do"] == []
    assert mended(node({}), before, None, ca=CA)["left_to_do"] == ["pull-secret"]


def test_a_proof_pulls_with_the_secret_alone():
    fake = node(KUBELETS_LOGIN)

    result = run(fix_insecure_registry, fake, with_secret(secret()), image=IMAGE, ca=CA)

    assert result["proof"] == "pulled"
    assert [passwords_in(check) for check in pulls(fake)] == [[PASSWORD]]
    assert PASSWORD not in json.dumps([fake.work["steps"], fake.work["record"]])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (WRONG, "shop/wrong does not grant this"),
        (secret(key="other.test"), "has no login for basic.test, only for other.test"),
        (secret(key="basic.test/team"), "has no login for basic.test/app"),
    ],
)
def test_a_secret_that_does_not_serve_is_refused_even_if_the_node_has_a_login(given, words):
    fake = node(KUBELETS_LOGIN)

    result = run(fix_insecure_registry, fake, with_secret(given), True, image=IMAGE, ca=CA)

    assert words in error_of(result)


def test_a_secret_goes_over_plain_http_only_once_the_node_has_been_told_to():
    fake = node()
    facts = with_secret(secret(key=PLAIN))
    image = f"{PLAIN}/app:1"

    assert "not lowered unasked" in error_of(run(fix_insecure_registry, fake, facts, image=image))
    run(fix_insecure_registry, fake, facts, image=image, transport="http")

    assert not [each for each in fake.probed if passwords_in(each)]
    assert PASSWORD not in json.dumps(fake.work["preflight"])
    assert [passwords_in(check) for check in pulls(fake)] == [[PASSWORD]]


def test_a_secret_does_not_vouch_for_the_pause_image():
    fake = node(TRUSTING | {CONFIG: f'{USES_HOSTS}[{CRI}]\nsandbox_image = "{IMAGE}"\n'})
    facts = with_secret(secret())

    entry = {"name": "basic.test", "image": IMAGE}
    assert "pause image without" in told(
        run(apply, fake, facts, registries=[entry]), "unused-login"
    )
    assert PASSWORD not in json.dumps(fake.work)
    assert "pause-image" in faults(run(diagnose, fake, facts, image=IMAGE))
    assert not [each for each in fake.probed if passwords_in(each)]


def test_diagnose_judges_a_named_image_by_the_secret():
    assert "shop/regcred" in told(
        run(diagnose, node(), with_secret(secret()), image=IMAGE), "pull-works"
    )
    assert faults(run(diagnose, node(), with_secret(WRONG), image=IMAGE)) == ["pull-secret"]
    refused = run(diagnose, node(), with_secret(secret(key="other.test")), image=IMAGE)
    assert "has no login for basic.test/app" in error_of(refused)


def test_diagnose_lends_the_secret_to_the_inventorys_images_or_says_that_it_is_unused():
    facts = with_secret(WRONG)
    entry = {"name": "basic.test", "image": IMAGE}

    assert "pull-secret" in faults(run(diagnose, node(), facts, registries=[entry]))
    assert "shop/wrong was not used" in told(run(diagnose, node(), facts), "unused-login")
