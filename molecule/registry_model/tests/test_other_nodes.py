"""Nodes with a past (legacy tables, CRI-O files, logins, a proxy), and nodes being baked."""

import base64
import itertools
import json
import time
from pathlib import Path

import pytest

from lab import Spec, crio, each, registry

CA = str(registry.CA)


def auths(host, username):
    encoded = base64.b64encode(f"{username}:{registry.USERS[username]}".encode()).decode()
    return json.dumps({"auths": {host: {"auth": encoded}}})


def own_lists(lab, nodes, **options):
    """Apply each node's own nodemend_registries."""
    results = lab.module(
        nodes, "nodemend.k8s.registries", {"registries": "{{ nodemend_registries }}", **options}
    )
    assert {name: result["msg"] for name, result in results.items() if result["failed"]} == {}
    return results


LEGACY = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry.mirrors]
  [plugins."io.containerd.grpc.v1.cri".registry.mirrors."many.test:6010"]
    endpoint = ["http://empty.test:5002", "http://down.test:5999", "http://mirror.test:5001/v2/hub"]
  [plugins."io.containerd.grpc.v1.cri".registry.mirrors."registry.test:5000"]
    endpoint = ["http://registry.test:5000", "http://many.test:6012"]
  [plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]
    endpoint = ["http://many.test:6014", "http://harbor.test:81/v2/hub"]
  [plugins."io.containerd.grpc.v1.cri".registry.mirrors."*"]
    endpoint = ["http://empty.test:5002", "http://many.test:6011"]
[plugins."io.containerd.grpc.v1.cri".registry.configs."selfsigned.test".tls]
  insecure_skip_verify = true
[plugins."io.containerd.grpc.v1.cri".registry.configs."mtls.test".tls]
  ca_file = "/etc/pki/lab/ca.crt"
  cert_file = "/etc/pki/lab/client.crt"
  key_file = "/etc/pki/lab/client.key"
