"""What is planned for a plain HTTP registry, on each containerd and for each trap in its files."""

import pytest
import tomllib
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of

CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
NAME = "registry.test:5000"
HOSTS = f"{CERTS}/{NAME}/hosts.toml"
HTTP = {"name": NAME, "transport": "http"}
CRI, IMAGES = 'plugins."io.containerd.grpc.v1.cri"', 'plugins."io.containerd.cri.v1.images"'
USES_HOSTS = f'version = 2\n[{CRI}.registry]\nconfig_path = "{CERTS}"\n'
MIRROR = f'[{CRI}.registry.mirrors."other.test"]\nendpoint = ["https://mirror.test"]\n'
VERSIONS = [
    "1.2.14",
    "1.3.10",
    "1.4.13",
    "1.5.18",
    "1.6.20",
    "1.7.24",
    "2.0.5",
    "2.1.9",
    "2.2.1",
    "2.2.7",
    "2.3.4",
]


def containerd(version, config=None, files=None, **state):
    files = ({} if config is None else {CONFIG: config}) | (files or {})
    return FakeNode(daemon("containerd", version, **state), files=files)


def mended(node, **settings):
    result = node.registries(HTTP, **settings)
    assert result["status"] == "changed", result["findings"]
    assert result["registries"][NAME].endswith("http") or result["registries"][NAME].startswith(
        "http, then"
    )
    node.daemons[0]["live"]["ready"] = True
    assert not node.registries(HTTP, **settings)["changed"]
    return result


@pytest.mark.parametrize("config", [None, "", "# nothing yet\n"])
@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1.2.14", f'[plugins.cri.registry.mirrors."{NAME}"]\nendpoint = ["http://{NAME}"]'),
        ("1.4.13", f'version = 2\n[{CRI}.registry.mirrors."{NAME}"]\nendpoint = ["http://{NAME}"]'),
        ("1.7.24", USES_HOSTS),
        ("2.1.9", f'version = 3\n[{IMAGES}.registry]\nconfig_path = "{CERTS}"'),
        ("2.3.4", f'version = 3\n[{IMAGES}.registry]\nconfig_path = "{CERTS}"'),
    ],
)
def test_a_missing_or_empty_file_gets_what_this_version_reads(config, version, expected):
    node = containerd(version, config)
    assert mended(node)["actions"] == ["restart containerd.service"]
    assert tomllib.loads(node.text(CONFIG)) == tomllib.loads(expected)


@pytest.mark.parametrize(
    ("version", "config", "table"),
    [
        ("1.6.20", "[plugins.cri]\nsandbox_image = 'p:1'\n", "cri"),
        ("2.1.9", "[plugins.cri]\nsandbox_image = 'p:1'\n", "io.containerd.cri.v1.images"),
        ("2.3.4", "[plugins.cri]\nsandbox_image = 'p:1'\n", "cri"),
        ("2.1.9", "version = 2\n", "io.containerd.grpc.v1.cri"),
        ("2.1.9", f"version = 2\n[{IMAGES}.registry]\n", "io.containerd.cri.v1.images"),
        ("2.1.9", f"version = 3\n[{CRI}.registry]\n", "io.containerd.cri.v1.images"),
        (
            "2.3.4",
            f"version = 3\n[{CRI}.registry]\n[{IMAGES}.registry]\n",
            "io.containerd.grpc.v1.cri",
        ),
        ("2.3.4", f"version = 4\n[{CRI}.registry]\n", "io.containerd.cri.v1.images"),
    ],
)
def test_the_setting_goes_in_the_table_that_is_read(version, config, table):
    node = containerd(version, config)
    mended(node)
    assert tomllib.loads(node.text(CONFIG))["plugins"][table]["registry"]["config_path"] == CERTS


def test_hosts_files_in_use_need_no_restart():
    node = containerd("1.7.24", USES_HOSTS)
    result = mended(node)
    assert (result["files"], result["actions"]) == ([HOSTS], [])
    assert node.text(HOSTS) == f'server = "http://{NAME}"\n\n[host]\n'


