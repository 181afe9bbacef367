import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.kubelet_args.audit import (
    audit_kubelet,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.kubelet_args.change import (
    KubeletArgs,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._planning.kubelet import Kubelet

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of
from tests.unit.planning.kubelets import ANSWERS, UNIT, Audit, kubelet

BROKEN = (
    "[Service]\n"
    "ExecStart=/usr/bin/kubelet \\\n"
    "  --v=2 \\ #why\n"
    "  --a=1 \\ \n"
    "  --b=2 \\ \n"
    "Restart=always\n"
)
AUDIT = Audit(
    lambda plan: audit_kubelet(plan, Kubelet(plan.before, plan.snapshot.of_kind("kubelet")[0]))
)


def node_with(*daemons, files=None):
    return FakeNode(*daemons, files=files, answers=ANSWERS)


def test_flags_are_set_removed_and_confirmed_in_two_executions():
    node = node_with(kubelet("1.34.3", "--v=2", "--old=1", "--gone"))
    flags = {
        "--max_pods": 200,
        "fail-swap-on": False,
        "cluster-dns": ["192.0.2.10", "192.0.2.11"],
        "old": None,
    }

    result = node.run(KubeletArgs(flags, ["gone"]))

    added = ["--max-pods=200", "--fail-swap-on=false", "--cluster-dns=192.0.2.10,192.0.2.11"]
    assert node.text(UNIT) == f"[Service]\nExecStart=/usr/bin/kubelet --v=2 {' '.join(added)}\n"
    [restart] = node.work["activations"]
    health, confirmation = restart["checks"]
    assert (restart["daemon_reload"], health["health_port"]) == (True, 10248)
    assert (confirmation["has"], confirmation["lacks"]) == (added, ["--gone", "--old"])
    assert (node.executions, result["flag_sources"]["max-pods"]) == (2, f"{UNIT}:2")


@pytest.mark.parametrize(
    "flags", [["--v", "2", "--fail_swap_on"], ["--v=1", "--fail-swap-on=true", "-v=2"]]
)
def test_another_spelling_of_the_wanted_value_changes_nothing(flags):
    node = node_with(kubelet("1.34.3", *flags))
    assert node.run(KubeletArgs({"v": 2, "fail-swap-on": True}))["status"] == "ok"
    assert node.executions == 1


def test_of_repeats_only_the_winner_is_edited_unless_they_add_up():
    node = node_with(
        kubelet("1.34.3", "--v=1", "--cluster-dns=192.0.2.1", "--v=2", "--cluster-dns=192.0.2.2")
    )
    node.run(KubeletArgs({"v": 3, "cluster-dns": "192.0.2.2"}))
    assert node.text(UNIT).endswith("kubelet --v=1 --v=3 --cluster-dns=192.0.2.2\n")


def test_several_requests_share_one_restart_and_may_not_disagree():
    node = node_with(kubelet("1.34.3"))
    assert "different things of --v" in error_of(
        node.run(KubeletArgs({"v": 1}), KubeletArgs({"v": 2}))
    )
    assert node.run(KubeletArgs({"v": 1}), KubeletArgs({"max-pods": 9}))["actions"] == [
        "restart kubelet.service"
    ]
    assert node.work["activations"][0]["checks"][-1]["has"] == ["--v=1", "--max-pods=9"]


@pytest.mark.parametrize("check_mode", [False, True])
def test_an_unknown_flag_is_refused_with_the_nearest(check_mode):
    node = node_with(kubelet("1.34.3"))
    result = node.run(KubeletArgs({"max-pod": 1}), check_mode=check_mode)
    assert "no flag --max-pod. kubelet 1.34.3 Did you mean --max-pods?" in error_of(result)
    assert node.work is None


def test_the_kubelet_that_the_unit_starts_is_the_one_asked():
    asked = []

    def accept(question):
        asked.append(question["argv"])
        return {"rc": 0, "stdout": "", "stderr": ""}

    answers = {"program": lambda question: "/usr/local/bin/kubelet", "command": accept}
    FakeNode(kubelet("1.34.3"), answers=answers).run(KubeletArgs({"v": 1}))
    assert asked[-1] == ["/usr/bin/kubelet", "--v=1", "--help"]


def test_right_files_under_a_kubelet_that_contradicts_them_take_a_restart():
    node = node_with(
        kubelet("1.34.3", "--v=1", text="[Service]\nExecStart=/usr/bin/kubelet --v=2\n")
    )
    result = node.run(KubeletArgs({"v": 2}))
    assert (result["files"], result["actions"]) == ([], ["restart kubelet.service"])


def test_a_drop_in_that_systemd_has_not_loaded_is_a_pending_edit():
    found = kubelet("1.34.3", "--v=1")
    found["unit"] |= {"needs_daemon_reload": True, "unloaded_drop_ins": [f"{UNIT}.d/new.conf"]}
    drop_in = "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --v=1 --max-pods=7\n"
    node = node_with(found, files={f"{UNIT}.d/new.conf": drop_in})
    assert codes(node.run(AUDIT)) == ["stale-daemon"]
    assert "earlier edit of --max-pods" in error_of(node.run(KubeletArgs({"v": 2})))
    assert node.run(KubeletArgs({"v": 2}), allow_disruption=True)["files"] == [f"{UNIT}.d/new.conf"]


def test_the_last_of_the_files_that_a_wildcard_names_is_edited():
    text = "[Service]\nEnvironmentFile=-/etc/kubelet.d/*.env\nExecStart=/usr/bin/kubelet $ARGS\n"
    files = {
        f"/etc/kubelet.d/{name}": f"ARGS=--v={name[0]}\n"
        for name in ("1.env", "2.env", "3.env.old")
    }
    node = node_with(kubelet("1.34.3", "--v=2", text=text), files=files)
    assert node.run(KubeletArgs({"v": 4}))["files"] == ["/etc/kubelet.d/2.env"]


def test_a_specifier_is_not_a_pending_edit():
    text = "[Service]\nExecStart=/usr/bin/kubelet --hostname-override=%H\n"
    node = node_with(kubelet("1.34.3", "--hostname-override=node", text=text))
    assert codes(node.run(AUDIT)) == []
    assert node.run(KubeletArgs({"v": 2}))["status"] == "changed"


def test_a_restart_that_would_upgrade_the_kubelet_needs_consent():
    found = kubelet("1.34.3")
    found["process"]["binary_replaced"] = True
    assert "installed since it started" in error_of(node_with(found).run(KubeletArgs({"v": 2})))


def test_a_broken_continuation_is_named_and_mended_only_with_consent():
    node = node_with(kubelet("1.18.8", text=BROKEN, state="failed"))
    assert codes(node.run(AUDIT)) == ["kubelet-flag"]
    assert f"{UNIT}, line 3, which drops --a, --b" in error_of(node.run(KubeletArgs({"v": 3})))
    assert node.text(UNIT) == BROKEN

    node.run(KubeletArgs({"v": 3}), allow_disruption=True)

    mended = (
        "[Service]\n"
        "#why\n"
        "ExecStart=/usr/bin/kubelet \\\n"
        "  --v=3 \\\n"
        "  --a=1 \\\n"
        "  --b=2\n"
        "Restart=always\n"
    )
    assert node.text(UNIT) == mended
    assert node.work["undo_activations"][0]["was_down"]


def test_a_vendors_broken_continuation_is_never_mended():
    node = node_with(daemon("kubelet", "1.18.8", state="failed") | {"unit_text": BROKEN})
    assert "line 3" in error_of(node.run(KubeletArgs({"v": 3}), allow_disruption=True))


@pytest.mark.parametrize(
    ("state", "flags"), [("inactive", []), ("activating", ["--config=/not/there.yaml"])]
)
def test_a_stopped_or_unjoined_kubelet_gets_its_files_only(state, flags):
    node = node_with(kubelet("1.34.3", *flags, state=state))
    assert node.run(KubeletArgs({"v": 2}))["status"] == "pending"
    # A rollback must reach a kubelet that has been started with the new flags since.
    assert node.work["record"]["left_alone"] == ["kubelet.service"]
    assert [each["name"] for each in node.work["activations"]] == ["daemon-reload"]
    again = node.run(KubeletArgs({"v": 2}))
    assert (again["status"], again["actions"]) == ("ok", [])


@pytest.mark.parametrize(("port", "asked"), [(10300, 10300), (0, None)])
def test_health_is_asked_on_the_port_that_it_will_have(port, asked):
    node = node_with(kubelet("1.34.3"))
    node.run(KubeletArgs({"healthz-port": port}))
    assert node.work["activations"][0]["checks"][0]["health_port"] == asked
    assert node.work["undo_activations"][0]["checks"][0]["health_port"] == 10248


def test_a_flag_that_a_wrapper_adds_cannot_be_removed():
    node = node_with(kubelet("1.34.3", "--v=2", text="[Service]\nExecStart=/opt/wrapper\n"))
    assert "/opt/wrapper" in error_of(node.run(KubeletArgs({}, ["v"])))


def test_nodes_without_a_kubelet_of_their_own():
    assert (
        node_with(daemon("containerd", "1.7.24")).run(KubeletArgs({"v": 2}))["status"] == "skipped"
    )
    refusal = error_of(node_with(daemon("k3s", "1.30.0")).run(KubeletArgs({"v": 2})))
    assert "`kubelet-arg` in /etc/rancher/k3s/config.yaml" in refusal


@pytest.mark.parametrize(
    ("flags", "absent", "words"),
    [
        ({"v=2": ""}, [], "name of a kubelet flag"),
        ({"v": "1\nExecStartPre=x"}, [], "line break"),
        ({"v": {"a": 1}}, [], "must be text"),
        ({"max_pods": 1, "max-pods": 2}, [], "named twice"),
        ({"v": 1}, ["--v"], "both set and removed"),
    ],
)
def test_bad_input(flags, absent, words):
    with pytest.raises(BadInput, match=words):
        KubeletArgs(flags, absent)


@pytest.mark.parametrize(
    ("content", "is_refused"),
    [("ARGS=--v=1\r\n", True), ("ARGS=--v=2\n", True), ("", True), ("# ours\nARGS=--v=1\n", False)],
)
def test_a_byte_order_mark_hides_the_first_line_of_an_environment_file(content, is_refused):
    text = (
        "[Service]\nEnvironmentFile=/etc/k\nExecStart=/usr/bin/kubelet $ARGS $KUBELET_EXTRA_ARGS\n"
    )
    node = node_with(kubelet("1.34.3", text=text), files={"/etc/k": f"\ufeff{content}"})
    result = node.run(KubeletArgs({"v": 2}))
    assert result["status"] == ("refused" if is_refused else "changed")
    assert not is_refused or "/etc/k starts with a byte-order mark" in error_of(result)


def test_a_unit_with_no_command_is_named():
    node = node_with(kubelet("1.34.3", text="[Service]\nExecStart=\n"))
    assert f"{UNIT}: the service needs" in error_of(node.run(KubeletArgs({"v": 2})))


@pytest.mark.parametrize(("version", "found"), [(239, ["kubelet-flag"]), (252, ["stale-daemon"])])
def test_a_comment_inside_the_command_is_read_by_the_nodes_systemd(version, found):
    text = "[Service]\nExecStart=/usr/bin/kubelet --v=1 \\\n# why\n  --max-pods=7\n"
    running = kubelet("1.34.3", "--v=1", "#", "why", text=text)
    running["unit"]["systemd_version"] = version
    assert codes(node_with(running).run(AUDIT)) == found
