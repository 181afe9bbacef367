"""Changes that cut off an image in use, and registries that are down beside others."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.docker_daemon import (
    DockerDaemon,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.change import (
    Registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.options import (
    read_registries,
)

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of, fields
from tests.unit.planning.kubelets import kubelet
from tests.unit.planning.routes import CA, NEW_CA, applied
from tests.unit.planning.test_pause_image import CONFIG, IMAGE, LOGIN, cached, pause

PLAIN = {"name": "plain.test:5000", "transport": "http"}
HARBOR = {"name": "harbor.test", "ca": CA, **LOGIN}
HUB = {"name": "docker.io", "mirrors": ["https://harbor.test/v2/hub"]}


def network(spec):
    url = spec["url"]
    if "plain.test" in url:
        return None if url.startswith("http:") else "http-registry"
    if "harbor.test" in url:
        if CA.strip() not in spec.get("ca", ""):
            return "untrusted-ca"
        return None if "password" in spec else "unauthorized"
    if "docker.io" in url:
        return "dns"
    return "unreachable" if "down.test" in url else None


def running(image, *entries, runtime=("containerd", "1.7.24"), others=()):
    node = FakeNode(daemon(*runtime), *others, probe=network)
    applied(node, *entries, prove=False)
    node.answers["running_images"] = lambda question: {
        node.daemons[0]["id"]: {image: ["shop/web"]} if image else {}
    }
    return node


def absent(name):
    return {"name": name, "state": "absent"}


@pytest.mark.parametrize("settings", [{}, {"check_mode": True}, {"prove": False}])
@pytest.mark.parametrize(
    ("image", "name"),
    [
        ("plain.test:5000/app:1", "plain.test:5000"),
        ("harbor.test/app:1", "harbor.test"),
        ("nginx:1", "harbor.test"),
    ],
)
def test_removing_the_way_to_a_running_image_is_refused(image, name, settings):
    node = running(image, PLAIN, HARBOR, HUB)
    assert "the image of shop/web" in error_of(node.registries(absent(name), **settings))


@pytest.mark.parametrize(
    ("image", "entry"),
    [
        ("plain.test:5000/app:1", {"name": "plain.test:5000", "transport": "https"}),
        ("harbor.test/app:1", {"name": "harbor.test", "remove": ["login"]}),
        ("harbor.test/app:1", {"name": "harbor.test", "remove": ["ca"]}),
        ("nginx:1", {"name": "docker.io", "mirrors": []}),
    ],
)
def test_so_is_any_other_change_that_takes_it_away(image, entry):
    node = running(image, PLAIN, HARBOR, HUB)
    assert "the image of shop/web" in error_of(node.registries(entry, prove=False))


@pytest.mark.parametrize(
    "runtime", [("containerd", "1.4.13"), ("crio", "1.33.0"), ("docker", "26.1.5")]
)
def test_consent_lets_it_through(runtime):
    node = running("harbor.test/app:1", HARBOR, runtime=runtime)
    assert "harbor.test/app:1" in error_of(node.registries(absent("harbor.test")))
    assert node.registries(absent("harbor.test"), allow_disruption=True)["status"] == "changed"


def test_a_setting_of_the_daemon_can_cut_off_an_image_too():
    node = running("plain.test:5000/app:1", PLAIN, runtime=("docker", "26.1.5"))
    assert "shop/web" in error_of(
        node.run(DockerDaemon({}, [], {"insecure-registries": ["plain.test:5000"]}))
    )


@pytest.mark.parametrize("version", ["1.5.18", "1.6.8"])
def test_an_old_containerd_keeps_speaking_plain_http_to_localhost(version):
    node = running(None, {"name": "open.test"}, runtime=("containerd", version))
    assert node.registries(PLAIN)["status"] == "changed"
    assert "config_path" not in node.text(CONFIG)

    needs_hosts = {"name": "docker.io", "mirrors": ["http://plain.test:5000"], "fallback": False}
    assert "plain HTTP to registries on localhost" in error_of(node.registries(needs_hosts))
    assert node.registries(needs_hosts, allow_disruption=True)["status"] == "changed"


def test_a_runtime_that_does_not_list_its_containers_cannot_show_that_settings_are_spare():
    node = running(None, PLAIN)
    node.answers["running_images"] = lambda question: {"containerd.service": None}
    assert "did not list its containers" in error_of(node.registries(absent(PLAIN["name"])))


def test_an_image_that_can_still_be_pulled_is_only_named():
    node = running("open.test/app:1", {"name": "open.test", **LOGIN})
    result = applied(node, absent("open.test"))
    assert [finding["evidence"] for finding in result["findings"]] == ["open.test/app:1: shop/web"]


def test_a_registry_that_is_down_cannot_show_that_its_settings_are_spare():
    node = running("down.test:1/app:1", {"name": "down.test:1", "transport": "http"})
    assert "shop/web" in error_of(node.registries(absent("down.test:1")))


@pytest.mark.parametrize(
    "entry", [{**HARBOR, "password": "next"}, {**HARBOR, "ca": CA + NEW_CA}, PLAIN]
)
def test_a_change_that_takes_nothing_away_costs_no_other_look(entry):
    node = running("harbor.test/app:1", HARBOR)
    assert "in-use" not in codes(applied(node, entry))
    assert node.executions == 2


def test_registries_that_are_mirrored_through_a_removed_one_are_named():
    result = applied(running(None, HARBOR, HUB), absent("harbor.test"))
    assert [(finding["code"], finding["evidence"]) for finding in result["findings"]] == [
        ("in-use", "docker.io")
    ]


def test_cutting_off_the_pause_image_needs_consent():
    node = running(None, HARBOR, others=[kubelet("1.34.0")])
    assert node.run(pause())["status"] == "changed"
    assert IMAGE in error_of(node.registries(absent("harbor.test")))


@pytest.mark.parametrize(
    ("image", "answers", "status"),
    [(IMAGE, {}, "refused"), (IMAGE, cached(), "changed"), ("open.test/pause:3.10", {}, "changed")],
)
def test_a_pause_image_that_is_set_as_a_plain_key_must_be_had(image, answers, status):
    node = running(None, {"name": "open.test"}, others=[kubelet("1.34.0")])
    node.answers |= answers
    result = node.run(ContainerdConfig({"plugins.cri.sandbox_image": image}, []))
    assert (result["status"], "disruption" in codes(result)) == (status, status == "refused")


DOWN = {"name": "down.test:1", "transport": "http"}


@pytest.mark.parametrize("settings", [{}, {"check_mode": True}])
@pytest.mark.parametrize(
    "down",
    [DOWN, {**DOWN, "transport": "detect"}, {"name": DOWN["name"], "image": "down.test:1/a:1"}],
)
def test_an_unchanged_entry_that_is_down_is_a_warning(down, settings):
    node = running(None, DOWN)
    for _run in ("adds the other", "changes nothing"):
        result = node.registries(down, {**PLAIN, "image": "plain.test:5000/app:1"}, **settings)
        assert [(finding["severity"], finding["code"]) for finding in result["findings"]] == [
            ("warning", "unreachable")
        ]
        if not settings:
            assert [proof["image"] for proof in node.work["proofs"]] == ["plain.test:5000/app:1"]


@pytest.mark.parametrize(
    "entries",
    [
        [DOWN],
        [DOWN, {"name": "down.test:2"}],
        [{**DOWN, **LOGIN}, PLAIN],
        [{"name": "down.test:2", "transport": "detect"}, PLAIN],
    ],
)
def test_it_is_refused_if_it_is_changed_or_nothing_else_works(entries):
    result = running(None, DOWN).registries(*entries)

    errors = {found["code"] for found in result["findings"] if found["severity"] == "error"}
    assert (result["status"], errors) == ("refused", {"unreachable"})


def test_an_unchanged_pause_image_whose_registry_is_down_is_a_warning_beside_other_work():
    node = running(None, HARBOR)
    assert node.run(pause())["status"] == "changed"
    node.answers |= cached()
    node.probe = lambda spec: "unreachable" if "harbor.test" in spec["url"] else network(spec)
    listed = Registries(read_registries(fields({"list": [HARBOR, PLAIN]}), "list"))

    assert node.run(listed, pause(), check_mode=True)["status"] == "would_change"
    assert error_of(node.run(pause(), check_mode=True)).startswith("unreachable")
