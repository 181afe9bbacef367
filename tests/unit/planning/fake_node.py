"""A stand-in for a node: files and daemons in memory, behind the real flow.

It answers the private module as a node would, and applies a plan's file steps. It runs no check and
no daemon, so it shows what is planned, and the lab shows that it works.

Every message that it takes or gives is held to the protocol's types. The lab's test_contract.py
holds the real observer to the same types, and compares the two.
"""

import json
import posixpath
import re
from functools import partial

from ansible_collections.nodemend.k8s.plugins.module_utils._files import TOO_LARGE, pack, unpack
from ansible_collections.nodemend.k8s.plugins.module_utils._limits import FILE
from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.observation import (
    ObserveRequest,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.transaction import ApplyRequest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fields import Fields
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.settings import Settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.change import (
    Registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.options import (
    read_registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.table import daemon_kinds

from tests.message_types import assert_fits, assert_is_observation

STARTED = 1000.0
CONTAINERD_DEFAULTS = """\
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
[grpc]
address = "/run/containerd/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:3.8"
"""
NO_POD_NETWORK = {
    "units": {},
    "printed": {},
    "complaints": {},
    "rulesets": [],
    "legacy_tables": [],
    "sysctls": {},
    "flags": {},
    "api_endpoint_ports": [],
    "firewalld_services": {},
    "icmp_versions": {},
    "node_addresses": [],
    "pods": [],
    "has_system_pod": False,
    "has_named_namespaces": False,
    "attempts": [],
}
NO_ANSWERS = {
    "addresses": [],
    "certificates": {},
    "changes": [],
    "command": {"rc": 127, "stdout": "", "stderr": "No such file or directory"},
    "identity": {"machine_id": "", "system_uuid": "", "boot_id": "", "addresses": []},
    "image": {},
    "image_copies": {"copies": [], "sandboxes": {}, "removals": []},
    "images": {},
    "log": {},
    "pod_network": NO_POD_NETWORK,
    "pod_trial": {"works": True, "reason": "", "faults": {}},
    "program": None,
    "recurring": {},
    "reservations": {},
    "state": {"files": {}, "missing": [], "full": {}, "listeners": {}},
    "tenants": {},
    "troubles": {"units": {}, "masked": []},
    "unsteady": {},
    "reach": {},
    "running_images": {},
    "service": None,
}
SOUND_FILE = {"kind": "file", "link": None, "is_executable": True, "is_roots_alone": True}
_STEPS = {
    "dns": "dns",
    "unreachable": "tcp",
    "unauthorized": "login",
    "image-not-found": "manifest",
}


def daemon(
    kind,
    version,
    *flags,
    unit=None,
    state="active",
    ready=True,
    live=None,
    env=None,
    kill_mode="process",
):
    """A daemon as discovery describes it. FakeNode gives it a unit file that passes `flags`."""
    known = next(
        each for each in daemon_kinds() if (unit in each["units"] if unit else each["name"] == kind)
    )
    name = unit or known["units"][0]
    binary = posixpath.join("/usr/bin", (known["binaries"] or (kind,))[0])
    running = state == "active"
    process = {
        "pid": 7,
        "uid": 0,
        "argv": [binary, *flags],
        "cwd": "/",
        "started": STARTED,
        "binary": binary,
        "binary_replaced": False,
        "second_thread_started": STARTED,
        "parent": 1,
        "name": posixpath.basename(binary),
        "service": name,
        "contained": False,
    }
    serving = {"ready": ready, "containers": 0, "config": {}} if running and known["api"] else {}
    if serving and kind == "docker":
        serving["config"] = {"insecure-registries": [], "registry-mirrors": [], "labels": []}
        serving["config"] |= {"live-restore": False, "debug": False}
    live = live or {}
    return {
        "id": name,
        "kind": kind,
        "api": known["api"],
        "unit": {
            "name": name,
            "state": state,
            "enabled": True,
            "pid": 7 if running else 0,
            "kill_mode": kill_mode,
            "can_reload": kind in ("docker", "crio"),
            "needs_daemon_reload": False,
            "reloaded": None,
            "dependents": [],
            "files": [f"/lib/systemd/system/{name}"],
            "unloaded_drop_ins": [],
            "systemd_version": 257,
        },
        "process": process if running else None,
        "env": env or {},
        "env_digests": {},
        "binary_identity": None,
        "monitors_inside": 0,
        "monitors_outside": 0,
        "binary": binary,
        "socket": known["socket"],
        "paths": list(known["paths"]),
        "live": serving
        | live
        | ({"config": serving["config"] | live.get("config", {})} if serving else {}),
        "shims": 0,
        "version": version,
        "default_config": CONTAINERD_DEFAULTS,
        "unit_text": f"[Service]\nExecStart={' '.join([binary, *flags])}\n",
    }


def service(name, state="active", **unit):
    """Any other unit, as the question `service` describes it."""
    found = daemon("kubelet", None, state=state) | {
        "id": name,
        "kind": "service",
        "paths": [],
        "live": {},
    }
    found["unit"] |= {"name": name, "files": [f"/lib/systemd/system/{name}"], **unit}
    del found["unit_text"]
    return found


def stored_image(pinned=False):
    """A runtime's copy of an image, as the question `image` describes it."""
    return {"id": "1", "pinned": pinned, "tags": [], "digests": []}


def installed_programs(question):
    """Unless a test says otherwise, a node has all that a sandbox is made of."""
    program = SOUND_FILE | {"cni_versions": [], "start_error": ""}
    found = {name: program | {"path": f"/usr/bin/{name}"} for name in question["names"]}
    return {"searched": question["directories"], "found": found, "elsewhere": {}}


def fields(values, prefix=""):
    return Fields(values, values.keys(), lambda name: None, prefix)


class FakeNode:
    def __init__(self, *daemons, files=None, probe=None, answers=None):
        """`probe` gives the finding code, or the whole result, for a probe's spec.

        `answers` has a function for each type of question.
        """
        self.daemons = [
            {key: value for key, value in each.items() if key != "unit_text"} for each in daemons
        ]
        texts = {
            each["unit"]["files"][0]: each["unit_text"] for each in daemons if each["unit"]
        } | (files or {})
        self.files = {
            path: text.encode() if isinstance(text, str) else text for path, text in texts.items()
        }
        self.edited_since_start = set()
        self.open_to_others = set()
        self.interrupted = None
        self.has_default_route = True
        self.runs_control_plane = False
        self.secret_files = set()
        self.probe = probe or (lambda spec: None)
        self.answers = answers or {}
        self.probed = []
        self.executions = 0
        self.work = None

    def text(self, path):
        return self.files[path].decode()

    def run(self, *requests, **settings):
        self.executions, self.work = 0, None
        prepare = partial(
            flow.prepare, self, Settings(**{"change": "test", **settings}), requests, []
        )
        result = flow.carry_out(self, prepare(), prepare)
        if result.has_plan:
            return result.as_dict() | {"undoable": result.undoable}
        return result.as_dict()

    def registries(self, *entries, **settings):
        return self.run(
            Registries(read_registries(fields({"list": list(entries)}), "list")), **settings
        )

    def observe(self, request):
        """Everything is read ahead, so `executions` counts only the looks that questions cost."""
        assert_fits(json.loads(json.dumps(request)), ObserveRequest)
        self.executions += 1
        directories = {"/": set()}
        for path in self.files:
            while path != "/":
                path, name = posixpath.split(path)
                directories.setdefault(path, set()).add(name)
        files = {path: self._file(path) for path in self.files} | {
            path: {"error": "Is a directory"} for path in directories
        }
        observed = {
            "daemons": self.daemons,
            "files": files,
            "directories": dict.fromkeys(self.files)
            | {
                path: {"names": sorted(names), "real": path, "touched": 0, "edited": 0}
                for path, names in directories.items()
            },
            "answers": [self._answer(question) for question in request["questions"]],
            "interrupted": self.interrupted,
            "waited_for": None,
            "has_default_route": self.has_default_route,
            "runs_control_plane": self.runs_control_plane,
            "architecture": "amd64",
            "hostname": "node",
            "machine": str(id(self)),
            "now": 3 * STARTED,
        }
        observed = json.loads(json.dumps(observed))
        assert_is_observation(observed, request)
        return observed

    def _file(self, path):
        if len(self.files[path]) > FILE.most:
            return {"error": TOO_LARGE, "is_over_limit": True}
        time = 2 * STARTED if path in self.edited_since_start else 0
        return {
            "content": pack(self.files[path]),
            "modified": time,
            "touched": time,
            "edited": time,
            "real": path,
            "link": False,
            "is_roots_alone": path not in self.open_to_others,
        }

    def _answer(self, question):
        if question["type"] in self.answers:
            return self.answers[question["type"]](question)
        if question["type"] == "paths":
            return dict.fromkeys(question["paths"], SOUND_FILE)
        if question["type"] == "programs":
            return installed_programs(question)
        if question["type"] == "command":
            return {"rc": 0, "stdout": self.printed_by(question["argv"]), "stderr": ""}
        if question["type"] != "probe":
            return NO_ANSWERS[question["type"]]
        answers = [self._probe(question["spec"], question.get("env", {}))]
        follow_up = question.get("then", {}).get(answers[0]["result"]["code"])
        return answers + ([self._probe(follow_up, answers[0]["env"])] if follow_up else [])

    def printed_by(self, argv):
        """Only `grep OPTIONS PATTERN PATHS` prints anything."""
        if argv[0] != "grep":
            return ""
        pattern, *roots = [word for word in argv[1:] if not word.startswith("-")]
        lines = []
        for path, content in self.files.items():
            if any(f"{path}/".startswith(f"{root}/") for root in roots):
                prefix = f"{path}:" if "H" in argv[1] else ""
                text = content.decode(errors="replace")
                lines += [
                    prefix + line for line in text.splitlines() if re.search(pattern, line, re.I)
                ]
        return "\n".join(lines)

    def _probe(self, spec, env):
        self.probed.append(spec)
        outcome = self.probe(spec)
        given = outcome if isinstance(outcome, dict) else {"code": outcome}
        code = given["code"]
        result = {
            "url": spec["url"],
            "step": code and _STEPS.get(code, "tls"),
            "detail": f"It is {code}.",
        }
        result |= {
            "status": None,
            "proxy": None,
            "host": None,
            "certificates": [],
            "digest": None,
            "now": int(3 * STARTED),
        }
        return {"spec": spec, "env": env, "result": result | given}

    def apply(self, request):
        self.executions += 1
        self.work = json.loads(json.dumps(request))
        assert_fits(self.work, ApplyRequest)
        self.interrupted = None
        for step in (step for step in request["steps"] if step["type"] == "file"):
            if step["content"] is None:
                del self.files[step["path"]]
            else:
                self.files[step["path"]] = unpack(step["content"])
            if step["secret"]:
                self.secret_files.add(step["path"])
        return {"status": "changed", "found": [], "used_fallback": False}


def codes(result):
    return [finding["code"] for finding in result["findings"]]


def error_of(result):
    """The one error of a refused result, as the operator reads it."""
    [error] = [finding for finding in result["findings"] if finding["severity"] == "error"]
    return " ".join(error[key] for key in ("code", "message", "evidence", "fix"))
