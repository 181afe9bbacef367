"""A callback plugin that puts in-memory nodes in the place of every module execution.

Each host's variable `stand_in` says how its node behaves. Events go to $STAND_IN_FOLDER/events.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase
from ansible_collections.nodemend.k8s.plugins.modules.step_on_node import unpack
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow, results

from tests.unit.planning.fake_node import FakeNode, daemon

FOLDER = Path(os.environ["STAND_IN_FOLDER"])
CONFIG = "/etc/docker/daemon.json"
MAIN_PROCESS = os.getpid()
SUDO_WARNING = "sudo: unable to resolve host node: Name or service not known\n"
current = {}
inherited = set()
os.register_at_fork(after_in_child=lambda: inherited.update(sys.modules))


def log(event, **details):
    with open(FOLDER / "events", "a") as file:
        file.write(json.dumps({"event": event, "host": current.get("host"), **details}) + "\n")


def misbehave(moment):
    """Return what Ansible would make of the module's output, if the fault is one of that kind."""
    fault = current.get(moment)
    if fault == "raises":
        raise KeyError("a bug")
    if fault == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault in ("SIGINT", "SIGKILL"):
        wait_for_output("To undo")
        os.kill(MAIN_PROCESS, getattr(signal, fault))
        time.sleep(2)
        os._exit(0)
    if fault == "SIGKILL, then goes on":
        os.kill(MAIN_PROCESS, signal.SIGKILL)
        time.sleep(0.5)
    if fault == "is down":
        raise AnsibleConnectionFailure("no route")
    if fault == "freezes":
        connection = subprocess.Popen(["sleep", "120"])
        log("frozen", pid=connection.pid)
        connection.wait()
    if fault == "module is killed":
        return {
            "failed": True,
            "msg": "MODULE FAILURE",
            "module_stderr": SUDO_WARNING + "Killed",
            "rc": 137,
        }
    if fault in ("restored", "failed"):
        failure = {"code": "service-failed", "message": "It did not start.", "evidence": ""}
        return {
            "reply": json.dumps(
                {"status": fault, "failure": failure, "found": [], "used_fallback": False}
            )
        }
    return None


def wait_for_output(text):
    give_up = time.monotonic() + 10
    while text not in (FOLDER / "output").read_text() and time.monotonic() < give_up:
        time.sleep(0.05)


def join_cluster(node, machine):
    """Its ids are those that `kube_node` of cluster/stand_in_api.py gives that machine."""
    ids = {"machine_id": f"id-{machine}", "boot_id": f"boot-{machine}", "system_uuid": ""}
    node.answers["identity"] = lambda question: ids | {"addresses": []}
    others = current.get("other_containers", [])
    tenants = {"has_pods": bool(current.get("containers")), "others": others}
    node.answers["tenants"] = lambda question: {"docker.service": tenants}
    node.daemons[0]["live"]["containers"] = current.get("containers", 0) + len(others)
    if current.get("has_joined"):
        kubelet = FakeNode(
            daemon("kubelet", "1.18.20", "--kubeconfig=/etc/kubernetes/kubelet.conf")
        )
        node.daemons += kubelet.daemons
        node.files |= kubelet.files


def execute_module(action, module_name, module_args, task_vars):
    current.update(task_vars.get("stand_in", {}), host=task_vars["inventory_hostname"])
    machine = current.get("machine", current["host"])
    saved = FOLDER / "nodes" / machine.encode().hex()
    config = saved.read_text() if saved.exists() else current.get("config", "{}")
    in_force = json.loads(config) if saved.exists() else {}
    node = FakeNode(daemon("docker", "26.1.5", live={"config": in_force}), files={CONFIG: config})
    join_cluster(node, machine)
    if current.get("meets_plain_http"):
        node.probe = lambda spec: "http-registry" if spec["url"].startswith("https:") else None
    call = unpack(module_args["call"])
    request = call["request"]
    if call["step"] == "observe":
        time.sleep(current.get("delay", 0))
        return misbehave("observe") or {
            "reply": json.dumps(node.observe(request) | {"machine": machine})
        }
    log("begin")
    time.sleep(current.get("seconds", 0))
    failure = misbehave("apply")
    outcome = node.apply(request)
    if not failure:
        saved.write_text(node.text(CONFIG))
    log("end")
    return failure or {"reply": json.dumps(outcome)}


def prepare(*arguments, real=flow.prepare):
    prepared = real(*arguments)
    misbehave("planner")
    if current.get("logs_imports"):
        log(
            "imported",
            names=[name for name in sys.modules.keys() - inherited if "nodemend" in name],
        )
    prepared.goes_alone = current.get("control_plane", False)
    return prepared


def concluded(*arguments, real=results.concluded):
    misbehave("conclusion")
    return real(*arguments)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "stand_in_nodes"

    def __init__(self):
        super().__init__()
        ActionBase._execute_module = execute_module
        flow.prepare = prepare
        results.concluded = concluded

    def v2_playbook_on_stats(self, stats):
        (FOLDER / "artifacts").write_text(json.dumps(stats.custom.get("_run", {})))
