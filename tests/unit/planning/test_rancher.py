"""Planning for k3s and RKE2."""

import pytest
import yaml
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.settings import Settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.node_info import NodeInfo
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._planning.requests import Change
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.selection import select
from hypothesis import given
from hypothesis import strategies as st

from lab import pki
from tests.unit.formats.support import seeded
from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of
from tests.unit.planning.routes import file_faults
from tests.unit.planning.test_microk8s import SetPauseImage

HOME = "/etc/rancher/k3s"
GENERATED = "/var/lib/rancher/k3s/agent/etc/containerd"
REGISTRIES = f"{HOME}/registries.yaml"
CONFIG = f"{HOME}/config.yaml"
HTTP = {"name": "registry.test:5000", "transport": "http"}
LOGIN = {"name": "harbor.test", "username": "me", "password": "no: 'on' #1"}
HUB_MIRROR = {"name": "docker.io", "mirrors": ["https://mirror.test/v2/hub"]}
NO_FALLBACK = {CONFIG: "disable-default-registry-endpoint: true\n"}
CRI = 'plugins."io.containerd.grpc.v1.cri"'
RENDERED = f"""\
version = 2
[{CRI}]
sandbox_image = "old.test/pause:3.6"
registry.config_path = "{GENERATED}/certs.d"
"""
PAUSE = "harbor.test/pause:3.10"


@pytest.fixture(scope="module")
def cas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cas")
    for name in "ab":
        pki.issue(name, authority=True).save(folder / name)
    return [(folder / f"{name}.crt").read_text() for name in "ab"]


def k3s(*flags, files=None, others=(), kind="k3s", unit=None):
    running = daemon(
        kind, "v1.7.23-k3s2", *(flags or ["server"]), unit=unit, live={"version": "v1.7.23-k3s2"}
    )
    # The real one wipes its command line.
    running["process"]["argv"] = [f"{running['binary']} server"]
    return FakeNode(running, *others, files={f"{GENERATED}/config.toml": RENDERED} | (files or {}))


def written(node, path=REGISTRIES):
    return yaml.safe_load(node.text(path))


class Ask(Change):
    def __init__(self, question):
        self.question = question

    def edit(self, plan):
        self.answer = self.question(select(plan)[0], plan.before)


def ask(node, question):
    request = Ask(question)
    node.run(request)
    return request.answer


def urls(node, name):
    route = ask(node, lambda runtime, files: runtime.route(files, name))
    return [endpoint.url for endpoint in route]


def audit(node):
    findings = ask(node, lambda runtime, files: file_faults(runtime))
    return [str(finding) for finding in findings]


@pytest.mark.parametrize(
    ("kind", "unit", "role"),
    [
        ("k3s", "k3s", "server"),
        ("k3s", "k3s-agent", "agent"),
        ("rke2", "rke2-server", "server"),
        ("rke2", "rke2-agent", "agent"),
    ],
)
def test_the_running_unit_is_restarted_and_a_server_goes_alone(kind, unit, role):
    node = k3s(role, kind=kind, unit=f"{unit}.service", others=[daemon("containerd", "1.7.24")])
    prepared = flow.prepare(node, Settings("test"), [SetPauseImage(PAUSE)], [])
    assert prepared.goes_alone == (role == "server")
    result = node.registries(HTTP)
    assert result["files"] == [f"/etc/rancher/{kind}/registries.yaml"]
    assert result["actions"] == [f"restart {unit}.service"]
    assert node.registries(HTTP)["status"] == "ok"


def test_an_entry_comes_and_goes_and_leaves_the_file_as_it_was(cas):
    original = '# ours\nmirrors:\n  "a.test":   # why\n    endpoint: [https://b.test]\n'
    node = k3s(files={REGISTRIES: original})
    files = set(node.files)
    node.registries(HTTP, {**LOGIN, "ca": cas[0]})
    assert written(node)["configs"] == {
        "harbor.test": {
            "auth": {"username": "me", "password": LOGIN["password"]},
            "tls": {"ca_file": f"{HOME}/registry-tls/harbor.test/ca.crt"},
        }
    }
    assert REGISTRIES in node.secret_files
    node.registries(
        {"name": HTTP["name"], "state": "absent"}, {"name": LOGIN["name"], "state": "absent"}
    )
    assert (node.text(REGISTRIES), set(node.files)) == (original, files)


