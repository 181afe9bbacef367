"""The oldest and the newest ansible-core, and the Pythons of CentOS."""

import dataclasses
import hashlib
import re
import ssl

import pytest

from lab import REPOSITORY, centos, control, each, registry
from lab.control import newest_ansible, old_ansible, stock_awx_ansible

CONFIG = "/etc/containerd/config.toml"
STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "true"}


def version(env):
    return control.run_command(["ansible", "--version"], env, REPOSITORY).stdout


def fix_and_check(lab, nodes, env, args=()):
    """Plain HTTP, and a pinned certificate, so that the node's TLS code runs too."""
    images = ["many.test:6000/app:1", "selfsigned.test/app:1"]
    assert not any(node.pull(image) for node in nodes.values() for image in images)
    variables = {"nodemend_registry": "many.test:6000", "nodemend_image": images[0]}
    certificate = ssl.PEM_cert_to_DER_cert((registry.FOLDER / "selfsigned.test.crt").read_text())
    pin = {
        "nodemend_image": images[1],
        "nodemend_ca_fingerprint": hashlib.sha256(certificate).hexdigest(),
    }
    pinned = lab.playbook("fix-insecure-registry.yml", nodes, pin, args, env=env)
    assert pinned.ok

    run = lab.playbook(
        "fix-insecure-registry.yml", nodes, variables, ["--diff", *args], env=env | STATS
    )

    assert run.ok
    outcomes = {
        name: (node["status"], node["runtime"]) for name, node in run.report["nodes"].items()
    }
    assert sorted(outcomes.values()) == [("changed", "containerd"), ("changed", "docker")]
    assert all(node.pull(image) for node in nodes.values() for image in images)
    assert not re.search(r"(?i)deprecation|\[WARNING\]", run.output)
    assert f"nodemend fix_insecure_registry: 2 nodes, change {run.report['change']}" in run.output
    assert re.search(rf'RUN: .*"nodemend_summary".*"change": "{run.report["change"]}"', run.output)
    assert '+    "many.test:6000"' in run.output
    return [pinned.report["change"], run.report["change"]]


@pytest.mark.parametrize("start", ["playbook", "module"])
def test_the_stock_image_of_awx_is_told_what_to_install(lab, fleet, tmp_path, start):
    playbook = "fix-insecure-registry.yml"
    if start == "module":
        playbook = tmp_path / "play.yml"
        playbook.write_text(
            "- {hosts: all, gather_facts: false, tasks: [nodemend.k8s.node_info: ]}"
        )

    run = lab.playbook(playbook, fleet, args=["-vvv"], env=stock_awx_ansible() | control.COLLECTION)

    assert not run.ok
    assert not re.search("Traceback|probably a bug", run.output)
    assert re.search(r"(?s)has Python 3\.9\..*ansible-core 2\.15\..*tomlkit is missing", run.output)
    assert "pip install 'ansible-core>=2.16' tomlkit 'cryptography>=42'" in run.output
    assert "execution-environment.yml" in run.output


@pytest.fixture(scope="module")
def old_nodes(start_for_module):
    return start_for_module(
        {
            "centos7": centos.spec(7, centos.CENTOS_7),
            "centos8": centos.spec(8, centos.CENTOS_8, "docker-20.10"),
        }
    )