@pytest.mark.parametrize(
    ("version", "hosts"),
    [
        ("1.7.24", 'server = "http://other.test:5000"\n'),
        ("2.1.9", '[host]\n"http://other.test:5000" = { capabilities = ["pull", "resolve"] }\n'),
    ],
)
def test_mending_a_file_that_was_skipped_wakes_no_other_server_unasked(version, hosts):
    node = containerd(version, USES_HOSTS, {HOSTS: hosts})
    https = {"name": NAME, "transport": "https"}

    refused = node.registries(https, prove=False)
    named = node.registries(https | {"mirrors": []}, prove=False)

    assert "other.test:5000, which containerd has so far skipped" in error_of(refused)
    assert named["status"] == "changed"
    assert "other.test" not in node.text(HOSTS)


@pytest.mark.parametrize("version", ["1.6.20", "2.1.9"])
def test_legacy_tables_in_use_are_kept(version):
    node = containerd(version, "version = 2\n" + MIRROR)
    assert mended(node)["files"] == [CONFIG]
    assert "config_path" not in node.text(CONFIG)


def test_dockers_package_gets_cri_and_keeps_its_comments():
    node = containerd(
        "1.7.24", '# shipped\ndisabled_plugins = ["cri"]\n#root = "/x"\n', ready=False
    )
    mended(node)
    assert node.text(CONFIG).startswith(
        '# shipped\ndisabled_plugins = []\nversion = 2\n#root = "/x"\n'
    )


def test_other_short_plugin_names_keep_a_file_at_schema_1():
    node = containerd("1.7.24", 'disabled_plugins = ["cri", "aufs"]\n', ready=False)
    mended(node)
    assert tomllib.loads(node.text(CONFIG)) == {
        "disabled_plugins": ["aufs"],
        "plugins": {"cri": {"registry": {"config_path": CERTS}}},
    }


def test_on_1_x_the_last_import_with_the_table_is_edited():
    drop_in = "/etc/containerd/conf.d/b.toml"
    root = f'version = 2\nimports = ["conf.d/*.toml"]\n[{CRI}]\nsandbox_image = "a:1"\n'
    node = containerd(
        "1.7.24", root, {drop_in: f'[{CRI}]\nsandbox_image = "b:1"\n', drop_in[:-6] + "c.toml": ""}
    )
    assert mended(node)["files"] == [HOSTS, drop_in]


def test_on_2_x_a_mirror_is_taken_out_of_every_file_that_has_it():
    drop_in = "/etc/containerd/more.toml"
    node = containerd(
        "2.1.9", f'imports = ["{drop_in}"]\n{USES_HOSTS}{MIRROR}', {drop_in: MIRROR}, ready=False
    )
    result = mended(node)
    assert "mirrors" not in node.text(CONFIG) + node.text(drop_in)
    assert result["registries"]["other.test"] == "mirror https://mirror.test/v2 (https), then https"


@pytest.mark.parametrize(("version", "stays"), [("1.7.24", True), ("2.1.9", False)])
def test_a_colon_list_stays_only_where_it_works(version, stays):
    node = containerd(version, USES_HOSTS.replace(CERTS, f"{CERTS}:/etc/docker/certs.d"))
    mended(node)
    assert (":/etc/docker" in node.text(CONFIG)) == stays


def test_the_directory_that_wins_is_edited():
    winner = f"{CERTS}/registry.test_5000_/hosts.toml"
    node = containerd("1.7.24", USES_HOSTS, {winner: "# mine\n[host]\n", HOSTS: "[host]\n"})
    assert mended(node)["files"] == [winner]


def test_a_new_directory_keeps_the_mirrors_of_default():
    node = containerd(
        "1.7.24", USES_HOSTS, {f"{CERTS}/_default/hosts.toml": '[host."https://cache.test"]\n'}
    )
    assert mended(node)["registries"][NAME] == "mirror https://cache.test/v2 (https), then http"