def test_a_ca_is_rotated_without_a_restart_and_one_of_the_operators_is_never_touched(cas):
    node = k3s(
        files={
            REGISTRIES: "configs: {harbor.test: {tls: {ca_file: /etc/ca.pem}}}\n",
            "/etc/ca.pem": cas[0],
        }
    )
    assert node.registries({"name": "harbor.test", "ca": cas[0]})["status"] == "ok"
    node.registries({"name": "harbor.test", "ca": cas[1]})
    result = node.registries({"name": "harbor.test", "ca": cas[0]})
    assert (result["files"], result["actions"]) == ([f"{HOME}/registry-tls/harbor.test/ca.crt"], [])
    assert node.text("/etc/ca.pem") == cas[0]


def test_docker_hub_is_written_under_the_names_that_are_read(cas):
    node = k3s(files={REGISTRIES: "configs:\n  docker.io:\n    auth: {auth: bWU6b2xk}\n"})
    assert "never sent" in audit(node)[0]
    node.registries({"name": "index.docker.io", "password": "new"})
    assert written(node)["configs"] == {
        "docker.io": {"auth": {"auth": "bWU6bmV3"}},
        "registry-1.docker.io": {"auth": {"username": "me", "password": "new"}},
    }
    for with_or_without_login in (node, k3s()):
        with_or_without_login.registries({"name": "docker.io", "ca": cas[0]})
        route = ask(with_or_without_login, lambda runtime, files: runtime.route(files, "docker.io"))
        assert route[0].ca == cas[0]


def test_a_login_does_not_take_a_registry_out_from_under_the_wildcard_but_an_empty_list_does():
    node = k3s()
    node.registries(
        LOGIN, {"name": "*", "mirrors": ["https://all.test"]}, {"name": "own.test", "mirrors": []}
    )
    assert urls(node, "harbor.test") == ["https://all.test/v2", "https://harbor.test/v2"]
    assert urls(node, "other.test") == ["https://all.test/v2", "https://other.test/v2"]
    assert urls(node, "own.test") == ["https://own.test/v2"]


def test_no_fallback_needs_the_global_option():
    cut = {**HUB_MIRROR, "fallback": False}
    assert "disable-default-registry-endpoint: true" in error_of(k3s().registries(cut))
    node = k3s(files=NO_FALLBACK)
    node.registries(cut, {"name": "quay.test", "mirrors": ["https://mirror.test"]})
    assert urls(node, "docker.io") == ["https://mirror.test/v2/hub"]
    assert urls(node, "quay.test") == ["https://mirror.test/v2", "https://quay.test/v2"]
    result = node.registries({**LOGIN, "mirrors": ["https://m.test"], "fallback": False})
    assert "login of its own" in error_of(result)


def test_a_probe_asks_a_mirror_for_the_rewritten_repository():
    text = (
        "mirrors: {docker.io: {endpoint: [https://mirror.test], "
        'rewrite: {"^library/(.*)": "hub/$1"}}}\n'
    )
    node = k3s(files={REGISTRIES: text})
    node.registries({"name": "docker.io", "image": "app:1"}, check_mode=True)
    repositories = {spec["url"]: spec["repository"] for spec in node.probed}
    assert repositories["https://mirror.test/v2"] == "hub/app"


def test_the_embedded_mirrors_entry_outlives_its_endpoints():
    files = {
        CONFIG: "embedded-registry: true\n",
        REGISTRIES: "mirrors:\n  a.test:\n    endpoint: [https://b.test]\n",
    }
    node = k3s(files=files)
    node.registries({"name": "a.test", "mirrors": []})
    assert written(node) == {"mirrors": {"a.test": {}}}


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        (
            ["server", "--private-registry", "/srv/r.yaml"],
            {CONFIG: "private-registry: /srv/loses.yaml\n"},
        ),
        (
            ["server", "--config=/srv/k.yaml"],
            {"/srv/k.yaml.d/a.yml": "private-registry: /srv/r.yaml\n"},
        ),
    ],
)
def test_a_moved_file_is_followed(flags, files):
    assert k3s(*flags, files=files).registries(HTTP)["files"] == ["/srv/r.yaml"]