def test_the_oldest_ansible_on_centos(lab, old_nodes):
    assert re.search(r"(?s)core 2\.16\..*python version = 3\.10\.", version(old_ansible()))
    tls = "import ssl, sys; print(sys.version, ssl.OPENSSL_VERSION)"
    printed = old_nodes["centos7"].run(f"python3 -c '{tls}'").stdout
    assert re.match(r"(?s)3\.6\..*OpenSSL 1\.0\.2", printed)
    containerd, docker = old_nodes.values()
    containerd.run(f"chcon system_u:object_r:theirs_t:s0 {CONFIG}")
    before = each(old_nodes, lambda node: node.fingerprint())

    changes = fix_and_check(lab, old_nodes, old_ansible())

    labels = {
        CONFIG: "theirs_t",
        "/etc/containerd/certs.d": "by_kind_t",
        "/etc/containerd/certs.d/many.test:6000/hosts.toml": "container_config_t",
        "/var/lib/nodemend": "var_lib_t",
    }
    assert "config_path" in containerd.read(CONFIG)
    assert {path: centos.label_type(containerd, path) for path in labels} == labels
    assert centos.label_type(docker, "/etc/docker/daemon.json") == "by_name_t"
    for change in reversed(changes):
        assert lab.playbook(
            "playbooks/rollback.yml", old_nodes, {"nodemend_change": change}, env=old_ansible()
        ).ok

    assert each(old_nodes, lambda node: node.fingerprint()) == before
    assert centos.label_type(containerd, CONFIG) == "theirs_t"


def test_other_tasks_keep_the_python_that_ansible_chose(lab, old_nodes):
    tasks = [{"nodemend.k8s.node_info": {}}, {"command": "sh -c 'readlink /proc/$PPID/exe'"}]
    tasks.append({"nodemend.k8s.node_info": {}, "delegate_to": "centos7"})

    ours, theirs, delegated = lab.tasks(old_nodes["centos7"], tasks, ["-v"], env=old_ansible())[
        "centos7"
    ]

    assert ours["runtimes"] and delegated["runtimes"] == ours["runtimes"]
    assert theirs["stdout"].endswith("/python2.7")
    assert lab.last_run.output.count("nodemend uses /usr/bin/python3,") == 1


def test_the_newest_ansible_trusts_a_ca_on_centos_with_sudo_and_no_pipelining(lab, old_nodes):
    def trusts(node):
        bundle = "/etc/pki/tls/certs/ca-bundle.crt"
        return node.run(f"curl --cacert {bundle} https://private.test/v2/", check=False).ok

    def run_tasks(*tasks):
        env = newest_ansible() | {"ANSIBLE_PIPELINING": "false"}
        lab.tasks(old_nodes, tasks, ["--user=ops"], vars=variables, env=env)
        assert lab.last_run.changed == set(old_nodes)

    variables = {
        "nodemend_ca": registry.CA,
        "nodemend_ca_endpoints": ["https://private.test/v2/"],
        "nodemend_change": "trust",
    }

    run_tasks({"include_role": {"name": "nodemend.k8s.ca_trust"}})
    assert all(each(old_nodes, trusts).values())
    run_tasks({"nodemend.k8s.rollback": {"change": "trust"}})
    assert not any(each(old_nodes, trusts).values())


def compiled_without(module):
    """Return a script that stands in for a Python that was compiled without this module."""
    return (
        f"#!/bin/sh\nmkdir -p /run/no{module}; cd /run/no{module}\n"
        f"echo 'import sys; sys.modules[\"{module}\"] = None' >sitecustomize.py\n"
        'PYTHONPATH=$PWD exec /usr/libexec/platform-python "$@"\n'
    )


def test_any_python_from_3_6_on_is_found_and_otherwise_the_version_is_named(lab, old_nodes, start):
    collection = {"/opt/rh/rh-python36/root/usr/bin/python3": "python-3.6"}
    specs = {
        "collection": centos.spec(7, centos.CENTOS_7_AS_SHIPPED | collection),
        "shipped": centos.spec(7, centos.CENTOS_7_AS_SHIPPED),
        "none": centos.spec(8, {}),
    }
    nodes = start(specs) | old_nodes
    # Only root's programs are started.
    nodes["none"].write("/opt/python3/bin/python3", "#!/bin/sh\ntouch /run/started", 0o755)
    nodes["none"].run("chown ops /opt/python3/bin")
    nodes["centos8"].write("/opt/no-ssl", compiled_without("_ssl"), 0o755)
    for name, node, interpreter in [
        ("too_old", "centos7", "/usr/bin/python"),
        ("missing", "centos8", "/usr/bin/env python"),
        ("no_ssl", "centos8", "/opt/no-ssl"),
    ]:
        variables = {"ansible_host": node, "ansible_python_interpreter": interpreter}
        nodes[name] = dataclasses.replace(nodes[node], name=name, host_vars=variables)

    results = lab.tasks(nodes, [{"nodemend.k8s.node_info": {}}], ["--user=ops", "-v"])

    refused = {name: result["msg"] for name, [result] in results.items() if result["failed"]}
    assert (set(results), set(refused)) == (set(nodes), {"shipped", "none"})
    assert re.search(r"only Python 2\.7\.\d+, .*yum install -y python3", refused["shipped"], re.S)
    assert "No Python was found" in refused["none"]
    assert not nodes["none"].exists("/run/started")


