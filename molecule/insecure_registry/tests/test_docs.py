"""Every command, inventory snippet and task in the docs is run, in check mode, against a real node.

Some name servers that the lab does not have, so a refusal is fine; being rejected as bad input is not.
"""

import dataclasses
import re
import runpy
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from lab import Spec, registry
from lab.host import REPOSITORY

PAGES = "\n".join(path.read_text() for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))])
COMMANDS = re.findall(r"^(?: {4}|\$ )?ansible-playbook -i inventory (.+)", PAGES.replace("\\\n", ""), re.MULTILINE)
MODULES = sorted(REPOSITORY.glob("plugins/modules/[a-z]*.py"))
TEXTS = re.findall(r"```yaml\n(.*?)```", PAGES, re.DOTALL) + [runpy.run_path(str(path))["EXAMPLES"] for path in MODULES]
BLOCKS = [yaml.safe_load(text) for text in TEXTS]
REJECTED = {"bad-input", "internal-error", "module-failed"}
LOGIN_TO_ROTATE = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry.configs."harbor.test".auth]
  username = "robot$nodes"
  password = "the-last-one"
"""
SECRETS = dict.fromkeys(re.findall(r"\bvault_\w+", "".join(TEXTS)), "from-the-vault")


@pytest.fixture(scope="module")
def node(start_for_module):
    spec = Spec("containerd-1.7", kubelet="1.34", pause=True, files={"/etc/containerd/config.toml": LOGIN_TO_ROTATE})
    return start_for_module({"reader": spec})["reader"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the reader stands, with the files that the examples name."""
    folder = tmp_path_factory.mktemp("docs")
    for name in {"ca.pem", *re.findall(r"files/[\w.-]+", "".join(TEXTS))}:
        (folder / name).parent.mkdir(exist_ok=True)
        is_client = "ca" not in re.split(r"[/.-]", name)
        (folder / name).write_text(
            registry.CLIENT_CERT.read_text() + registry.CLIENT_KEY.read_text() if is_client else registry.CA.read_text()
        )
    (folder / "login.yml").write_text("nodemend_username: robot\nnodemend_password: the-robots-secret\n")
    return folder


def rejections(results):
    return [each["message"] for result in results for each in result.get("findings", ()) if each["code"] in REJECTED]


def test_commands(lab, node, folder):
    def run(command):
        playbook, *arguments = shlex.split(command)
        playbook = playbook.replace("nodemend.k8s.", "playbooks/") + ("" if playbook.endswith(".yml") else ".yml")
        named = dict(each.split("=", 1) for each in arguments if each.startswith("nodemend_report_dir="))
        variables = {name: str(folder / value) for name, value in named.items()}
        report = lab.playbook(REPOSITORY / playbook, node, variables, [*arguments, "--check"], cwd=folder).report
        return rejections(report["nodes"].values()) if report else ["it wrote no report"]

    with ThreadPoolExecutor(max_workers=3) as pool:
        outcomes = dict(zip(set(COMMANDS), pool.map(run, set(COMMANDS)), strict=True))
    assert len(outcomes) > 5
    assert {command: found for command, found in outcomes.items() if found} == {}


def test_inventory_snippets(lab, node, folder):
    snippets = [block for block in BLOCKS if isinstance(block, dict) and all("nodemend_" in key for key in block)]
    hosts = [
        dataclasses.replace(node, name=f"snippet{index}", host_vars={"ansible_host": node.name, **SECRETS, **snippet})
        for index, snippet in enumerate(snippets)
    ]
    report = lab.playbook(REPOSITORY / "playbooks/apply.yml", hosts, args=["--check"], cwd=folder).report
    assert len(report["nodes"]) == len(snippets) > 2
    assert rejections(report["nodes"].values()) == []


def test_tasks(lab, node, folder):
    tasks = [task for block in BLOCKS if isinstance(block, list) for task in block]
    tasks = [task for task in tasks if any(key.startswith("nodemend.k8s.") for key in task)]
    node = dataclasses.replace(node, host_vars=SECRETS)
    [results] = lab.tasks(node, tasks, ["--check"], cwd=folder).values()
    assert len(results) == len(tasks) > len(MODULES)
    assert [result for result in results if result["failed"] and "status" not in result] == []
    assert rejections(results) == []
