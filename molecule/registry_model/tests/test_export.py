"""Nodes that were built by hand: export, apply on them and on a new one, and `exclusive`."""

import base64
import json
import re
import shlex
from urllib.parse import quote

import pytest

from lab import REPOSITORY, Spec, control, crio, each, microk8s, network, rancher, registry, squid
from tests.thoroughness import thorough

CRI = 'plugins."io.containerd.grpc.v1.cri"'
CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
PASSWORD = registry.USERS["alice"]
USES_HOSTS = f'version = 2\n[{CRI}.registry]\nconfig_path = "{CERTS}"\n'
LOGIN = f'[{CRI}.registry.configs."basic.test".auth]\nusername = "alice"\npassword = "{PASSWORD}"\n'
PAUSE = f'[{CRI}]\nsandbox_image = "registry.test:5000/k8s/pause:3.10"\n'
TABLES = f"""\
version = 2
{PAUSE}
[{CRI}.registry.mirrors."registry.test:5000"]
endpoint = ["http://registry.test:5000"]
[{CRI}.registry.mirrors."docker.io"]
endpoint = ["http://empty.test:5002", "https://mirror.test/v2/hub"]
[{CRI}.registry.mirrors."*"]
endpoint = ["http://many.test:6011"]
[{CRI}.registry.configs."selfsigned.test".tls]
insecure_skip_verify = true
[{CRI}.registry.configs."mirror.test".tls]
ca_file = "/etc/pki/ca.crt"
[{CRI}.registry.configs."basic.test".tls]
ca_file = "/etc/pki/ca.crt"
[{CRI}.registry.configs."mtls.test".tls]
ca_file = "/etc/pki/ca.crt"
cert_file = "/etc/pki/client.crt"
key_file = "/etc/pki/client.key"
{LOGIN}"""
IMAGES = (
    "registry.test:5000/app:1",
    "docker.io/library/app:1",
    "selfsigned.test/app:1",
    "basic.test/app:1",
    "mtls.test/app:1",
    "private.test/app:1",
    "unknown.test/app:1",
)
WATCHED = ("/etc/containerd", "/etc/docker", "/etc/pki", "/etc/systemd/system", "/root/.docker")


def pems():
    return {
        "/etc/pki/ca.crt": registry.CA.read_text(),
        "/etc/pki/client.crt": registry.CLIENT_CERT.read_text(),
        "/etc/pki/client.key": registry.CLIENT_KEY.read_text(),
    }


def plain_http(host):
    return {f"{CERTS}/{host}/hosts.toml": f'server = "http://{host}"\n[host."http://{host}"]\n'}


def with_tables():
    return Spec("containerd-1.6", files={CONFIG: TABLES} | pems())


def with_hosts_files(runtime):
    ca = 'ca = "/etc/pki/ca.crt"\n'
    hosts = {
        "docker.io": (
            '[host."http://empty.test:5002"]\ncapabilities = ["pull", "resolve"]\n'
            f'[host."https://mirror.test/v2/hub"]\noverride_path = true\n{ca}'
        ),
        "selfsigned.test": '[host."https://selfsigned.test"]\nskip_verify = true\n',
        "basic.test": f'server = "https://basic.test"\n{ca}[host."https://basic.test"]\n{ca}',
        "mtls.test": f'{ca}client = [["/etc/pki/client.crt", "/etc/pki/client.key"]]\n[host]\n',
        "many.test:6020": '[host."http://many.test:6020".header]\nX-Team = "Zebra-header"\n',
    }
    files = {f"{CERTS}/{name}/hosts.toml": text for name, text in hosts.items()}
    config = USES_HOSTS.replace("version = 2\n", f"version = 2\n{PAUSE}") + LOGIN
    return Spec(runtime, files={CONFIG: config} | files | plain_http("registry.test:5000") | pems())