@pytest.mark.parametrize("wanted", ["auto", "all"])
@pytest.mark.parametrize(
    ("flags", "config", "other"),
    [
        (["--docker", "server"], "", daemon("docker", "26.1.5")),
        (
            ["agent"],
            "container-runtime-endpoint: unix:///run/containerd/containerd.sock",
            daemon("containerd", "1.7.24"),
        ),
    ],
)
def test_another_runtime_gets_the_setting(flags, config, other, wanted):
    node = k3s(*flags, files={CONFIG: config}, others=[other])
    assert node.registries(HTTP, runtime=wanted)["runtime"] == other["kind"]


def test_a_server_without_an_agent_is_skipped():
    assert k3s("server", "--disable-agent").registries(HTTP)["status"] == "skipped"


@pytest.mark.parametrize(
    ("template", "statuses"),
    [
        ('{{ template "base" . }}\n[debug]\n', ["changed", "changed", "changed"]),
        ('{{/* {{ template "base" . }} */}}\nversion = 2\n', ["refused", "refused", "refused"]),
        (
            'config_path = "{{ .NodeConfig.Containerd.Registry }}"\n',
            ["changed", "refused", "refused"],
        ),
    ],
)
def test_a_template_that_would_ignore_the_setting_is_refused(template, statuses):
    node = k3s(files={f"{GENERATED}/config.toml.tmpl": template})
    results = [node.registries(HTTP), node.registries(LOGIN), node.run(SetPauseImage(PAUSE))]
    assert [result["status"] for result in results] == statuses
    for result in results:
        if result["status"] == "refused":
            assert "config.toml.tmpl" in error_of(result)


def test_a_hand_written_directory_counts_and_is_not_left_for_k3s_to_delete():
    path = f"{GENERATED}/certs.d/harbor.test/hosts.toml"
    node = k3s(files={path: '[host."https://mirror.test"]\n'})
    assert urls(node, "harbor.test")[0] == "https://mirror.test/v2"
    assert "would delete the hand-written settings" in error_of(node.registries(LOGIN))
    assert node.registries({"name": "harbor.test", "state": "absent"})["files"] == [path]


def test_an_unread_edit_is_activated_if_asked_for_and_refused_if_not():
    text = 'mirrors: {"registry.test:5000": {endpoint: ["http://registry.test:5000"]}}\n'
    node = k3s(files={REGISTRIES: text})
    node.edited_since_start.add(REGISTRIES)
    assert "earlier edit of the settings for registry.test:5000" in error_of(node.registries(LOGIN))
    result = node.registries(HTTP)
    assert (result["files"], result["actions"]) == ([], ["restart k3s.service"])


def test_the_audit_names_what_is_ignored():
    hosts = f"{GENERATED}/certs.d/a.test/hosts.toml"
    files = {
        REGISTRIES: "mirrors: {a.test: {endpoint: [http://a.test]}, b.test: {endpoints: []}}\n",
        hosts: "# File generated by k3s. DO NOT EDIT.\n[host]\n",
    }
    assert audit(k3s()) == []
    node = k3s(files=files | {f"{GENERATED}/config.toml.tmpl": "version = 2\n"})
    node.edited_since_start.add(hosts)
    template, edited, unknown = audit(node)
    assert "config.toml.tmpl" in template
    assert hosts in edited
    assert "mirrors.b.test.endpoints" in unknown


@pytest.mark.parametrize(
    ("text", "words"), [("mirrors: [a]", "mirrors must be a mapping"), ("a: b\n c: d", "line 2")]
)
def test_a_file_that_k3s_could_not_read_is_left_alone(text, words):
    assert words in error_of(k3s(files={REGISTRIES: text}).registries(HTTP))


@pytest.mark.parametrize(
    ("flags", "files", "edited"),
    [
        ([], {}, CONFIG),
        (
            [],
            {
                CONFIG: "pause-image: a.test/p:1\n",
                f"{CONFIG}.d/9.yaml": "pause-image: b.test/p:1\n",
            },
            f"{CONFIG}.d/9.yaml",
        ),
        (
            [],
            {
                CONFIG: "token: hunter2-secret\n",
                f"{CONFIG}.d/9.yaml.old": "pause-image: b.test/p:1\n",
            },
            CONFIG,
        ),
        (
            ["server", "--pause-image", "c.test/p:1"],
            {CONFIG: "pause-image: a.test/p:1\n"},
            "k3s.service.d/zz-nodemend.conf",
        ),
    ],
)
def test_the_pause_image_is_set_in_the_source_that_wins(flags, files, edited):
    node = k3s(*flags, files=files)
    result = node.run(SetPauseImage(PAUSE))
    [path] = result["files"]
    assert path.endswith(edited)
    assert PAUSE in node.text(path)
    assert result["actions"] == ["restart k3s.service"]
    assert node.work["activations"][0]["daemon_reload"] == bool(flags)
    assert "hunter2" not in str(result)