def test_an_existing_hosts_file_keeps_its_mirrors_and_comments():
    text = f'# ours\nserver = "https://{NAME}"\n[host."https://m.test"]\n'
    text += f'[host."https://{NAME}"] # direct\nskip_verify = true\n'
    node = containerd("1.7.24", USES_HOSTS, {HOSTS: text})
    mended(node)
    assert node.text(HOSTS) == text.replace(f"https://{NAME}", f"http://{NAME}").replace(
        "skip_verify = true\n", ""
    )


@pytest.mark.parametrize(("version", "changes"), [("1.7.24", True), ("2.1.9", False)])
def test_a_hosts_file_with_only_a_server_is_mended_where_it_is_rejected(version, changes):
    node = containerd(version, USES_HOSTS, {HOSTS: f'server = "http://{NAME}"\n'})
    assert node.registries(HTTP)["changed"] == changes


@pytest.mark.parametrize(
    ("config", "files", "listed"),
    [
        (MIRROR, {}, "other.test would go"),
        (
            "version = 2\n",
            {f"{CERTS}/old.test/hosts.toml": "skip_verify = true\n[host]\n"},
            "to [unverified]",
        ),
    ],
)
def test_waking_unrelated_settings_needs_consent(config, files, listed):
    node = containerd("1.7.24", config, files)
    assert listed in error_of(node.registries(HTTP))
    assert node.work is None
    assert "disruption" in codes(node.registries(HTTP, allow_disruption=True))


def test_a_dormant_table_for_the_named_registry_alone_is_woken_unasked():
    dormant = f'[{CRI}.registry.mirrors."{NAME}"]\nendpoint = ["http://{NAME}"]\n'
    node = containerd("1.6.20", dormant)
    mended(node)
    assert node.text(CONFIG) == "version = 2\n" + dormant


def test_a_pending_edit_is_listed():
    node = containerd(
        "1.7.24",
        f"version = 2\n[{CRI}]\nsandbox_image = 'new:1'\n",
        live={"config": {"sandboxImage": "old:1"}},
    )
    node.edited_since_start.add(CONFIG)
    assert "earlier edit of sandbox_image" in error_of(node.registries(HTTP))


def test_file_times_alone_restart_nothing():
    node = containerd("2.1.9", USES_HOSTS)
    node.edited_since_start.add(CONFIG)
    result = node.registries(HTTP)
    assert (result["actions"], codes(result)) == ([], ["stale-daemon"])
    assert node.work["fallback_activations"] == []
    node.registries({"name": "other.test", "transport": "http"}, allow_disruption=True)
    assert [each["action"] for each in node.work["fallback_activations"]] == ["restart"]


def test_a_daemon_that_contradicts_right_files_is_restarted():
    node = containerd("2.1.9", USES_HOSTS, {HOSTS: f'server = "http://{NAME}"\n'})
    node.answers["reach"] = lambda question: {
        "containerd.service": {"answered": False, "code": "http-registry", "error": ""}
    }
    result = node.registries(HTTP)
    assert (result["files"], result["actions"]) == ([], ["restart containerd.service"])


def test_a_restart_that_kills_containers_needs_consent():
    node = containerd("1.7.24", kill_mode="control-group", live={"containers": 3})
    assert "stops 3 running containers" in error_of(node.registries(HTTP))


def test_a_restart_that_spreads_to_docker_needs_consent():
    node = FakeNode(
        daemon("containerd", "1.6.20"), daemon("docker", "19.03.1", live={"containers": 1})
    )
    node.daemons[0]["unit"]["dependents"] = ["docker.service"]
    assert "restarts docker.service, and stops 1 running container" in error_of(
        node.registries(HTTP)
    )


def test_a_restart_onto_an_upgraded_binary_needs_consent():
    node = containerd("1.7.24")
    node.daemons[0]["installed_version"] = "2.1.9"
    assert "from 1.7.24 to 2.1.9" in error_of(node.registries(HTTP))


def test_a_stopped_daemon_stays_stopped_and_its_unit_names_the_file():
    node = FakeNode(
        daemon("containerd", "1.7.24", "--config", "/opt/containerd/c.toml", state="inactive")
    )
    result = node.registries(HTTP)
    assert (result["status"], result["actions"], result["proof"]) == ("pending", [], "none")
    assert "/opt/containerd/c.toml" in result["files"]


