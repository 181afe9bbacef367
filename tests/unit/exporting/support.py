"""`export` and `apply` on in-memory nodes, with the folder read by Ansible's own code between."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fields import Fields
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Refusal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.settings import Settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export import documents, fleet
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export.folder import Folder
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export.query import Export
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export.state import converted, spelt_out
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import apply as apply_playbook

from tests.unit.planning.fake_node import error_of

READ = ("registries", "pause_image", "runtime_proxy", "trusted_cas")


def look_at(node, **settings):
    node.work = None
    query = Export("unused")
    result = flow.prepare(node, Settings("test", **settings), [query], []).result
    assert node.work is None
    return query.state, result


def exported(node, **settings):
    """Return the variables for this node and for a new one, filled in, and what is left out."""
    state, result = look_at(node, **settings)
    assert result.status == "ok", error_of(result.as_dict())
    left_out = "\n".join(f"{each.message} {each.evidence}" for each in result.findings)
    return converted(state.own, spelt_out), converted(state.portable, spelt_out), left_out


def export(folder, nodes, inventory=None, filled=None):
    """Export these nodes, of an inventory that may have more hosts."""
    looks = {name: look_at(node) for name, node in nodes.items()}
    states = {name: state for name, (state, _result) in looks.items() if state}
    results = {name: result for name, (_state, result) in looks.items()}
    target = Folder(str(folder))
    earlier = target.record()
    record = fleet.updated(earlier, states, results, inventory or nodes, (filled or {}).get)
    unused = earlier.certificates - record.certificates
    update = target.plan(documents.documents(record), fleet.certificate_files(states), unused)
    target.carry_out(update)
    return update


def apply(node, variables, folder=None, **settings):
    def read_file(name):
        return (folder / name).read_bytes() if folder and (folder / name).is_file() else None

    try:
        requests = apply_playbook.requests(Fields(variables, variables, read_file, "nodemend_"))
    except Refusal as refusal:
        return {"status": "refused", "findings": [each.as_dict() for each in refusal.findings]}
    return node.run(*requests, **settings)


def contents(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def as_ansible_reads(folder, hosts, **extra):
    """Return each host's wanted state, from a real run that connects to nothing."""
    scratch = folder.with_name(f"{folder.name}-scratch")
    scratch.mkdir(exist_ok=True)
    (scratch / "hosts.json").write_text(json.dumps({"all": {"hosts": dict.fromkeys(hosts)}}))
    values = ", ".join(f"'{name}': nodemend_{name} | default(none)" for name in READ)
    message = f"{{{{ {{{values}, 'mine': mine | default(none)}} }}}}"
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"debug": {"msg": message}}]}
    (scratch / "play.json").write_text(json.dumps([play]))
    (scratch / "printing.py").write_text(_CALLBACK)
    program = os.environ.get(
        "NODEMEND_TEST_ANSIBLE_PLAYBOOK", Path(sys.executable).with_name("ansible-playbook")
    )
    environment = {
        "PATH": os.environ["PATH"],
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_HOME": str(scratch),
        "ANSIBLE_CALLBACK_PLUGINS": str(scratch),
        "ANSIBLE_STDOUT_CALLBACK": "printing",
    }
    done = subprocess.run(
        [program, "-i", "hosts.json", "-i", folder, "play.json", "-e", json.dumps(extra)],
        cwd=scratch,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    printed = dict(json.loads(line) for line in done.stdout.splitlines())
    return {host: {key: each for key, each in printed[host].items() if each} for host in hosts}


_CALLBACK = """\
import json

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "printing"

    def v2_runner_on_ok(self, result, **_):
        print(json.dumps([result._host.name, result._result["msg"]]))

    v2_runner_on_failed = v2_runner_on_ok
"""