"""
MIGRATED = (
    "many.test:6010",
    "registry.test:5000",
    "docker.io/library",
    "unknown.test",
    "selfsigned.test",
    "mtls.test",
)


def test_migration_asks_the_same_endpoints_in_the_same_order(lab, start):
    pki = (registry.CA, registry.CLIENT_CERT, registry.CLIENT_KEY)
    files = {"/etc/containerd/config.toml": LEGACY} | {
        f"/etc/pki/lab/{path.name}": path.read_text() for path in pki
    }
    nodes = start(
        {
            "legacy" + version.replace(".", ""): Spec(f"containerd-{version}", files=files)
            for version in ("1.6", "1.7", "2.1")
        }
    )

    def walk(node):
        """No endpoint has this tag, so each is asked."""
        asked = {}
        for name in MIGRATED:
            started = time.time()
            assert not node.pull(f"{name}/app:none")
            time.sleep(0.05)
            requests = [
                (request.endpoint, request.path)
                for request in lab.registry_log(node=node, since=started)
            ]
            asked[name] = [request for request, _repeats in itertools.groupby(requests)]
        return asked

    before = each(nodes, walk)
    for name, walked in before.items():
        upstream = [] if name == "legacy21" else ["mtls.test"]  # 2.x has no tls tables
        assert [endpoint for endpoint, _path in walked["mtls.test"]] == [
            "empty.test:5002",
            "many.test:6011",
            *upstream,
        ]

    run = lab.playbook(
        "playbooks/migrate_containerd.yml", nodes, {"nodemend_image": "many.test:6010/app:1"}
    )

    assert {
        name: (node["status"], node["proof"]) for name, node in run.report["nodes"].items()
    } == dict.fromkeys(nodes, ("changed", "pulled"))
    assert each(nodes, walk) == before
    for node in nodes.values():
        assert "endpoint" not in node.read("/etc/containerd/config.toml")
        assert node.pull("unknown.test/app:1")


BAKED = [
    {"name": "selfsigned.test", "ca": str(registry.FOLDER / "selfsigned.test.crt")},
    {"name": "registry.test:5000", "transport": "http"},
    {"name": "harbor.test", "ca": CA, "username": "alice", "password": registry.USERS["alice"]},
]


def test_a_node_baked_with_its_daemons_off_boots_and_pulls(lab, start):
    off = {"units": [], "host_vars": {"nodemend_registries": BAKED}}
    units = {"baked_containerd": "containerd", "baked_docker": "docker", "baked_crio": "crio"}
    nodes = start(
        {
            "baked_containerd": Spec("containerd-1.7", setup="systemctl enable containerd", **off),
            "baked_docker": Spec("docker-26", setup="systemctl enable containerd docker", **off),
            "baked_crio": crio.spec(setup="systemctl enable crio", **off),
        }
    )

    results = own_lists(lab, nodes, activate=False)

    for name, node in nodes.items():
        assert (results[name]["status"], results[name]["actions"]) == ("pending", [])
        assert not node.active(units[name])
        assert not node.exists("/var/lib/nodemend")
    each(nodes, lambda node: node.reboot())
    for name in (entry["name"] for entry in BAKED):
        pulls = each(nodes, lambda node, name=name: node.pull(f"{name}/app:1").error)
        assert pulls == dict.fromkeys(nodes, "")


BLOCKED = """\
[[registry]]
location = "many.test:6020"
blocked = true
[[registry.mirror]]
location = "mirror.test:5001/hub"
insecure = true
"""
OLD_FORMAT = """\
[registries.search]
registries = ["docker.io"]
[registries.insecure]
registries = ["many.test:6021"]
"""
PROXIED = """\
[Service]
Environment=HTTP_PROXY=http://127.0.0.1:3128 HTTPS_PROXY=http://127.0.0.1:9 NO_PROXY=basic.test
"""
PROXY_UNIT = "[Service]\nExecStart=python3 /opt/proxy.py\n"
GLOBAL_AUTH_FILE = '[crio.image]\nglobal_auth_file = "/etc/crio/auth.json"\n'
PLAIN = {"name": "registry.test:5000", "transport": "http", "image": "registry.test:5000/app:1"}
BASIC = {"name": "basic.test", "ca": CA, "username": "alice", "password": registry.USERS["alice"]}


def insecure(location):
    return f'[[registry]]\nlocation = "{location}"\ninsecure = true\n'


def listing(*entries):
    return {"nodemend_registries": list(entries)}


@pytest.fixture(scope="module")
def past(lab, start_for_module):
    ca = registry.CA.read_text()
    client = {"client_cert": str(registry.CLIENT_CERT), "client_key": str(registry.CLIENT_KEY)}
    nodes = start_for_module(
        {
            "crio_system": crio.spec(
                {
                    "/etc/containers/registries.conf": OLD_FORMAT,
                    "/etc/containers/registries.conf.d/zzz-site.conf": BLOCKED,
                    "/etc/docker/certs.d/mtls.test/site.crt": ca,
                    "/etc/docker/certs.d/harbor.test/site.crt": ca,
                    "/root/.docker/config.json": auths("harbor.test", "robot$nodes"),
                },
                host_vars=listing(
                    {
                        "name": "many.test:6020",
                        "transport": "http",
                        "image": "many.test:6020/app:1",
                    },
                    {"name": "many.test:6021", "state": "absent"},
                    {"name": "mtls.test", **client},
                    BASIC,
                ),
            ),
            "crio_root": crio.spec(
                {
                    "/root/.config/containers/registries.conf": insecure("many.test"),
                    "/etc/crio/crio.conf": GLOBAL_AUTH_FILE,
                    "/etc/crio/auth.json": auths("harbor.test:81", "robot$nodes"),
                    "/root/.config/containers/registries.conf.d/harbor.conf": insecure(
                        "harbor.test:81"
                    ),
                },
                host_vars=listing(PLAIN, BASIC, {"name": "harbor.test", "transport": "unverified"}),
            ),
            "dockershim": Spec(
                "docker-20.10",
                kubelet="1.18",
                pause=True,
                files={
                    "/.docker/config.json": auths("harbor.test", "robot$nodes"),
                    "/etc/docker/certs.d/harbor.test/ca.crt": ca,
                },
                host_vars=listing(BASIC),
            ),
            "proxied": Spec(
                "containerd-1.6",
                files={
                    "/opt/proxy.py": (Path(__file__).parents[1] / "files/proxy.py").read_text(),
                    "/etc/systemd/system/proxy.service": PROXY_UNIT,
                    "/etc/systemd/system/containerd.service.d/proxy.conf": PROXIED,
                },
                setup="systemctl start proxy",
                host_vars=listing({"name": "hidden.test:5000", "transport": "http"}, BASIC),
            ),
        }
    )
    assert nodes["crio_system"].pull("many.test:6021/app:1")
    assert not nodes["crio_system"].pull("mtls.test/app:1")
    assert not any(each(nodes, lambda node: node.pull("basic.test/app:1")).values())
    own_lists(lab, nodes)
    return nodes


def test_crio_keeps_an_entrys_mirrors_and_its_block(lab, past):
    node, started = past["crio_system"], time.time()
    assert node.pull("many.test:6020/app:2")
    assert "is blocked" in node.pull("many.test:6020/app:none").error
    assert lab.registry_log("many.test:6020", node=node, since=started) == []
    assert node.read("/etc/containers/registries.conf.d/zzz-site.conf") == BLOCKED


def test_crio_overrides_a_main_file_in_the_old_format(past):
    assert "HTTP response to HTTPS client" in past["crio_system"].pull("many.test:6021/app:1").error
    assert past["crio_system"].read("/etc/containers/registries.conf") == OLD_FORMAT


@pytest.mark.parametrize("name", ["mtls.test", "basic.test", "harbor.test"])
def test_crio_keeps_the_certificates_and_logins_that_it_had(past, name):
    assert past["crio_system"].pull(f"{name}/app:2").error == ""


@pytest.mark.parametrize("name", ["registry.test:5000", "basic.test", "harbor.test:81"])
def test_crio_is_set_up_in_roots_own_files_and_its_global_auth_file(past, name):
    assert past["crio_root"].pull(f"{name}/app:2").error == ""


def test_crios_library_has_the_limits_that_we_report(past):
    node = past["crio_root"]
    assert node.pull("many.test:6030/app:1"), "an entry for a host also covers its ports"
    assert "invalid reference format" in node.pull("[::1]:5000/app:1").error


def test_a_docker_login_does_not_hide_the_file_that_the_kubelet_reads(past):
    node = past["dockershim"]
    assert not node.exists("/var/lib/kubelet/config.json")
    node.restart("kubelet")  # it keeps what it has read for five minutes
    node.add_pod("old", "harbor.test/app:2")
    node.add_pod("new", "basic.test/app:2")
    node.wait_for_pod("old")
    node.wait_for_pod("new")


def test_the_probe_follows_the_units_proxy_settings(lab, past):
    node = past["proxied"]
    assert not node.run("getent hosts hidden.test", check=False).ok
    assert node.pull("hidden.test:5000/app:2").error == node.pull("basic.test/app:2").error == ""
    was = node.fingerprint()

    [result] = lab.module(
        node, "nodemend.k8s.registries", {"registries": [{"name": "private.test", "ca": CA}]}
    ).values()

    assert (result["status"], result["findings"][-1]["code"]) == ("refused", "proxy")
    assert node.fingerprint() == was