@pytest.mark.parametrize(
    ("version", "config", "expected"),
    [
        ("1.7.24", "version = 2\n[a\n", "line 2: this is not valid TOML"),
        ("1.7.24", "[a]\n[b]\n[a]\n", "line 3: a table or key is defined twice"),
        ("1.7.24", "\nversion = 3\n", "line 2: this containerd reads only up to `version = 2`"),
        ("1.7.24", 'version = "2"\n', "line 1: version must be a number"),
        ("1.7.24", "version = 2\n[plugins.cri]\nx = 1\n", "line 2: with `version` 2 or later"),
        ("1.7.24", 'imports = ["/gone.toml"]\n', "line 1: it imports /gone.toml"),
        (
            "1.7.24",
            f'version = 2\n[{CRI}.registry.mirrors.a]\nendpoint = "x"\n',
            "line 3: endpoint must be a list",
        ),
        ("2.1.9", b"# caf\xe9\n", "line 1: the file is not UTF-8"),
        ("1.7.24", b'\nroot = "/caf\xe9"\n', "line 2: the file is not UTF-8"),
        (
            "1.4.13",
            f"version = 2\n[{CRI}]\nregistry.x = 1\n",
            "line 3: this containerd cannot read dotted keys",
        ),
        ("2.1.9", "\ufeffversion = 2\r\n", "line 1: it starts with a byte-order mark"),
    ],
)
def test_a_file_that_the_daemon_cannot_read_is_left_alone(version, config, expected):
    node = containerd(version, config, state="failed")
    assert f"{CONFIG}, {expected}" in error_of(node.registries(HTTP))
    assert node.work is None


