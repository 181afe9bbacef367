"""The unit tests' in-memory node is held to the real one."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._files import unpack
from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.journal import Entry
from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.observation import (
    ObserveRequest,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.questions import ANSWER_TYPES
from ansible_collections.nodemend.k8s.plugins.plugin_utils._rollout.payload import module_arguments
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.table import daemon_kinds

from tests.message_types import assert_fits, assert_is_observation
from tests.unit.planning.fake_node import FakeNode, daemon

MISSING = "/etc/no-such-file"
CRI = {"api": "cri", "socket": "/run/containerd/containerd.sock"}
TRIAL = {"image": "no.test/pause:1", "cgroup_parent": "", "has_kubelet": False, "resolv_conf": None}
FAILING_PULL = {
    "type": "pull",
    **CRI,
    "unit": None,
    "timeout": 10,
    "registry": "down.test:5999",
    "resolvers": [],
    "env": {},
    "missing_image_tells": True,
    "logged_hosts": [],
    "image": "down.test:5999/app:1",
    "repository": "down.test:5999/app",
    "digest": None,
    "is_pause_image": False,
    "pins": False,
    "login_is_optional": False,
}
QUESTIONS = [
    {"type": "pod_trial", **CRI, **TRIAL, "on_network": False},
    {"type": "paths", "paths": ["/bin", MISSING]},
    {
        "type": "programs",
        "names": ["ptp", "absent"],
        "directories": ["/usr/lib/cni"],
        "path_of": "containerd.service",
        "elsewhere": ["/opt/*/bin"],
        "are_cni_plugins": True,
    },
    {"type": "reservations", **CRI, "directory": "/var/lib/cni/networks/lab"},
    {"type": "pull", "check": FAILING_PULL},
    {"type": "recurring", "pattern": "no such line"},
    {"type": "identity"},
    {"type": "tenants"},
    {"type": "unsteady"},
    {"type": "troubles"},
    {
        "type": "state",
        "files": {"/var/lib/containerd/*/meta*.db": "bolt"},
        "paths": [MISSING],
        "folders": ["/var/lib"],
        "ports": [22],
    },
    {"type": "addresses", "name": "registry.test"},
    {"type": "certificates", "paths": ["/etc/ssl/certs/ca-certificates.crt"]},
    {"type": "changes", "change": None},
    {"type": "command", "argv": ["echo", "hello"]},
    {"type": "image", "image": "registry.test:5000/app:1"},
    {"type": "images", "names": ["registry.test:5000/app:1"]},
    {"type": "image_copies", "images": ["registry.test:5000/app:1"]},
    {"type": "log", "pattern": ".", "seconds": 3600},
    {"type": "pod_network", "ranges": []},
    {"type": "probe", "spec": {"url": "http://registry.test:5000/v2"}},
    {"type": "probe", "spec": {"url": "https://private.test/v2"}},
    {"type": "program", "name": "systemctl"},
    {"type": "reach", "registry": "registry.test:5000"},
    {"type": "running_images", "since": 0},
    {"type": "service", "name": "systemd-journald.service", "offline": False},
]
REQUEST = {
    "offline": False,
    "patience": 0,
    "kinds": daemon_kinds(),
    "paths": [MISSING],
    "questions": QUESTIONS,
}
NEW_REGISTRY = {"name": "many.test:6001", "transport": "http"}


@pytest.fixture(scope="module")
def replies(lab, fleet):
    """What each real node observes, and what is planned for it."""
    observe = module_arguments({"step": "observe", "request": REQUEST, "patience": 60})
    tasks = [
        {"nodemend.k8s.step_on_node": observe},
        {"nodemend.k8s.registries": {"registries": [NEW_REGISTRY], "prove": False}},
    ]
    return lab.tasks(fleet, tasks, ["--check", "--diff"])


@pytest.fixture
def observed(replies, fleet_node):
    return json.loads(replies[fleet_node.name][0]["reply"])


def in_memory(observed):
    """Return an in-memory node that has the real one's files, and daemons started like its own."""
    daemons = []
    for real in observed["daemons"]:
        flags = real["process"]["argv"][1:] if real["process"] else []
        state = real["unit"]["state"]
        fake = daemon(real["kind"], real["version"], *flags, state=state, live=real["live"])
        fake["unit"]["enabled"] = real["unit"]["enabled"]
        daemons.append(fake)
    files = {}
    for path, entry in observed["files"].items():
        if entry and "content" in entry and "/systemd/" not in path:
            files[path] = unpack(entry["content"])
    return FakeNode(*daemons, files=files)


def test_every_type_of_question_is_asked():
    assert_fits(REQUEST, ObserveRequest)
    assert {question["type"] for question in QUESTIONS} == ANSWER_TYPES.keys()


def test_the_real_observer_keeps_to_the_types_that_the_in_memory_node_is_held_to(observed):
    assert_is_observation(observed, REQUEST)
    assert any(daemon["process"] for daemon in observed["daemons"])
    assert observed["files"][MISSING] is None


def test_the_real_journal_keeps_to_its_type(fleet_node):
    assert_fits(json.loads(fleet_node.read("/var/lib/nodemend/changes/000001.json")), Entry)


def test_both_tell_files_from_directories_alike(observed):
    real = observed
    fake = in_memory(observed).observe({**REQUEST, "questions": []})

    for path in ("/etc/containerd", "/etc/containerd/config.toml"):
        for table in ("files", "directories"):
            assert (fake[table][path] or {}).keys() == (real[table][path] or {}).keys()


def test_both_get_the_same_plan(observed, replies, fleet_node):
    real = replies[fleet_node.name][1]

    fake = in_memory(observed).registries(NEW_REGISTRY, prove=False, check_mode=True)

    assert real["status"] == "would_change"
    for key in ("status", "runtime", "version", "files", "actions", "registries", "diff"):
        assert fake[key] == real[key], key