def with_docker():
    settings = {
        "insecure-registries": ["registry.test:5000", "selfsigned.test", "10.254.0.0/16"],
        "registry-mirrors": ["http://many.test:6014"],
    }
    auth = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
    files = {
        "/etc/docker/daemon.json": json.dumps(settings),
        "/etc/docker/certs.d/basic.test/ca.crt": registry.CA.read_text(),
        "/etc/docker/certs.d/mtls.test/ca.crt": registry.CA.read_text(),
        "/etc/docker/certs.d/mtls.test/me.cert": registry.CLIENT_CERT.read_text(),
        "/etc/docker/certs.d/mtls.test/me.key": registry.CLIENT_KEY.read_text(),
        "/root/.docker/config.json": json.dumps({"auths": {"basic.test": {"auth": auth}}}),
    }
    return Spec("docker-26", files=files)


def pulls(node):
    return {image: node.pull(image).ok for image in IMAGES}


def all_text(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


def export(lab, nodes, folder, *arguments):
    run = lab.playbook(
        "playbooks/export.yml", nodes, {"nodemend_export_dir": str(folder)}, ["-vvv", *arguments]
    )
    assert run.ok
    for secret in (PASSWORD, "Zebra-header", registry.CLIENT_KEY.read_text().splitlines()[1]):
        assert secret not in "".join([all_text(folder), run.output, json.dumps(run.report)])
    return run


def apply(lab, nodes, folder, **variables):
    variables = {"nodemend_exclusive": True} | variables
    playbook = REPOSITORY / "playbooks/apply.yml"
    return lab.playbook(playbook, nodes, variables, ["-i", str(folder)], cwd=REPOSITORY / "docs")


def filled_in(folder):
    lines = (folder / "nodemend-secrets.txt").read_text().splitlines()
    names = [line.partition(":")[0] for line in lines if line.startswith("vault_")]
    return {name: str(registry.CLIENT_KEY) if "_key_" in name else PASSWORD for name in names}


def statuses(run):
    return {name: node["status"] for name, node in run.report["nodes"].items()}


def assert_unchanged(lab, nodes, folder, **variables):
    before = {name: node.fingerprint(WATCHED) for name, node in nodes.items()}
    run = apply(lab, nodes, folder, **variables)
    assert (statuses(run), run.changed) == (dict.fromkeys(nodes, "ok"), set())
    assert {name: node.fingerprint(WATCHED) for name, node in nodes.items()} == before


def test_legacy_tables_give_a_new_containerd_2_the_same_pulls(lab, start, tmp_path):
    old, new = start({"old": with_tables(), "new": Spec("containerd-2.1")}).values()
    export(lab, old, tmp_path)

    run = apply(lab, [old, new], tmp_path, **filled_in(tmp_path))

    assert statuses(run) == {"old": "ok", "new": "changed"}
    assert pulls(new) == pulls(old) == dict.fromkeys(IMAGES, True)
    assert "registry.test:5000/k8s/pause:3.10" in new.run("containerd config dump").stdout


@thorough
def test_a_mixed_fleet_is_left_alone_and_a_new_node_gets_what_is_common(lab, start, tmp_path):
    specs = {
        "seven": with_hosts_files("containerd-1.7"),
        "two": with_hosts_files("containerd-2.1"),
        "docker": with_docker(),
    }
    nodes = start(specs)
    before = {name: node.fingerprint(WATCHED) for name, node in nodes.items()}
    run = export(lab, nodes, tmp_path / "first")
    assert {name: node.fingerprint(WATCHED) for name, node in nodes.items()} == before
    folder = (tmp_path / "first").rename(tmp_path / "moved")
    left_out = (folder / "nodemend-not-exported.txt").read_text()
    for words in ("HTTP headers, which many.test:6020 has", "10.254.0.0/16"):
        assert words in left_out
        assert words in run.output
    assert "it was up to date" in export(lab, nodes, folder, "-i", folder).output
    assert "it was up to date" in export(lab, nodes, folder, "--limit=two").output

    assert_unchanged(lab, nodes, folder)
    assert_unchanged(lab, nodes, folder, **filled_in(folder))

    [new] = start({"new": Spec("containerd-1.6")}).values()
    refused = apply(lab, new, folder)
    assert statuses(refused) == {"new": "refused"}
    assert all(f"{name} is not filled in" in refused.output for name in filled_in(folder))
    assert not any(pulls(new).values())
    assert apply(lab, new, folder, **filled_in(folder)).ok
    expected = dict.fromkeys(IMAGES, True) | dict.fromkeys(IMAGES[-2:], False)
    assert list(each([new, *nodes.values()], pulls).values()) == [expected] * 4


@thorough
def test_dockers_settings_give_containerd_the_same_pulls(lab, start, tmp_path):
    old, new = start({"old": with_docker(), "new": Spec("containerd-1.7")}).values()
    export(lab, old, tmp_path)

    assert statuses(apply(lab, [old, new], tmp_path, **filled_in(tmp_path))) == {
        "old": "ok",
        "new": "changed",
    }
    assert pulls(new) == pulls(old)
    assert sum(pulls(new).values()) == 5


@thorough
def test_a_proxy_and_the_hosts_own_ca_give_a_new_node_the_same_pulls(lab, start, tmp_path):
    squid.start()
    login = f"{quote(squid.USER, safe='')}:{quote(squid.PASSWORD, safe='')}"
    url = f"http://{login}@{squid.GUARDED}"
    drop_in = (
        "[Service]\n"
        f"Environment=HTTPS_PROXY={url.replace('%', '%%')}\n"
        "Environment=NO_PROXY=private.test\n"
    )
    files = {
        "/usr/local/share/ca-certificates/corp.crt": registry.CA.read_text(),
        "/etc/systemd/system/containerd.service.d/proxy.conf": drop_in,
    }
    by_hand = Spec("containerd-1.6", files=files, setup="update-ca-certificates", kubelet="1.34")
    old, new = start({"old": by_hand, "new": Spec("containerd-2.1")}).values()
    assert not new.pull("private.test/app:1")
    run = export(lab, old, tmp_path)
    assert "HOME" not in run.report_dir.joinpath("report.json").read_text() + all_text(tmp_path)

    unfilled = apply(lab, [old, new], tmp_path)
    assert statuses(unfilled) == {"old": "ok", "new": "refused"}
    assert "vault_proxy_proxy_test is not filled in, and the node does not" in unfilled.output
    filled = apply(
        lab, [old, new], tmp_path, vault_proxy_proxy_test=f"{squid.USER}:{squid.PASSWORD}"
    )
    assert statuses(filled) == {"old": "ok", "new": "changed"}
    assert old.pull("private.test/app:1")
    assert new.pull("private.test/app:1")
    assert f"HTTPS_PROXY={url}" in new.read(f"/proc/{new.pid('containerd')}/environ")


@thorough
def test_the_stand_ins_for_other_runtimes_export_what_they_were_given(lab, start, tmp_path):
    nodes = start({"micro": microk8s.spec("1.35"), "k3s": rancher.spec("k3s"), "crio": crio.spec()})
    nodes["micro"].cri_ready(wait=20)
    nodes["micro"].load_image(microk8s.PAUSE)
    entries = [
        {"name": "registry.test:5000", "transport": "http"},
        {"name": "basic.test", "ca": str(registry.CA), "username": "alice", "password": PASSWORD},
    ]
    variables = {"nodemend_registries": entries, "nodemend_allow_disruption": True}
    assert lab.playbook("playbooks/apply.yml", nodes, variables).ok

    export(lab, nodes, tmp_path)

    assert "vault_basic_test_alice" in (tmp_path / "group_vars/all/nodemend.yml").read_text()
    assert not any("_registries" in path.read_text() for path in tmp_path.glob("host_vars/*/*"))
    assert_unchanged(lab, nodes, tmp_path)


@thorough
def test_exclusive_clears_legacy_tables_and_dockers_files(lab, start):
    nodes = start({"tables": with_tables(), "docker": with_docker()})
    before = each(nodes, lambda node: (node.fingerprint(WATCHED), pulls(node)))
    listed = [{"name": "registry.test:5000", "transport": "http"}]
    wanted = {"nodemend_registries": listed, "nodemend_exclusive": True}

    run = lab.playbook("playbooks/apply.yml", nodes, wanted)

    assert statuses(run) == dict.fromkeys(nodes, "changed")
    for node in nodes.values():
        assert [image for image, works in pulls(node).items() if works] == [IMAGES[0]]
    assert lab.playbook("playbooks/apply.yml", nodes, wanted).changed == set()
    assert lab.playbook(
        "playbooks/rollback.yml", nodes, {"nodemend_change": run.report["change"]}
    ).ok
    assert each(nodes, lambda node: (node.fingerprint(WATCHED), pulls(node))) == before


@thorough
def test_exclusive_keeps_the_way_to_the_pause_image(lab, start_node):
    config = USES_HOSTS.replace("version = 2\n", f"version = 2\n{PAUSE}")
    files = {CONFIG: config} | plain_http("registry.test:5000") | plain_http("many.test:6001")
    node = start_node(Spec("containerd-2.1", files=files, kubelet="1.34"))
    listed = [{"name": "many.test:6001", "transport": "http"}]
    wanted = {"nodemend_registries": listed, "nodemend_exclusive": True}

    refused = lab.playbook("playbooks/apply.yml", node, wanted)

    assert statuses(refused) == {"node": "refused"}
    assert "lose its way to pull registry.test:5000/k8s/pause:3.10" in refused.output
    assert node.pull("registry.test:5000/k8s/pause:3.10")


@thorough
def test_exclusive_removes_with_care_and_rollback_restores(lab, start_node):
    files = {CONFIG: USES_HOSTS + LOGIN}
    for host in ("registry.test:5000", "many.test:6001", "many.test:6002"):
        files |= plain_http(host)
    node = start_node(Spec("containerd-1.7", files=files, kubelet="1.34", pause=True))
    node.add_pod("web", "many.test:6001/app:1")
    node.wait_for_pod("web")
    before = node.fingerprint()
    listed = [{"name": "registry.test:5000", "transport": "http"}]
    wanted = {"nodemend_registries": listed, "nodemend_exclusive": True}

    diagnosed = lab.playbook("playbooks/diagnose.yml", node, wanted)
    drift = [each["message"] for each in diagnosed.report["causes"] if each["code"] == "drift"]
    assert len(drift) == 3

    refused = lab.playbook("playbooks/apply.yml", node, wanted)
    assert "many.test:6001/app:1, the image of" in refused.output
    assert not lab.playbook("playbooks/apply.yml", node, {"nodemend_exclusive": True}).ok
    assert node.fingerprint() == before

    listed.append({"name": "many.test:6001", "state": "unmanaged"})
    diagnosis = {"nodemend_diagnosis": str(diagnosed.report_dir / "report.json")}
    mended = lab.playbook("playbooks/mend.yml", node, wanted | diagnosis)
    assert statuses(mended) == {"node": "changed"}
    assert (node.pull("many.test:6002/app:1").ok, node.pod_running("web")) == (False, True)
    assert PASSWORD not in node.read(CONFIG)

    change = {"nodemend_change": mended.report["change"]}
    assert lab.playbook("playbooks/rollback.yml", node, change).ok
    assert node.fingerprint() == before
    assert node.pull("many.test:6002/app:1")


@thorough
def test_a_printed_fix_takes_nothing_away_under_an_exclusive_inventory(lab, start_node, tmp_path):
    as_mirror = {
        f"{CERTS}/gcr.io/hosts.toml": '[host."https://selfsigned.test"]\nskip_verify = true\n'
    }
    files = {CONFIG: USES_HOSTS} | plain_http("registry.test:5000") | as_mirror
    node = start_node(Spec("containerd-1.7", files=files))
    export(lab, node, tmp_path)
    (tmp_path / "group_vars/all/policy.yml").write_text("nodemend_exclusive: true\n")
    image = {"nodemend_image": "selfsigned.test/app:1"}
    diagnosed = lab.playbook("playbooks/diagnose.yml", node, image, ["-i", str(tmp_path)])

    [command] = re.findall(r"fix: +(ansible-playbook .*nodemend_registries.*)", diagnosed.output)
    control.run_command(shlex.split(command), {}, REPOSITORY)

    for name in ("selfsigned.test", "registry.test:5000", "gcr.io"):
        assert node.pull(f"{name}/app:1")


@thorough
@pytest.mark.parametrize(
    ("runtime", "kubelet", "directory"),
    [("containerd-1.7", "1.34", CERTS), ("docker-20.10", "1.18", "/etc/docker/certs.d")],
)
def test_a_pod_between_restarts_keeps_its_registry(lab, start_node, runtime, kubelet, directory):
    ca = f"{directory}/private.test/ca.crt"
    files = {ca: registry.CA.read_text()} | ({CONFIG: USES_HOSTS} if directory == CERTS else {})
    node = start_node(Spec(runtime, files=files, kubelet=kubelet, pause=True))
    node.add_pod("crash", "private.test/app:1", command=["/nonexistent"], policy="Always")
    network.wait_for(lambda: "CrashLoopBackOff" in node.journal("kubelet"), "a crash loop", 90)
    absent = {"nodemend_registries": [{"name": "private.test", "state": "absent"}]}

    refused = lab.playbook("playbooks/apply.yml", node, absent)

    assert statuses(refused) == {"node": "refused"}
    assert re.search(r"private.test/app\S+, the image of default/crash", refused.output)
    assert node.pull("private.test/app:1")


@thorough
def test_logins_in_headers_give_a_new_node_the_same_pulls(lab, start, tmp_path):
    basic = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
    host = (
        '[host."https://basic.test"]\nca = "/etc/pki/ca.crt"\n'
        f'[host."https://basic.test".header]\nAuthorization = "Basic {basic}"\n'
    )
    files = {f"{CERTS}/{name}/hosts.toml": host for name in ("basic.test", "quay.io")}
    by_hand = Spec("containerd-1.7", files={CONFIG: USES_HOSTS} | files | pems())
    old, new = start({"old": by_hand, "new": Spec("containerd-2.1")}).values()
    run = export(lab, old, tmp_path)
    assert basic not in all_text(tmp_path) + run.output
    assert not (tmp_path / "host_vars").exists()

    assert_unchanged(lab, {"old": old}, tmp_path)
    assert_unchanged(lab, {"old": old}, tmp_path, **filled_in(tmp_path))
    assert apply(lab, new, tmp_path, **filled_in(tmp_path)).ok
    for image in ("basic.test/app:1", "quay.io/app:1"):
        assert (old.pull(image).ok, new.pull(image).ok) == (True, True)

    wrong = base64.b64encode(b"alice:wrong").decode()
    for path in files:
        old.write(path, host.replace(basic, wrong))
    assert statuses(apply(lab, old, tmp_path)) == {"old": "refused"}


@thorough
def test_what_a_new_node_will_refuse_is_foretold_with_a_way_out(lab, start, tmp_path):
    auth = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
    files = plain_http(registry.DOWN) | {
        CONFIG: USES_HOSTS,
        f"{CERTS}/expired.test/ca.crt": registry.CA.read_text(),
        f"{CERTS}/basic.test/hosts.toml": 'ca = "/etc/pki/ca.crt"\n[host."http://many.test:6020"]\n',
        "/var/lib/kubelet/config.json": json.dumps({"auths": {"basic.test": {"auth": auth}}}),
    }
    old, new = start(
        {
            "old": Spec("containerd-1.7", files=files | pems(), kubelet="1.34", pause=True),
            "new": Spec("containerd-2.1", kubelet="1.34", pause=True),
        }
    ).values()
    run = export(lab, old, tmp_path)
    foretold = set(re.findall(r"the entry for (\S+) will refuse", run.output))
    assert foretold == {registry.DOWN, "expired.test", "basic.test"}

    secrets = filled_in(tmp_path)
    assert statuses(apply(lab, new, tmp_path, **secrets)) == {"new": "refused"}
    once = {"nodemend_prove": False, "nodemend_allow_disruption": True}
    assert statuses(apply(lab, new, tmp_path, **secrets, **once)) == {"new": "changed"}
    assert statuses(apply(lab, new, tmp_path, **secrets)) == {"new": "ok"}
