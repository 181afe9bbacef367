"""Whole files and error reports, on an in-memory node. Nothing that they name is contacted.

Each check runs on the samples, and also on the corpus where there is one.
"""

import json
import textwrap

import pytest
from ansible_collections.nodemend.k8s.plugins.filter.explain_error import explain_error
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.node_info import NodeInfo
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats import json_file
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd import (
    service_command,
    service_editor,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.microk8s import args_file
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.microk8s.args_change import (
    Microk8sArgs,
)

from tests.unit.corpus import CORPUS, SAMPLES
from tests.unit.diagnosis import support as diagnosis
from tests.unit.filter.test_explain_error import journal
from tests.unit.formats.test_toml_file import assert_edit_is_clean
from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of
from tests.unit.planning.routes import ask
from tests.unit.planning.test_docker import docker
from tests.unit.planning.test_microk8s import ARGS, DATA, TEMPLATE, SetPauseImage, microk8s
from tests.unit.planning.test_migration import migrated

CONFIG = "/etc/containerd/config.toml"
DAEMON_JSON = "/etc/docker/daemon.json"
VENDOR_UNIT = "/usr/lib/systemd/system/kubelet.service"
OUR_DROP_IN = "/etc/systemd/system/kubelet.service.d/zz-nodemend.conf"
NAME = "registry.test:5000"
HTTP = {"name": NAME, "transport": "http"}
CONTAINERD_OF_MICROK8S = {"1.18": "1.2.5", "1.23": "1.5.13", "1.36": "2.2.3"}

# Model-labelled: the codes that a report's text may show, which are not always its true cause.
CODES_OF_CAUSE = {
    "certificate-cn-only": ["certificate-name"],
    "certificate-expired": ["certificate-dates"],
    "cri-plugin-disabled": ["cri-not-loaded"],
    "ctr-ignores-cri-registry-config": ["http-registry", "unreachable"],
    "daemon-json-invalid": ["docker-config"],
    "docker-flag-and-json-conflict": ["docker-config"],
    "duplicate-toml-table": ["containerd-config"],
    "host-firewall-blocks-pod-traffic": ["pod-network"],
    "hosts-toml-without-host-table": ["containerd-config"],
    "image-not-found": ["image-not-found"],
    "import-replaces-cri-section": ["containerd-config"],
    "kubelet-cluster-dns-unset": ["cluster-dns"],
    "legacy-systemd-cgroup-key": ["cri-not-loaded"],
    "mirror-key-does-not-match-image-host": ["http-registry"],
    "mirrors-with-config-path": ["cri-not-loaded"],
    "missing-image-masked-by-https-fallback": ["http-registry"],
    "node-cannot-resolve-service-name": ["dns"],
    "plugin-name-wrong-for-config-version": ["containerd-config"],
    "rate-limited": ["rate-limited"],
    "registry-ca-not-trusted": ["untrusted-ca"],
    "registry-missing-from-no-proxy": ["proxy"],
    "sandbox-image-garbage-collected": ["pause-image"],
    "sandbox-image-needs-node-credentials": ["pause-image"],
    "sandbox-image-not-overridden": ["pause-image"],
    "wrong-platform": ["wrong-platform"],
}

CHECKS = []


def check(function):
    """Register a function that takes a FileSet."""
    CHECKS.append(function)
    return function


@check
def json_survives_adding_and_removing_a_key(files):
    for path in files.paths("docker/*.json"):
        text = path.read_bytes().decode()
        if "invalid" in path.name:
            with pytest.raises(FormatError, match="comma"):
                json_file.load(text)
            continue
        data = json_file.load(text)
        extended = json_file.update(text, data | {"new": ["x"]})
        assert json.loads(extended) == data | {"new": ["x"]}, path
        assert json_file.update(extended, data) == text, path


@check
def adding_to_toml_keeps_each_of_its_lines(files):
    key = ("plugins", "io.containerd.grpc.v1.cri", "registry", "added")
    for path in files.paths("containerd/*.toml", "hosts/*.toml"):
        text = path.read_bytes().decode()
        remaining_lines = iter(assert_edit_is_clean(text, [(key, 1)]).splitlines())
        assert all(line in remaining_lines for line in text.splitlines()), path


@check
def args_survive_adding_and_removing_a_flag(files):
    for path in files.paths("microk8s/*/args/kubelet"):
        text = path.read_text()
        for parser in ("bash", "kubelite"):
            eviction = args_file.read(text, parser).get("eviction-hard")
            assert eviction.startswith("memory.available<100Mi,"), (path, parser)
            extended = args_file.edit(text, parser, {"new": "1"})
            assert extended == text + "--new=1\n", (path, parser)
            assert args_file.edit(extended, parser, {}, ["new"]) == text, (path, parser)


@check
def kubelet_units_are_read_and_take_a_flag_in_the_right_file(files):
    for case in files.kubelet_services:
        fragment, *drop_ins = case.units
        units = [(VENDOR_UNIT, files.text(f"kubelet/{fragment}"))]
        for name in drop_ins:
            units.append((f"{VENDOR_UNIT}.d/{name}", files.text(f"kubelet/{name}")))
        env_text = files.text(f"kubelet/{case.env_name}") if case.env_name else case.env_text
        read_env = {case.env_path: env_text}.get

        service = service_command.read(units, read_env)
        assert list(service.flags().as_dict()) == case.flags, case
        assert (service.flags().positionals, service.broken) == ([], []), case
        edit = service_editor.edit_flags(units, read_env, OUR_DROP_IN, {"new": "1"})
        assert list(edit.files) == [case.env_path or OUR_DROP_IN], case


@check
def containerd_is_mended_with_its_comments_or_refused_with_a_line(files):
    for version in ("1.4.13", "1.7.24", "2.1.9", "2.3.4"):
        statuses = [mend_containerd(version, path) for path in files.paths("containerd/*.toml")]
        assert statuses.count("changed") > len(statuses) / 2, version


def mend_containerd(version, path):
    text = path.read_text()
    node = FakeNode(daemon("containerd", version), files={CONFIG: text})
    result = node.registries(HTTP, allow_disruption=True)
    if result["status"] == "refused":
        assert f"{CONFIG}, line " in error_of(result), (version, path)
        return "refused"
    assert "http" in result["registries"][NAME].replace("https", ""), (version, path)
    for line in text.splitlines():
        if line.strip().startswith("#"):
            assert line.strip() in node.text(CONFIG), (version, path)
    assert not node.registries(HTTP)["changed"], (version, path)
    return result["status"]


@check
def a_migrated_config_routes_as_before(files):
    config = files.text(files.config_with_mirrors)
    node = FakeNode(daemon("containerd", "1.7.24"), files={CONFIG: config})

    def routes(runtime):
        draft = runtime.plan.before
        return {name: runtime.route(draft, name) for name in runtime.configured(draft)}

    before = ask(node, routes)
    migrated(node)
    assert ask(node, routes) == before != {}


@check
def daemon_json_gains_the_entry_and_nothing_else(files):
    for path in files.paths("docker/*.json"):
        if "invalid" in path.name:
            continue
        expected = json.loads(path.read_bytes())
        expected.setdefault("insecure-registries", []).append(NAME)
        node = docker(path.read_bytes(), state="inactive")
        assert node.registries(HTTP)["status"] == "pending", path
        assert json.loads(node.text(DAEMON_JSON)) == expected, path


def stock_microk8s(files, release):
    folder = files.root / "microk8s" / release
    texts = {}
    for path in files.paths(f"microk8s/{release}/**/*"):
        # Some file systems allow no colon in a name.
        name = str(path.relative_to(folder)).replace("__", ":")
        texts[f"{DATA}/{name}"] = path.read_text()
    return microk8s(texts[TEMPLATE], CONTAINERD_OF_MICROK8S[release], release, files=texts)


@check
def microk8s_releases_get_one_file_each(files):
    hosts_file = f"{ARGS}/certs.d/{NAME}/hosts.toml"
    for release, written, actions in [
        ("1.18", TEMPLATE, ["restart snap.microk8s.daemon-containerd.service"]),
        ("1.23", hosts_file, []),
        ("1.36", hosts_file, []),
    ]:
        node = stock_microk8s(files, release)
        result = node.registries(HTTP)
        assert result["runtime"] == "microk8s", release
        assert (result["files"], result["actions"]) == ([written], actions), release
        assert "ignored-config" not in codes(result), release
        assert node.run(NodeInfo())["runtimes"][0]["registries"][NAME] == "http", release


@check
def microk8s_files_change_in_one_line_only(files):
    new_image = "harbor.test/pause:3.9"
    for release in CONTAINERD_OF_MICROK8S:
        node = stock_microk8s(files, release)
        template = node.text(TEMPLATE)
        flags = node.text(f"{ARGS}/kubelet")
        old_image = node.run(NodeInfo())["runtimes"][0]["pause_image"]

        node.run(SetPauseImage(new_image), Microk8sArgs("kubelet", {"anonymous-auth": True}, []))

        assert node.text(TEMPLATE) == template.replace(old_image, new_image) != template, release
        new_flags = flags.replace("anonymous-auth=false", "anonymous-auth=true")
        assert node.text(f"{ARGS}/kubelet") == new_flags != flags, release


@check
def a_hub_mirror_goes_before_the_stock_host_of_microk8s(files):
    node = stock_microk8s(files, "1.36")
    node.registries({"name": "docker.io", "mirrors": ["https://mirror.test"]})
    text = node.text(f"{ARGS}/certs.d/docker.io/hosts.toml")
    assert text.index("mirror.test") < text.index("registry-1.docker.io")


@check
def files_are_audited_to_the_end(files):
    nodes = {}
    for path in files.paths("containerd/*.toml"):
        nodes[path] = diagnosis.containerd(path.read_bytes())
    for path in files.paths("hosts/*"):
        hosts = {f"{diagnosis.CERTS}/a.test/hosts.toml": path.read_bytes()}
        nodes[path] = diagnosis.containerd(diagnosis.USES_HOSTS, hosts)
    for path in files.paths("docker/*.json"):
        config = {DAEMON_JSON: path.read_bytes()}
        nodes[path] = diagnosis.node(daemon("docker", "26.1.5"), files=config)
    assert len(nodes) > 20

    for path, node in nodes.items():
        result = diagnosis.diagnose(node)
        for finding in result["findings"]:
            if finding["code"] in diagnosis.faults(result):
                assert finding["fix"], path


@check
def diagnose_understands_every_reported_error(files):
    for _cause, error in files.reported_errors():
        result = diagnosis.diagnose(diagnosis.containerd(), error=error)
        assert result["findings"], error
        assert "holds no error" not in diagnosis.told(result, "not-reproduced"), error


@check
def every_reported_error_is_explained_however_it_is_pasted(files):
    for cause, error in files.reported_errors():
        for text in (error, journal(error), textwrap.fill(error, 100)):
            found_codes = [finding["code"] for finding in explain_error(text)]
            assert len(found_codes) == 1, text
            assert found_codes[0] in CODES_OF_CAUSE[cause], text


@pytest.mark.parametrize("run_check", CHECKS)
def test_the_samples(run_check):
    run_check(SAMPLES)


@pytest.mark.skipif(not CORPUS.root.is_dir(), reason=f"there is no corpus at {CORPUS.root}")
def test_the_corpus():
    for run_check in CHECKS:
        run_check(CORPUS)