@pytest.mark.parametrize(
    ("ansible", "group"), [(dict, "old_nodes"), (newest_ansible, "fleet")], ids=["usual", "newest"]
)
def test_wanted_state_is_diagnosed_and_applied_on_both(lab, request, ansible, group):
    nodes, image = request.getfixturevalue(group), "private.test/app:1"
    assert not any(node.pull(image) for node in nodes.values())
    wanted = {"nodemend_registries": [{"name": "private.test", "ca": registry.CA, "image": image}]}

    diagnosis = lab.playbook(
        "playbooks/diagnose.yml", nodes, {"nodemend_image": image, **wanted}, env=ansible()
    )
    run = lab.playbook("playbooks/apply.yml", nodes, wanted, env=ansible())

    for node in diagnosis.report["nodes"].values():
        assert {"untrusted-ca", "drift"} <= {finding["code"] for finding in node["findings"]}
    assert not re.search("internal-error|The probe failed with", diagnosis.output)
    assert [(node["status"], node["proof"]) for node in run.report["nodes"].values()] == [
        ("changed", "pulled")
    ] * 2
    assert not re.search(r"(?i)deprecation|\[WARNING\]", diagnosis.output + run.output)


def test_the_newest_ansible_as_a_sudo_user_without_pipelining(lab, fleet):
    pinned = re.search(
        r"ansible-core==(\S+)", (REPOSITORY / "tests/requirements-newest.txt").read_text()
    )[1]
    assert f"core {pinned}" in version(newest_ansible())

    fix_and_check(lab, fleet, newest_ansible() | {"ANSIBLE_PIPELINING": "false"}, ["--user=ops"])

    assert all(node.exists("/home/ops/.ansible/tmp") for node in fleet.values())


@pytest.mark.parametrize(
    "ansible", [old_ansible, dict, newest_ansible], ids=["oldest", "usual", "newest"]
)
def test_a_role_never_prints_a_password(lab, fleet, tmp_path, ansible):
    """One node's is right. The other's is a broken template, which Ansible would quote."""
    password = registry.USERS["alice"]
    vaulted = tmp_path / "host_vars/containerd.yml"
    vaulted.parent.mkdir()
    vaulted.write_text(f"nodemend_password: {password}\n")
    (tmp_path / "host_vars/docker.yml").write_text("nodemend_password: 'Otter{#Gravel'\n")
    (tmp_path / "key").write_text("vault key")
    unlock = f"--vault-password-file={tmp_path}/key"
    assert control.run_command(["ansible-vault", "encrypt", unlock, vaulted], {}, tmp_path).ok
    (tmp_path / "play.yml").write_text(
        "- {hosts: all, gather_facts: false, roles: [nodemend.k8s.registries]}\n"
    )
    variables = {
        "nodemend_image": "basic.test/app:1",
        "nodemend_username": "alice",
        "nodemend_ca": registry.CA,
    }
    env = ansible() | control.COLLECTION

    run = lab.playbook(
        tmp_path / "play.yml", fleet, variables, [unlock, "-vvv", "--diff", "--check"], env=env
    )

    assert not any(secret in run.output for secret in (password, "Otter", "Gravel"))
    assert run.report["counts"] == {"would_change": 1, "refused": 1}
    assert "could not work out the value of nodemend_password" in run.output
