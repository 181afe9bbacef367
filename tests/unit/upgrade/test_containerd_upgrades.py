"""What a later containerd breaks, and the remedy that is applied beforehand."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import apply

from tests.unit.diagnosis.support import (
    CERTS,
    CONFIG,
    CRI,
    HTTP_HOSTS,
    NAME,
    USES_HOSTS,
    mirror,
    registries,
)
from tests.unit.mending.support import diagnosis_of
from tests.unit.planning.fake_node import fields
from tests.unit.upgrade.support import (
    CGROUP_V2,
    containerd,
    faults,
    judged,
    mended,
    verdict,
    with_kubelet,
)

V2 = "version = 2\n"
TO = "containerd=2.1"
RUNC = f"{CRI}.containerd.runtimes.runc"
PLAIN = mirror(NAME, f"http://{NAME}")
UNVERIFIED = f'[{CRI}.registry.configs."private.test".tls]\ninsecure_skip_verify = true\n'
HOSTS = {f"{CERTS}/{NAME}/hosts.toml": HTTP_HOSTS}
IMPORTS = f'{V2}imports = ["site.toml"]\n'
DROP_IN = "/etc/containerd/site.toml"


def runc(runtime_type="io.containerd.runc.v2", rest=""):
    return f'[{RUNC}]\nruntime_type = "{runtime_type}"\n{rest}'


SYSTEMD = runc(rest=f"[{RUNC}.options]\nSystemdCgroup = true\n")


def in_schema_1(text):
    return text.replace(CRI, "plugins.cri")


def without_internet(spec):
    return "dns" if "k8s." in spec["url"] else registries(spec)


BREAKING = {
    "a tls table": ((V2 + UNVERIFIED,), "pulls from private.test fail"),
    "schema 1": ((in_schema_1(PLAIN + UNVERIFIED),), f"pulls from {NAME} fail"),
    "a driver in schema 1": ((in_schema_1(SYSTEMD), CGROUP_V2), "from systemd to cgroupfs"),
    "a handler in schema 1": (
        (in_schema_1(runc().replace("runc", "kata")),),
        "runtime handler kata",
    ),
    "CNI in schema 1": (('[plugins.cri.cni]\nbin_dir = "/usr/lib/cni"\n',), "another directory"),
    "a byte-order mark": (("\ufeff" + V2 + UNVERIFIED,), "does not start"),
    "a mark in hosts.toml": (
        (USES_HOSTS, {path: "\ufeff" + text for path, text in HOSTS.items()}),
        f"pulls from {NAME} fail",
    ),
    "a list of directories": (
        (USES_HOSTS.replace(CERTS, f"{CERTS}:/etc/docker/certs.d"), HOSTS),
        f"pulls from {NAME} fail",
    ),
    "the shim runc.v1": ((V2 + runc("io.containerd.runc.v1"),), "its shim is gone"),
    "the first shim with systemd": (
        (f"{V2}[{CRI}]\nsystemd_cgroup = true\n" + runc("io.containerd.runtime.v1.linux"),),
        "its shim is gone",
    ),
    "a required plugin": (
        (f'{V2}required_plugins = ["io.containerd.snapshotter.v1.aufs"]\n',),
        "required_plugins",
    ),
    "a disabled plugin": (
        (f'{V2}disabled_plugins = ["io.containerd.transfer.v1.local"]\n',),
        "disabled_plugins",
    ),
    "a comment in Latin-1": ((b"# Gr\xfc\xdfe\n" + V2.encode(),), "does not start"),
    "inline hosts": (
        (USES_HOSTS, dict.fromkeys(HOSTS, f'[host]\n"http://{NAME}" = {{}}\n')),
        f"pulls from {NAME} fail",
    ),
    "another snapshotter": (
        (f'{V2}[{CRI}.containerd]\nsnapshotter = "zfs"\n' + runc(),),
        "no image can be unpacked",
    ),
    "tables that an import hid": (
        (IMPORTS + PLAIN, {DROP_IN: USES_HOSTS, **HOSTS}),
        "CRI does not load",
    ),
    "a driver that an import hid": (
        (IMPORTS + SYSTEMD, {DROP_IN: V2 + PLAIN}),
        "from cgroupfs to systemd",
    ),
}


@pytest.mark.parametrize("name", BREAKING)
def test_what_breaks_is_an_error_that_mend_cures_beforehand(name):
    arguments, words = BREAKING[name]
    node = containerd(*arguments)

    entry = judged(node, TO)
    assert verdict(entry) == "will_break"
    assert words in " ".join(each["message"] for each in faults(entry))
    assert all("remedy" in each for each in faults(entry))

    result = mended(node, TO)
    assert (result["status"], verdict(result)) == ("changed", "ready"), result
    assert "upgrade" in result["mended"]
    assert result["left_to_do"] == []
    assert judged(node, TO)["registries"] == entry["registries"]


@pytest.mark.parametrize(
    "arguments",
    [
        (V2,),
        ("",),
        (V2 + PLAIN,),
        ((V2 + PLAIN).replace("\n", "\r\n"),),
        (USES_HOSTS, HOSTS),
        (V2 + SYSTEMD,),
        (V2 + UNVERIFIED.replace("private.test", "public.test"),),
        ('disabled_plugins = ["aufs"]\n',),
    ],
)
def test_what_is_only_deprecated_or_not_needed_is_no_fault(arguments):
    entry = judged(containerd(*arguments), TO)

    assert (verdict(entry), faults(entry), faults(entry, "warning")) == ("ready", [], [])


def test_a_file_in_schema_1_keeps_its_comments_and_its_login():
    login = '[plugins.cri.registry.configs."private.test".auth]\n# Ours\npassword = "Zebra7-x"\n'
    node = containerd(in_schema_1(PLAIN) + login)

    assert "Zebra7" not in str(diagnosis_of({"a": node}, upgrade_to=TO))
    mended(node, TO)

    assert node.text(CONFIG).endswith(PLAIN + login.replace("plugins.cri", CRI))


@pytest.mark.parametrize("config", [V2, "", 'disabled_plugins = ["aufs"]\n'])
def test_a_new_default_pause_image_that_is_out_of_reach_is_an_error(config):
    node = containerd(config, probe=without_internet)
    node.answers["image"] = lambda question: {
        "containerd.service": {"id": "1", "pinned": True, "tags": [], "digests": []}
        if question["image"].endswith(":3.8")
        else None
    }

    [fault] = faults(judged(node, TO))

    assert "registry.k8s.io/pause:3.10" in fault["message"]
    assert verdict(mended(node, TO)) == "ready"
    assert 'sandbox_image = "registry.k8s.io/pause:3.8"' in node.text(CONFIG)


def test_a_node_that_never_had_a_pause_image_loses_none():
    assert faults(judged(containerd(copy=None, probe=without_internet), TO)) == []


def test_only_containerd_can_be_repaired_for_a_version():
    repairs = {"kubelet.service": {"for_version": "2.1"}}

    result = with_kubelet("1.34.1").run(*apply.requests(fields({"repairs": repairs})))

    assert (result["status"], result["findings"][0]["code"]) == ("refused", "unsupported")


def test_a_new_default_pause_image_that_can_be_pulled_is_none():
    assert verdict(judged(containerd(copy=None), TO)) == "ready"


@pytest.mark.parametrize(
    ("node", "steps"),
    [
        (containerd(V2 + UNVERIFIED, version="1.4.13"), "1.6 or 1.7 first"),
        (containerd(f'{V2}[{CRI}.containerd]\nsnapshotter = "aufs"\n'), "overlayfs"),
        (
            containerd(
                f'{V2}[{CRI}.containerd.untrusted_workload_runtime]\nruntime_type = "x.y"\n'
            ),
            "RuntimeClass",
        ),
    ],
)
def test_what_no_edit_cures_on_both_versions_gets_steps(node, steps):
    [fault] = faults(judged(node, TO))

    assert "remedy" not in fault
    assert steps in fault["fix"]


def test_losing_the_systemd_driver_on_cgroup_v1_is_only_a_warning():
    entry = judged(containerd(in_schema_1(SYSTEMD)), TO)

    assert verdict(entry) == "ready"
    assert "from systemd to cgroupfs" in faults(entry, "warning")[0]["message"]


def test_a_registry_that_is_down_leaves_the_node_unjudged():
    entry = judged(containerd(V2 + UNVERIFIED.replace("private.test", "gone.test")), TO)

    assert (verdict(entry), faults(entry)) == ("not_judged", [])
    assert "remedy" in faults(entry, "warning")[0]


def test_a_running_image_that_was_converted_from_schema_1_is_an_error():
    node = containerd()
    printed = {"rc": 0, "stdout": "old.test/app:1\nsha256:ab\n", "stderr": ""}
    node.answers["command"] = lambda question: printed
    assert verdict(judged(node, TO)) == "ready"

    node.answers["running_images"] = lambda question: {
        "containerd.service": {"old.test/app:1": ["p"]}
    }
    [fault] = faults(judged(node, TO))

    assert fault["evidence"] == "old.test/app:1"


def test_a_patch_number_counts():
    node = containerd(
        "version = 3\n" + PLAIN.replace(CRI, 'plugins."io.containerd.cri.v1.images"'),
        version="2.1.4",
    )

    assert verdict(judged(node, "containerd=2.2.0")) == "will_break"
    assert verdict(judged(node, "containerd=2.2")) == "ready"


def test_the_notes_on_any_later_release_give_way_to_the_verdict():
    node = containerd(V2 + UNVERIFIED)
    plain = diagnosis_of({"a": node})["nodes"]["a"]

    assert "upgrade" not in plain
    assert (len(faults(plain, "warning")), faults(plain)) == (1, [])
    assert faults(judged(node, TO), "warning") == []