def test_an_unread_pause_image_is_activated_if_asked_for_and_refused_if_not():
    node = k3s(files={CONFIG: f"pause-image: {PAUSE}\n"})
    assert "earlier edit of the pause image" in error_of(node.registries(HTTP))
    result = node.run(SetPauseImage(PAUSE))
    assert (result["files"], result["actions"]) == ([], ["restart k3s.service"])


def test_under_docker_the_pause_image_is_still_an_option_of_k3s():
    node = k3s("server", "--docker", others=[daemon("docker", "26.1.5")])
    result = node.run(SetPauseImage(PAUSE))
    assert (result["runtime"], result["actions"]) == ("docker", ["restart k3s.service"])
    assert written(node, CONFIG) == {"pause-image": PAUSE}


def test_the_default_pause_image_is_the_generated_one():
    assert k3s().run(NodeInfo())["runtimes"][0]["pause_image"] == "old.test/pause:3.6"


def test_a_proxy_for_containerd_alone_is_the_probes_proxy():
    unit = (
        "[Service]\n"
        "Environment=CONTAINERD_HTTP_PROXY=http://proxy.test\n"
        "ExecStart=/usr/bin/k3s server\n"
    )
    node = k3s(files={"/lib/systemd/system/k3s.service": unit})
    variables = ask(node, lambda runtime, files: runtime.network_environment)
    assert "http://proxy.test" in variables.values()


def test_k0s_rootless_and_a_renamed_unit_are_refused_by_name():
    renamed = daemon("containerd", "1.7.24", "-c", f"{GENERATED}/config.toml")
    rootless = daemon("k3s", "1.33.1")
    rootless["process"]["uid"] = 1000
    docker = daemon("docker", "26.1.5")
    docker["process"]["uid"] = 1000
    for daemons, words in (
        ([daemon("k0s", None), daemon("containerd", "1.7.24")], "runs k0s"),
        ([rootless], "rootless k3s"),
        ([docker], "rootless docker"),
        ([renamed], "belongs to k3s"),
    ):
        result = FakeNode(*daemons).registries(HTTP)
        assert (codes(result), result["files"]) == (["unsupported-runtime"], [])
        assert words in error_of(result)


MIRRORS = st.lists(
    st.sampled_from(["http://m.test:1", "https://n.test", "https://n.test/v2/hub"]), unique=True
)
ACCESS = st.sampled_from(
    [
        {},
        {"transport": "http"},
        {"transport": "https"},
        {"transport": "unverified"},
        {"username": "u", "password": "p"},
    ]
)
ENTRY = st.one_of(
    st.builds(lambda mirrors: {"name": "*", "mirrors": mirrors}, MIRRORS),
    st.builds(
        lambda name, access, routing: {"name": name, **access, **routing},
        st.sampled_from(["docker.io", "a.test", "[2001:db8::1]:5000"]),
        ACCESS,
        st.one_of(
            st.fixed_dictionaries({}, optional={"mirrors": MIRRORS}), st.just({"state": "absent"})
        ),
    ),
)


@seeded
@given(st.lists(ENTRY, min_size=1, unique_by=lambda entry: entry["name"]))
def test_one_list_gives_the_pulls_that_it_gives_on_containerd(entries):
    def routes(runtime, files):
        """Leave out a second try at the registry: k3s still tries HTTPS after plain HTTP."""
        by_name = {}
        for name in ("docker.io", "a.test", "[2001:db8::1]:5000", "other.test"):
            route = runtime.route(files, name)
            own_endpoints = [endpoint for endpoint in route if endpoint.serves(name)]
            by_name[name] = [endpoint for endpoint in route if endpoint not in own_endpoints[1:]]
        return by_name

    nodes = [k3s(), FakeNode(daemon("containerd", "1.7.24"))]
    for node in nodes:
        assert node.registries(*entries, prove=False)["status"] in ("ok", "changed")
    assert ask(nodes[0], routes) == ask(nodes[1], routes)
    assert nodes[0].registries(*entries, prove=False)["files"] == []