def test_a_byte_order_mark_and_crlf_survive_where_they_are_read():
    node = containerd("1.7.24", "\ufeffversion = 2\r\n")
    mended(node)
    assert (
        node.text(CONFIG)
        == f'\ufeffversion = 2\r\n\r\n[{CRI}.registry]\r\n  config_path = "{CERTS}"\r\n'
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_absent_takes_back_what_present_added(version):
    node = containerd(version, "")
    mended(node)
    assert node.registries({"name": NAME, "state": "absent"})["registries"][NAME] == "https"
    assert NAME not in str(node.files)
    assert not node.registries({"name": NAME, "state": "absent"})["changed"]


@pytest.mark.parametrize("count", [1, 100])
def test_executions_do_not_grow_with_the_list(count):
    node = containerd("1.7.24")
    entries = [{"name": f"r{number}.test", "transport": "http"} for number in range(count)]
    node.registries(*entries)
    assert node.executions == 2
    reach = {"answered": True, "code": None, "error": ""}
    node.answers["reach"] = lambda question: {"containerd.service": reach}
    assert node.registries(*entries)["proof"] == "reached"
    assert node.executions == 1


@pytest.mark.parametrize(
    ("version", "config", "key", "written"),
    [
        (
            "1.7.24",
            "version = 2\n",
            f"{IMAGES}.pinned_images.sandbox",
            f'[{CRI}]\n  sandbox_image = "v"',
        ),
        (
            "2.1.9",
            "version = 3\n",
            "plugins.cri.sandbox_image",
            f'[{IMAGES}.pinned_images]\n  sandbox = "v"',
        ),
        (
            "2.1.9",
            "version = 3\n",
            f"{CRI}.containerd.snapshotter",
            f'[{IMAGES}]\n  snapshotter = "v"',
        ),
        (
            "2.1.9",
            "version = 3\n",
            f"{CRI}.cni.conf_dir",
            '[plugins."io.containerd.cri.v1.runtime".cni]\n  conf_dir = "v"',
        ),
        (
            "2.1.9",
            "version = 3\n",
            f"{CRI}.stream_server_port",
            f'[{CRI}]\n  stream_server_port = "v"',
        ),
        ("1.2.14", "", f"{CRI}.sandbox_image", '[plugins.cri]\n  sandbox_image = "v"'),
        ("1.7.24", "version = 2\n", "debug.level", '[debug]\n  level = "v"'),
    ],
)
def test_any_key_is_written_under_the_name_that_is_read_and_can_be_removed(
    version, config, key, written
):
    node = containerd(version, config)
    assert node.run(ContainerdConfig({key: "v"}, []))["actions"] == ["restart containerd.service"]
    assert node.text(CONFIG).strip() == f"{config}\n{written}".strip()
    assert not node.run(ContainerdConfig({key: "v"}, []))["changed"]
    assert node.run(ContainerdConfig({}, [key]))["changed"]
    assert '"v"' not in node.text(CONFIG)


def test_a_key_that_would_stop_cri_is_refused():
    node = containerd("1.7.24", "version = 2\n" + MIRROR)
    assert "beside `mirrors`" in error_of(
        node.run(ContainerdConfig({"plugins.cri.registry.config_path": CERTS}, []))
    )


def contradicted(node, code="http-registry"):
    node.answers["reach"] = lambda question: {
        "containerd.service": {"answered": False, "code": code, "error": ""}
    }
    return node


RIGHT_HOSTS = {HOSTS: f'server = "http://{NAME}"\n[host]\n'}


def test_a_restart_with_no_edit_is_validated_too():
    node = contradicted(containerd("2.1.9", USES_HOSTS, RIGHT_HOSTS))
    node.registries(HTTP)
    assert [check["argv"][-1] for check in node.work["validations"]] == ["dump"]


def test_a_registry_error_is_no_reason_to_restart():
    node = contradicted(containerd("2.1.9", USES_HOSTS, RIGHT_HOSTS), "unreachable")
    assert node.registries(HTTP | {"image": f"{NAME}/app:1"})["actions"] == []


def test_a_pending_move_of_the_root_is_listed():
    node = containerd(
        "1.7.24",
        'version = 2\nroot = "/data"\n',
        live={"config": {"containerdRootDir": "/var/lib/c"}},
    )
    node.edited_since_start.add(CONFIG)
    assert "earlier edit of root" in error_of(node.registries(HTTP))


def test_a_login_in_a_mirror_url_is_not_returned():
    node = containerd(
        "1.7.24",
        USES_HOSTS,
        {f"{CERTS}/a.test/hosts.toml": '[host."https://bob:hunter22@m.test"]\n'},
    )
    assert mended(node)["registries"]["a.test"] == "mirror https://m.test/v2 (https), then https"


def test_right_files_are_still_probed_when_nothing_has_shown_that_they_work():
    node = containerd(
        "1.7.24", USES_HOSTS, {HOSTS: RIGHT_HOSTS[HOSTS] + '[host."https://m.test"]\n'}
    )
    assert not node.registries(HTTP)["changed"]
    assert [check["type"] for check in node.work["preflight"]] == ["route"]


def test_the_undo_checks_a_containerd_that_only_backs_docker():
    node = containerd("1.7.24", 'disabled_plugins = ["cri"]\n', ready=False)
    node.run(ContainerdConfig({"debug.level": "warn"}, []))
    [undo] = node.work["undo_activations"]
    assert (undo["was_down"], undo["checks"][0]["type"]) == (False, "service")


def test_a_key_that_the_daemon_may_not_have_read_is_noted():
    node = containerd("2.1.9", "version = 2\n[debug]\nlevel = 'warn'\n")
    node.edited_since_start.add(CONFIG)
    assert codes(node.run(ContainerdConfig({"debug.level": "warn"}, []))) == ["stale-daemon"]


def test_a_key_that_the_daemon_reports_under_a_newer_name_is_no_pending_edit():
    live = {"config": {"cni": {"binDir": "", "binDirs": ["/usr/lib/cni"]}}}
    node = containerd("2.1.9", f'version = 2\n[{CRI}.cni]\nbin_dir = "/usr/lib/cni"\n', live=live)
    node.edited_since_start.add(CONFIG)
    assert "bin_dir" not in error_of(node.registries(HTTP))
