import pytest

from tests.unit.ca_trust.trust_node import DROP_IN, OWN, UNIT, URL, TrustNode
from tests.unit.planning.fake_node import STARTED, codes, daemon, error_of
from tests.unit.planning.kubelets import kubelet
from tests.unit.probe.pki import ROOT

FOR_AGENT = {"ca": ROOT.pem, "service": "agent", "scope": "service"}
RHEL = {"marker": "/etc/pki/ca-trust/source/anchors/x", "program": "update-ca-trust"}


@pytest.mark.parametrize(
    ("node", "env"),
    [
        ({}, {"SSL_CERT_FILE": f"{OWN}/bundle.pem"}),
        (RHEL, {"SSL_CERT_DIR": OWN}),
        (
            {"unit": "Environment=SSL_CERT_FILE=/a.pem"},
            {"SSL_CERT_FILE": "/a.pem", "SSL_CERT_DIR": f"/etc/ssl/certs:/etc/pki/tls/certs:{OWN}"},
        ),
        ({"unit": "Environment=SSL_CERT_DIR=/a"}, {"SSL_CERT_DIR": f"/a:{OWN}"}),
        (
            {"unit": "EnvironmentFile=/e", "files": {"/e": "SSL_CERT_DIR=/a\n"}},
            {"SSL_CERT_DIR": f"/a:{OWN}"},
        ),
        (
            {
                "unit": "EnvironmentFile=/e/*",
                "files": {"/e/1": "SSL_CERT_DIR=/a\n", "/e/.1": "SSL_CERT_FILE=/b\n"},
            },
            {"SSL_CERT_DIR": f"/a:{OWN}"},
        ),
        (
            {"env": {"https_proxy": "http://proxy.test"}},
            {"SSL_CERT_FILE": f"{OWN}/bundle.pem", "https_proxy": "http://proxy.test"},
        ),
    ],
)
def test_the_service_keeps_the_roots_that_it_had(node, env):
    node = TrustNode(**node)
    files = dict(node.files)
    assert node.trust(**FOR_AGENT, endpoints=URL)["actions"] == [
        "systemctl daemon-reload",
        "restart agent.service",
    ]
    assert node.work["proofs"][0]["env"] == env
    node.service["env"] = env
    assert node.trust(**FOR_AGENT)["status"] == "ok"
    node.trust(**FOR_AGENT, state="absent")
    assert node.files == files


def test_a_usual_service_costs_two_executions():
    node = TrustNode()
    assert (node.trust(**FOR_AGENT, endpoints=URL)["status"], node.executions) == ("changed", 2)


@pytest.mark.parametrize(
    ("node", "options", "words"),
    [
        ({"unit": "UnsetEnvironment=SSL_CERT_FILE"}, {}, "cannot add to"),
        ({"env": {"SSL_CERT_DIR": "/set/by/a/wrapper"}}, {}, "cannot add to"),
        (
            {"unit": "Environment=SSL_CERT_FILE=/a SSL_CERT_DIR=/b"},
            {"scope": "host"},
            "does not read the host's",
        ),
        ({}, {"service": "agnet"}, "no agnet.service"),
    ],
)
def test_refusals(node, options, words):
    assert words in error_of(TrustNode(**node).trust(**FOR_AGENT | options))


@pytest.mark.parametrize(
    ("state", "started", "was_down"),
    [
        ("active", STARTED, False),
        ("active", 3 * STARTED - 1, True),
        ("active", None, True),
        ("activating", None, True),
        ("failed", None, True),
    ],
)
def test_an_undo_demands_health_only_of_a_service_that_had_it(state, started, was_down):
    node = TrustNode(state=state, started=started)
    node.trust(**FOR_AGENT)
    forward, undo = node.work["activations"][-1], node.work["undo_activations"][-1]
    assert (forward["was_down"], forward["checks"][0]["steady"]) == (False, 3)
    assert undo["was_down"] == was_down


def test_a_oneshot_service_need_not_stay_up():
    node = TrustNode(unit="Type=oneshot", state="failed")
    node.trust(**FOR_AGENT)
    assert node.work["activations"][-1]["checks"] == []


def test_a_stopped_service_is_not_started():
    node = TrustNode(state="inactive")
    result = node.trust(**FOR_AGENT)
    assert (result["status"], result["actions"]) == ("pending", ["systemctl daemon-reload"])
    assert node.work["record"]["left_alone"] == ["agent.service"]


def test_an_unread_edit_of_the_services_unit_needs_consent():
    node = TrustNode(unit="LimitNOFILE=9")
    node.edited_since_start.add(UNIT)
    assert f"whatever was changed in {UNIT}" in error_of(node.trust(**FOR_AGENT))


def test_a_stopped_runtime_is_left_alone_by_a_rollback_too():
    node = TrustNode(daemon("docker", "28.0.0", state="inactive"))
    assert node.trust(ca=ROOT.pem, service="docker")["status"] == "pending"
    assert node.work["undo_activations"] == []


def test_baking_an_image_does_not_use_systemd():
    result = TrustNode().trust({"activate": False, "prove": False}, **FOR_AGENT)
    assert (result["status"], result["actions"]) == ("pending", [])
    assert DROP_IN in result["files"]


def test_a_service_that_is_older_than_the_ca_is_restarted():
    node = TrustNode()
    written = node.trust(ca=ROOT.pem)["files"]
    node.refresh()
    assert node.trust(ca=ROOT.pem, service="agent")["actions"] == []
    node.edited_since_start.update(written)
    assert node.trust(ca=ROOT.pem, service="agent")["actions"] == ["restart agent.service"]


def test_files_are_removed_after_their_service():
    node = TrustNode()
    files = dict(node.files)
    node.trust(**FOR_AGENT)
    node.service["id"] = "another.service"
    assert node.trust(**FOR_AGENT, state="absent")["actions"] == ["systemctl daemon-reload"]
    assert node.files == files


def test_a_runtime_is_not_restarted_over_its_containers():
    node = TrustNode(daemon("docker", "28.0.0", live={"containers": 2}))
    result = node.trust(ca=ROOT.pem, service="docker")
    assert codes(result) == ["disruption"]
    assert "stops 2 running containers" in error_of(result)
    result = node.trust({"allow_disruption": True}, ca=ROOT.pem, service="docker")
    assert result["actions"][1:] == ["restart docker.service"]


def test_a_kubelet_is_restarted_with_a_kubelets_checks():
    edited = TrustNode(
        kubelet("1.34.3", "--v=1", text="[Service]\nExecStart=/usr/bin/kubelet --v=9\n")
    )
    assert "earlier edit of --v" in error_of(edited.trust(ca=ROOT.pem, service="kubelet"))
    node = TrustNode(kubelet("1.34.3"))
    assert node.trust(ca=ROOT.pem, service="kubelet")["actions"][1:] == ["restart kubelet.service"]
    assert node.work["activations"][0]["checks"][0]["health_port"] == 10248


def test_a_masked_service_settles():
    node = TrustNode(state="inactive")
    node.answers["service"] = lambda question: (
        node.service | {"unit": node.service["unit"] | {"files": []}}
    )
    assert [node.trust(**FOR_AGENT)["changed"] for _run in range(2)] == [True, False]


def test_an_unreadable_unit_is_named_on_removal_too():
    node = TrustNode(files={UNIT: "[Service]\n".encode("utf-16")})
    node.trust(ca=ROOT.pem)
    assert f"{UNIT}, line 1" in error_of(node.trust(ca=ROOT.pem, service="agent", state="absent"))
